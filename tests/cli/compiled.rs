//! The `behavior` reviewer on real go and cargo.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::program::{Ran, fields, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

const GO_CART: &str = r#"package cart

import (
	"errors"
	"strings"
)

type Cart struct {
	Limit int
	names []string
}

func (c *Cart) Add(name string) (int, error) {
	if len(c.names) >= c.Limit {
		return 0, errors.New("full")
	}
	c.names = append(c.names, strings.TrimSpace(name))
	return len(c.names), nil
}

func (c *Cart) String() string { return strings.Join(c.names, ",") }

func Shipping(total int64) int64 {
	if total >= 50 {
		return 0
	}
	return fee(1)
}

func fee(parcels int64) int64 { return 5 * parcels }

func Initial(name string) string {
	if name == "" {
		return "?"
	}
	return name[:1]
}
"#;
const GO_TEST: &str = r#"package cart

import "testing"

func TestShipping(t *testing.T) {
	for _, test := range []struct{ total, want int64 }{{10, 5}, {90, 0}} {
		t.Run("total", func(t *testing.T) {
			if got := Shipping(test.total); got != test.want {
				t.Errorf("got %d", got)
			}
		})
	}
}

func add(t *testing.T, cart *Cart, name string) {
	if _, err := cart.Add(name); err != nil {
		t.Fatal(err)
	}
}

func TestAdd(t *testing.T) {
	cart := &Cart{Limit: 2}
	add(t, cart, "pen")
	if cart.String() != "pen" || fee(2) != 10 {
		t.Fail()
	}
}

// No variable can take the two results of this call.
func TestBoth(t *testing.T) { t.Log((&Cart{Limit: 1}).Add("ink")) }
"#;

const RUST_CART: &str = r#"#[derive(Debug)]
pub struct Size {
    number: u32,
}

impl Size {
    pub fn parse(text: &str) -> Result<Size, String> {
        let digits = text.trim().strip_suffix('k').ok_or("no unit")?;
        let number: u32 = digits.parse().map_err(|_| "no number")?;
        Ok(Size { number: number.checked_mul(1000).ok_or("too large")? })
    }

    pub fn bytes(&self) -> u32 {
        self.number
    }
}

pub fn shipping(total: u32) -> u32 {
    if total >= 50 { 0 } else { 5 }
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! costs {
        ($name:ident, $total:expr, $fee:expr) => {
            #[test]
            fn $name() {
                assert_eq!(shipping($total), $fee);
            }
        };
    }
    costs!(small, 10, 5);
    costs!(large, 90, 0);
}
"#;
const RUST_TEST: &str = r#"use cart::Size;

#[test]
fn sizes() {
    for (text, bytes) in [("1k", 1000), ("20k", 20_000)] {
        let size = Size::parse(text).unwrap();
        assert_eq!(size.bytes(), bytes);
    }
}
"#;

fn project(test: &str, keep: &str, files: &[(&str, &str)]) -> Repo {
    let reviewer =
        json!({"name": "behavior", "behavior": {"test": test, "budget": "4s"}, "workspace": {"keep": [keep]}});
    let repo = Repo::new();
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.write(".reviewrun.yaml", json!({"reviewers": [reviewer]}).to_string()).branch_off("work");
    repo
}

fn go_project() -> Repo {
    let files = [("go.mod", "module cart.example\n\ngo 1.16\n"), ("cart.go", GO_CART), ("cart_test.go", GO_TEST)];
    project("go test ./...", "~/.cache/go-build", &files)
}

fn rust_project() -> Repo {
    let manifest = "[package]\nname = 'cart'\nedition = '2021'\n\n[lib]\ndoctest = false\n";
    let files = [
        ("Cargo.toml", manifest),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/lib.rs", RUST_CART),
        ("tests/size.rs", RUST_TEST),
    ];
    project("cargo test --offline", "target", &files)
}

fn edit(repo: &Repo, path: &str, replacements: &[(&str, &str)]) {
    for (old, new) in replacements {
        assert!(repo.read(path).contains(old), "{path} lacks {old}");
        repo.write(path, repo.read(path).replace(old, new));
    }
}

fn program(repo: &Repo, arguments: &str) -> Ran {
    run(reviewrun(repo.path(), arguments).envs(tools::variables()))
}

