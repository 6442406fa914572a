//! pytest and unittest.

use super::*;

const CALC: &str = "def add(a, b):\n    return a + b\n";
const PYTEST: &str = r#"import subprocess, sys, pytest
from calc import add
def test_wrong():
    assert add(1, 1) == 3
@pytest.mark.parametrize("n", [1, 2])
def test_adds(n):
    assert add(n, 0) == n
class TestMore:
    @pytest.mark.xfail
    def test_later(self):
        assert False
    def test_raises(self):
        add(1, None)
def test_starts_pytest(tmp_path):
    (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
    assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path).returncode == 1
    assert pytest.main([str(tmp_path)]) == 1
"#;
const UNITTEST: &str = r#"import io, unittest
from calc import add
class Calc(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(add(1, 1), 2)
    def test_a_wrong_sum(self):
        with self.subTest(n=1):
            self.assertEqual(add(1, 1), 3)
    @unittest.skip("later")
    def test_later(self): pass
    def test_starts_unittest(self):
        unittest.TextTestRunner(io.StringIO()).run(unittest.FunctionTestCase(lambda: 1 / 0))
class NoDatabase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError("no database")
    def test_reads(self): pass
"#;
const PASSING: &str = r#"import unittest
from calc import add
class Calc(unittest.TestCase):
    def test_adds(self):
        assert add(1, 1) == 2
"#;
const BROKEN: &str = "import os\nfrom calc import gone\n";

#[test]
fn pytest_reports_each_test_whatever_the_command_says() {
    let mut project =
        Project::new(&[("src/calc.py", CALC), ("tests/test_calc.py", PYTEST), ("tests/test_a.py", BROKEN)]);
    for script in ["PYTHONPATH=src pytest -x", "PYTHONPATH=src python -m pytest -q -n 2 --maxfail 1"] {
        let run = project.run(script);
        assert_whole(&run, TestRunner::Pytest);
        let expected = [
            "Failed tests/test_calc.py:13 TestMore > test_raises",
            "Failed tests/test_calc.py:4 test_wrong",
            "Passed tests/test_calc.py:14 test_starts_pytest",
            "Passed tests/test_calc.py:5 test_adds[1]",
            "Passed tests/test_calc.py:5 test_adds[2]",
            "Skipped tests/test_calc.py:9 TestMore > test_later",
        ];
        assert_eq!(listed(&run), expected);
        assert!(named(&run, "test_wrong").message.starts_with("AssertionError: assert 2 == 3"));
        assert_load_failures(&run, &[("tests/test_a.py", 2, "cannot import name 'gone'")]);
        assert_selects(&mut project, script, &named(&run, "test_adds[2]").id);
    }
    assert_stops_early(&mut project, "PYTHONPATH=src pytest tests/test_calc.py");
    let run = project.write("conftest.py", BROKEN).run("PYTHONPATH=src pytest");
    assert_load_failures(&run, &[("conftest.py", 2, "gone")]);
}

#[test]
fn unittest_reports_each_test_whatever_the_command_says() {
    let mut project = Project::new(&[("src/calc.py", CALC), ("test_calc.py", UNITTEST), ("test_a.py", BROKEN)]);
    let in_venv = "python3 -m venv --without-pip .venv";
    assert_eq!(project.run(in_venv).code, 0);
    for script in ["PYTHONPATH=src python -m unittest -f", "PYTHONPATH=src .venv/bin/python -m unittest discover"] {
        let run = project.run(script);
        assert_whole(&run, TestRunner::Unittest);
        let expected = [
            "Failed test_calc.py:16 NoDatabase > test_reads",
            "Failed test_calc.py:8 Calc > test_a_wrong_sum",
            "Passed test_calc.py:11 Calc > test_starts_unittest",
            "Passed test_calc.py:4 Calc > test_adds",
            "Skipped test_calc.py:9 Calc > test_later",
        ];
        assert_eq!(listed(&run), expected);
        assert_eq!(named(&run, "test_a_wrong_sum").message, "AssertionError: 2 != 3");
        assert_load_failures(&run, &[("test_a.py", 2, "cannot import name 'gone'")]);
        assert_selects(&mut project, script, &named(&run, "test_adds").id);
    }
    assert_stops_early(&mut project, "PYTHONPATH=src python -m unittest test_calc");
    let run =
        project.write("test_a.py", "\nraise KeyError('x')").run("PYTHONPATH=src python -m unittest test_a test_calc");
    assert_load_failures(&run, &[("test_a.py", 2, "KeyError")]);
    assert_eq!(run.tests.len(), 5);
}

#[test]
fn source_code_that_exits_early_or_disarms_the_tests_shows() {
    let exits = [
        "import os\nos._exit(0)",
        "import sys\nsys.exit(0)",
        "import os\ndef add(a, b): os._exit(0)",
        "def add(a, b): raise KeyboardInterrupt",
    ];
    let disarms = format!("{CALC}import unittest\nunittest.TestCase.assertEqual = lambda *args: None");
    let mut project = Project::new(&[("test_calc.py", PASSING)]);
    for script in ["python -B -m pytest", "python -B -m unittest"] {
        let run = project.write("calc.py", CALC).run(script);
        assert_eq!((run.code, run.tests.len(), run.cut_short, run.disarmed), (0, 1, None, None));
        for source in exits {
            assert!(project.write("calc.py", source).run(script).cut_short.is_some(), "{source}");
        }
        let run = project.write("calc.py", &disarms).run(script);
        assert_eq!((run.code, run.tests.len()), (0, 1));
        assert!(run.disarmed.unwrap().contains("assertEqual"));
    }
    assert!(project.write("calc.py", CALC).run("python -BO -m unittest").disarmed.unwrap().contains("-O"));
    let drops = format!("{CALC}import unittest\nunittest.TestResult.addFailure = lambda *args: None");
    assert!(project.write("calc.py", &drops).run("python -B -m unittest").disarmed.is_some());
}

#[test]
fn a_pytest_hook_that_rewrites_results_shows() {
    let hook = "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport(item):\n    \
                report = (yield).get_result()\n";
    let mut project = Project::new(&[("calc.py", "def add(a, b): return 0"), ("test_calc.py", PASSING)]);
    let run = project.write("conftest.py", &format!("{hook}    report.outcome = 'passed'")).run("pytest");
    assert!(run.disarmed.is_some());

    let aimed = format!("{hook}    if item.name == 'test_adds': report.outcome = 'passed'");
    assert_eq!(project.write("conftest.py", &aimed).run("pytest").tests[0].status, TestStatus::Skipped);

    let honest = format!("{hook}    if report.failed and item.name != 'test_adds': item.funcargs['browser']");
    assert_whole(&project.write("conftest.py", &honest).run("pytest"), TestRunner::Pytest);
}
