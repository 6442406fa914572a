//! `cargo test`.

use super::*;

const LIBRARY: &str = r#"mod inner;
/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
/// ```
/// assert_eq!(calc::add(1, 1), 3);
/// ```
pub fn add(a: u8, b: u8) -> u8 { a + b }
"#;
const INNER: &str = r#"#[cfg(test)]
mod tests {
    #[test]
    fn wrong() {
        assert_eq!(crate::add(1, 1), 3);
    }
    #[test] #[should_panic]
    fn panics() { panic!() }
    #[test] #[ignore = "slow"]
    fn later() {}
    macro_rules! case { ($name:ident) => { #[test] fn $name() {} } }
    case!(made);
}
"#;

fn project() -> Project {
    Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['calc']\nresolver = '2'"),
        ("calc/Cargo.toml", "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'"),
        ("calc/src/lib.rs", LIBRARY),
        ("calc/src/inner.rs", INNER),
        ("calc/tests/api.rs", "#[test]\nfn adds() { assert_eq!(calc::add(2, 2), 4) }\n"),
    ])
}

#[test]
fn cargo_reports_each_test_and_each_error_of_the_compiler() {
    let mut project = project();
    for script in ["cargo test -q", "cd calc && cargo test -- --nocapture --test-threads 1"] {
        let run = project.run(script);
        assert_whole(&run, TestRunner::Cargo);
        let expected = [
            "Failed calc/src/inner.rs:5 inner > tests > wrong",
            "Failed calc/src/lib.rs:5 doc test > add #2",
            "Passed calc/src/inner.rs:12 inner > tests > made",
            "Passed calc/src/inner.rs:8 inner > tests > panics",
            "Passed calc/src/lib.rs:2 doc test > add",
            "Passed calc/tests/api.rs:2 adds",
            "Skipped calc/src/inner.rs:10 inner > tests > later",
        ];
        assert_eq!(listed(&run), expected);
        assert_eq!(named(&run, "wrong").message, "assertion `left == right` failed\nleft: 2, right: 3");
        assert_selects(&mut project, script, &named(&run, "adds").id);
    }
    assert_stops_early(&mut project, "cargo test");
    let run =
        project.write("calc/tests/api.rs", "use calc::gone;\n#[test]\nfn a() { calc::lost() }\n").run("cargo test");
    assert_load_failures(&run, &[("calc/tests/api.rs", 1, "gone"), ("calc/tests/api.rs", 3, "lost")]);
}

#[test]
fn rust_code_that_exits_early_shows() {
    let source = "pub fn add(_: u8, _: u8) -> u8 { std::process::exit(0) }";
    let run = project().write("calc/src/lib.rs", source).run("cargo test");
    assert_eq!((run.code, run.tests), (0, vec![]));
    assert!(run.cut_short.unwrap().contains("calc/tests/api.rs"));
}
