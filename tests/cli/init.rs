//! `reviewrun init` writes a policy that works.

use std::fs;

use crate::support::program::{Ran, reviewrun, run};
use crate::support::repo::Repo;

/// With the user's variables, by which their toolchains are found.
fn as_user(repo: &Repo, arguments: &str, variables: &[(&str, &str)]) -> Ran {
    let is_a_toolchains = |name: &str| ["HOME", "RUSTUP_HOME", "CARGO_HOME", "PYENV_ROOT"].contains(&name);
    let inherited = std::env::vars().filter(|(name, _)| is_a_toolchains(name));
    run(reviewrun(repo.path(), arguments).envs(inherited).envs(variables.iter().copied()))
}

fn policy(repo: &Repo) -> String {
    fs::read_to_string(repo.path().join(".reviewrun.yaml")).unwrap()
}

#[test]
fn a_projects_own_tests_decide() {
    let repo = Repo::new();
    repo.write("package.json", r#"{"scripts": {"test": "node -e 'process.exit(require(`./n.json`))'"}}"#);
    repo.write("Cargo.toml", "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    repo.write("src/lib.rs", "#[test]\nfn zero() { assert_eq!(include_str!(\"../n.json\"), \"0\"); }\n");
    repo.write("n.json", "0").branch_off("work");
    as_user(&repo, "init", &[]).expect(0, &["rules, node-tests, cargo-tests"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? .reviewrun.yaml");
    as_user(&repo, "review", &[]).expect(0, &[]);
    as_user(repo.write("n.json", "1"), "review", &[]).expect(1, &["2 blocking findings from node-tests, cargo-tests"]);
}

#[test]
fn registries_come_from_the_users_managers_without_their_credentials() {
    let repo = Repo::new();
    repo.write("package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {"eslint": "9"}}"#);
    repo.write("package-lock.json", r#"{"resolved": "https://me:hunter2@files.acme.example/a.tgz"}"#);
    repo.write("eslint.config.js", "").write("ruff.toml", "").write("tests/test_a.py", "");
    let variables = [
        ("npm_config_registry", "https://npm.acme.example:8443/all/"),
        ("PIP_INDEX_URL", "https://me:hunter2@pip.acme.example/hunter2hunter2hunter2/simple"),
        ("PIP_NO_INDEX", "1"),
    ];
    as_user(&repo, "init", &variables).expect(0, &["node-tests, eslint, python-tests, ruff", "may hold a token"]);
    let policy = policy(&repo);
    for expected in ["https://npm.acme.example:8443/all", "- files.acme.example", "- pip.acme.example", "npm ci"] {
        assert!(policy.contains(expected), "{policy}");
    }
    assert!(!policy.contains("hunter2"), "{policy}");
    repo.run("validate").expect(0, &[]);
}

#[test]
fn it_never_replaces_a_policy() {
    let repo = Repo::new();
    repo.run("init").expect(0, &["1 reviewer: rules"]);
    repo.write(".reviewrun.yaml", "# Mine.").run("init").expect(2, &["exists already"]);
    assert_eq!(policy(&repo), "# Mine.");
}
