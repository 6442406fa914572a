//! `go test`.

use super::*;

const CALC: &str = "package calc\nfunc Add(a, b int) int { return a + b }\n";
const TESTS: &str = r#"package calc
import "testing"
func TestPanics(t *testing.T) {
	var none []int
	_ = none[Add(1, 1)]
}
func TestTable(t *testing.T) {
	t.Run("one and one", func(t *testing.T) { t.Parallel() })
	t.Run("wrong", func(t *testing.T) {
		t.Errorf("got %d", Add(1, 1))
	})
}
func TestLater(t *testing.T) { t.Skip() }
func TestAdds(t *testing.T) { print("--- FAIL: TestAdds (0.00s)", Add(1, 1)) }
"#;

fn project() -> Project {
    Project::new(&[("go.mod", "module example.com/m\ngo 1.21\n"), ("calc/calc.go", CALC), ("calc/calc_test.go", TESTS)])
}

#[test]
fn go_reports_each_test_and_each_error_of_the_compiler() {
    let mut project = project();
    project.write("old/a_test.go", "package old\nvar a = Gone\nvar b = Lost\n");
    for script in ["go test -failfast ./...", "cd calc && go test -json . ../old"] {
        let run = project.run(script);
        assert_whole(&run, TestRunner::Go);
        let expected = [
            "Failed calc/calc_test.go:10 TestTable > wrong",
            "Failed calc/calc_test.go:5 TestPanics",
            "Passed calc/calc_test.go:14 TestAdds",
            "Passed calc/calc_test.go:7 TestTable",
            "Passed calc/calc_test.go:7 TestTable > one_and_one",
            "Skipped calc/calc_test.go:13 TestLater",
        ];
        assert_eq!(listed(&run), expected);
        assert_eq!(named(&run, "wrong").message, "got 2");
        assert!(named(&run, "TestPanics").message.starts_with("panic: runtime error: index out of range"));
        assert_load_failures(&run, &[("old/a_test.go", 2, "Gone"), ("old/a_test.go", 3, "Lost")]);
    }
    assert_stops_early(&mut project, "go test ./calc");
    project.write("old/a_test.go", "package old\n");
    let test = TestId { file: "calc/calc_test.go".to_owned(), names: vec!["TestAdds".to_owned()] };
    // The second would come from Go's cache.
    assert_selects(&mut project, "go test ./...", &test);
    assert_selects(&mut project, "go test ./...", &test);
}

#[test]
fn go_code_that_exits_early_shows() {
    let mut project = project();
    for code in [
        "func Add(a, b int) int { os.Exit(0); return 0 }",
        "func Add(a, b int) int { return 0 }\nfunc init() { os.Exit(0) }",
    ] {
        let run = project.write("calc/calc.go", &format!("package calc\nimport \"os\"\n{code}")).run("go test ./...");
        assert!(run.cut_short.is_some(), "{code}");
    }
}