/// The open findings, in the order of their lines.
#[track_caller]
fn findings(repo: &Repo, code: i32) -> Value {
    let mut findings = program(repo, "review --format json").expect(code, &[]).json()["findings"].take();
    let list = findings.as_array_mut().unwrap();
    list.retain(|finding| finding["state"] == "Open");
    list.sort_by_key(|finding| finding["line"].as_u64());
    findings
}

fn add_proof(repo: &Repo, finding: &Value, options: &str) {
    let patch = program(repo, &format!("proof {} {options}", finding["id"])).expect(0, &[]).out;
    repo.git_with_input(&["apply"], patch);
}

#[test]
fn go_differences_show_through_tables_helpers_and_direct_calls() {
    let repo = go_project();
    edit(
        &repo,
        "cart.go",
        &[("strings.TrimSpace(name)", "name"), (">= 50", "> 50"), ("name == \"\"", "name == \"?\"")],
    );
    let found = findings(&repo, 1);
    assert_eq!(fields(&found, &["rule", "line"]), ["untested-behavior 17", "untested-behavior 24", "new-crash 33"]);
    assert_eq!(found[1]["trigger"], "got := Shipping(int64(50))");

    found.as_array().unwrap().iter().for_each(|finding| add_proof(&repo, finding, ""));
    let unformatted =
        Command::new("gofmt").args(["-l", "."]).current_dir(repo.path()).envs(tools::variables()).output();
    assert_eq!(String::from_utf8_lossy(&unformatted.unwrap().stdout), "");
}

#[test]
fn a_go_change_passes_if_it_keeps_behavior_or_brings_the_accepted_test() {
    let repo = go_project();
    // The private function changes, and its test does not compile on the base.
    edit(
        &repo,
        "cart.go",
        &[("fee(1)", "fee(1, 0)"), ("parcels int64) int64 { return", "parcels, tip int64) int64 { return tip +")],
    );
    edit(&repo, "cart_test.go", &[("fee(2)", "fee(2, 0)")]);
    assert_eq!(findings(&repo, 0), json!([]));

    edit(&repo, "cart.go", &[(">= 50", "> 50")]);
    let found = findings(&repo, 1);
    add_proof(&repo, &found[0], "--accept");
    assert_eq!(fields(&findings(&repo, 0), &["rule"]), ["changed-behavior"]);
}

#[test]
fn rust_differences_show_through_macros_and_tables_and_can_be_accepted() {
    let repo = rust_project();
    edit(
        &repo,
        "src/lib.rs",
        &[("number.checked_mul(1000).ok_or(\"too large\")?", "number * 1000"), (">= 50", "> 50")],
    );
    let found = findings(&repo, 1);
    assert_eq!(fields(&found, &["rule", "line"]), ["new-crash 10", "untested-behavior 19"]);
    assert!(found[1]["proof"].as_str().unwrap().contains("shipping(50u32)"), "{found:#}");

    edit(&repo, "src/lib.rs", &[("number * 1000", "number.checked_mul(1000).ok_or(\"too large\")?")]);
    add_proof(&repo, &found[1], "--accept");
    assert_eq!(fields(&findings(&repo, 0), &["rule"]), ["changed-behavior"]);
}

#[test]
fn rust_private_fields_and_error_messages_are_no_difference() {
    let repo = rust_project();
    let private = [("number: u32,", "count: u32,"), ("Size { number:", "Size { count:"), ("self.number", "self.count")];
    edit(&repo, "src/lib.rs", &private);
    edit(&repo, "src/lib.rs", &[("no unit", "the unit is missing")]);
    let review = program(&repo, "review --format json").expect(0, &["its inputs reached the changed lines"]).json();
    assert_eq!(review["findings"], json!([]));
}

#[test]
fn a_base_that_does_not_compile_is_said_and_only_a_broken_head_holds() {
    let repo = rust_project();
    repo.switch("main").write("src/lib.rs", RUST_CART.replace(">= 50", ">= LEAST")).commit();
    repo.git(&["checkout", "--quiet", "-B", "work"]);
    edit(&repo, "src/lib.rs", &[(">= LEAST", ">= FREE")]);
    program(&repo, "review").expect(3, &["no test passed"]);
    edit(&repo, "src/lib.rs", &[(">= FREE", ">= 50")]);
    program(&repo, "review --format json").expect(0, &["as the base does not compile with them"]);
}
