//! The reports of real tools that need no extra formatter.

use serde_json::json;

use crate::support::program::{fields, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

const RULES: &str = "export default [{rules: {'no-undef': 'error'}}];";
const CRATE: &str = "[package]\nname = 'a'\nedition = '2021'\n[lib]\npath = 'a.rs'\n";

#[test]
fn a_tool_passes_clean_code_and_blocks_on_the_line_of_a_fault() {
    let cases = [
        ("eslint -f json a.js", "eslint", "a.js", "export {};\n", "missing();\n", "no-undef"),
        ("ruff check --output-format concise", "text", "a.py", "a = 1\n", "b = missing\n", "F821"),
        ("gcc -Wall -Werror -c a.c 2>&1", "text", "a.c", "int a;\n", "static int b;\n", "-Werror=unused-variable"),
        ("cargo check --message-format short 2>&1", "text", "a.rs", "pub fn a() {}\n", "pub type B = C;\n", "E04"),
    ];
    for (command, format, file, clean, fault, rule) in cases {
        let reviewer = json!({"name": "lint", "command": {"run": command, "report": {"format": format}}});
        let repo = Repo::new();
        repo.write("eslint.config.mjs", RULES).write("Cargo.toml", CRATE).write(file, "");
        repo.write(".reviewrun.yaml", json!({"reviewers": [reviewer]}).to_string()).branch_off("work");
        let review = |text: &str| {
            let mut program = reviewrun(repo.write(file, text).path(), "review --format json");
            run(program.envs(tools::variables()))
        };
        review(clean).expect(0, &[]);
        let found =
            fields(&review(&format!("{clean}{fault}")).expect(1, &[]).json()["findings"], &["file", "line", "rule"]);
        assert!(found.len() == 1 && found[0].starts_with(&format!("{file} 2 {rule}")), "{command}: {found:?}");
    }
}
