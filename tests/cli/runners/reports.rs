//! Any other runner, through JUnit or TAP.

use reviewrun::review::policy::TestReportFormat;

use super::*;

const TAPE: &str = r#"const test = require("tape");
test("adds", (t) => { t.equal(2, 2); t.equal(3, 3); t.end(); });
test("wrong", (t) => { t.equal(2, 3); t.equal(3, 3); t.end(); });
test("later", { skip: true }, (t) => t.end());
"#;
const NESTED: &str = "TAP version 14\r\n# Subtest: calc\r\n    ok 1 - adds\r\n    not ok 2 - wrong\r\n      ---\r\n      \
                      message: 2 is not 3\r\n      ...\r\n    1..2\r\nnot ok 1 - calc # time=3ms\r\n\
                      not ok 2 - later # TODO\r\n1..2\r\n";
const JUNIT: &str = r#"<testsuite name="calc" tests="3">
<testcase classname="Calc" name="adds" file="./spec/calc.rb" line="3"/>
<testcase classname="Calc" name="wrong"><failure message="2 is not 3">a trace</failure></testcase>
<testcase classname="Calc" name="adds" file="spec/calc.rb"><skipped/></testcase>
</testsuite>"#;

#[test]
fn tap_on_standard_output_is_read_unasked() {
    let mut project = Project::new(&[("test.js", TAPE), ("nested.tap", NESTED)]);
    let run = project.run("tape test.js");
    assert_whole(&run, TestRunner::Report);
    assert_eq!(listed(&run), ["Failed :0 wrong", "Passed :0 adds", "Skipped :0 later"]);
    assert_eq!(named(&run, "wrong").message, "should be strictly equal, expected: 3, actual: 2");

    let run = project.run("cat nested.tap");
    assert_whole(&run, TestRunner::Report);
    assert_eq!(listed(&run), ["Failed :0 calc > wrong", "Passed :0 calc", "Passed :0 calc > adds", "Skipped :0 later"]);
    assert_eq!(named(&run, "wrong").message, "2 is not 3");

    for script in ["sed '$d' nested.tap", "echo 1..2; echo ok 1", "echo 1..1; echo ok 1; echo 'Bail out!'"] {
        assert!(project.run(script).cut_short.is_some(), "{script}");
    }
}

#[test]
fn a_junit_report_counts_only_if_this_run_wrote_all_of_it() {
    let report = TestReport { format: TestReportFormat::Junit, path: Some("out.xml".to_owned()) };
    let mut project = Project::new(&[("all.xml", JUNIT), ("test_a.py", "def test_a(): pass")]);
    let mut run = |script| project.run_with(script, Some(&report), &TestRequest::default());
    let whole = run("cp all.xml out.xml");
    assert_whole(&whole, TestRunner::Report);
    let expected =
        ["Failed :0 Calc > wrong", "Passed spec/calc.rb:3 Calc > adds", "Skipped spec/calc.rb:0 Calc > adds #2"];
    assert_eq!(listed(&whole), expected);
    for script in ["true", "head -n 2 all.xml >out.xml", "sed /wrong/d all.xml >out.xml"] {
        assert!(run(script).cut_short.is_some(), "{script}");
    }
    assert_eq!(listed(&run("pytest --junitxml out.xml")), ["Passed test_a.py:1 test_a"]);
}
