//! `reviewrun init` writes a policy that works.

use std::collections::BTreeMap;
use std::fs;

use reviewrun::review::policy::{Policy, Reviewer};

use crate::support::program::{Ran, reviewrun, run};
use crate::support::repo::Repo;

/// With the user's variables, by which their toolchains are found.
fn as_user(repo: &Repo, arguments: &str, variables: &[(&str, &str)]) -> Ran {
    let is_a_toolchains = |name: &str| ["HOME", "RUSTUP_HOME", "CARGO_HOME", "PYENV_ROOT"].contains(&name);
    let names_certificates = |name: &str| name.contains("CERT") || name.contains("CA_BUNDLE");
    let inherited = std::env::vars().filter(|(name, _)| is_a_toolchains(name) || names_certificates(name));
    let mut program = reviewrun(repo.path(), arguments);
    program.envs(inherited).env("XDG_CACHE_HOME", repo.path().with_file_name("cache"));
    run(program.envs(variables.iter().copied()))
}

fn policy(repo: &Repo) -> String {
    fs::read_to_string(repo.path().join(".reviewrun.yaml")).unwrap()
}

/// The reviewers that `init` writes for these files, by name, with the anchors resolved.
fn reviewers_for(files: &[(&str, &str)], expected: &[&str]) -> BTreeMap<String, Reviewer> {
    let repo = Repo::new();
    files.iter().for_each(|(path, text)| _ = repo.write(path, text));
    as_user(&repo, "init --no-trial", &[("PIP_NO_INDEX", "1")]).expect(0, expected);
    let policy = Policy::parse(policy(&repo).as_bytes(), "policy").unwrap();
    policy.reviewers.into_iter().map(|reviewer| (reviewer.name.clone(), reviewer)).collect()
}

fn script(reviewer: &Reviewer) -> &str {
    reviewer.script().unwrap()
}

/// Puts the policy on `main`, and starts a branch.
fn adopt(repo: &Repo) {
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? .reviewrun.yaml");
    repo.branch_off("work");
}

#[test]
fn a_projects_own_tests_decide() {
    let repo = Repo::new();
    repo.write("package.json", r#"{"scripts": {"test": "node -e 'process.exit(require(`./n.json`))'"}}"#);
    repo.write("Cargo.toml", "[[test]]\nname = 'zero'\n[package]\nname = 'a'\nedition = '2021'\n");
    repo.write("tests/zero.rs", "#[test]\nfn zero() { assert_eq!(include_str!(\"../n.json\"), \"0\"); }\n");
    repo.write("src/main.rs", "fn main() {}\n").write("n.json", "0").commit();
    let said = as_user(&repo, "init", &[])
        .expect(0, &["rules, node-tests, node-behavior, cargo-tests, cargo-behavior", "Trying it on main"]);
    assert_eq!(said.out.matches(" s) works\n").count(), 2, "{}", said.out);
    adopt(&repo);
    as_user(repo.write("notes.txt", "1"), "review", &[]).expect(0, &[]);
    as_user(repo.write("n.json", "1"), "review", &[])
        .expect(1, &["2 findings block", "from node-tests", "from cargo-tests"]);
}

#[test]
fn a_python_package_in_a_subfolder_is_installed_and_its_old_findings_do_not_block() {
    let pyproject = "[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n\
        [project]\nname = 'shop'\nversion = '1'\ndescription = ''\n\
        [dependency-groups]\ntest = ['six']\ndocs = ['nowhere @ file:///nowhere']\n[tool.ruff.lint]\nselect = ['F']\n";
    let repo = Repo::new();
    repo.write("api/pyproject.toml", pyproject);
    repo.write("api/src/shop.py", "import os\nTOTAL = 1\n").write("web/app.rb", "");
    repo.write("api/tests/test_shop.py", "import shop, six\ndef test(): assert six.PY3 and shop.TOTAL == 1\n").commit();
    let said = [
        "rules, api-python-tests, api-python-behavior, api-ruff",
        "already (1 finding) will not block",
        "not covered: 1 ruby file",
    ];
    as_user(&repo, "init", &[]).expect(0, &said);
    assert!(policy(&repo).contains("workspace: &python\n") && policy(&repo).contains("workspace: *python\n"));
    adopt(&repo);
    as_user(repo.write("api/src/shop.py", "import os\nTOTAL = 1\nTAX = 0\n"), "review", &[]).expect(0, &[]);
    as_user(repo.write("api/src/shop.py", "import os\nTOTAL = 2\n"), "review", &[])
        .expect(1, &["from api-python-tests"]);
}

#[test]
fn the_trial_keeps_the_form_of_a_suite_that_passes_and_says_what_does_not() {
    let repo = Repo::new();
    let package = |scripts: &str| format!(r#"{{"scripts": {{{scripts}}}}}"#);
    repo.write("built/package.json", package(r#""prepare": "cp a.js b.js", "test": "node b.js""#))
        .write("built/a.js", "");
    repo.write("linted/package.json", package(r#""pretest": "npm run lint", "lint": "jshint .", "test": "node -v""#));
    repo.write("red/package.json", package(r#""test": "node missing.js""#)).commit();
    let said = ["works only after `npm run prepare`", "works only without `jshint .`", "fails already", "missing.js"];
    as_user(&repo, "init", &[]).expect(0, &said);
    adopt(&repo);
    as_user(repo.write("built/a.js", "1;"), "review", &[]).expect(0, &[]);
    as_user(repo.write("built/a.js", "throw 1;"), "review", &[]).expect(1, &["from built-node-tests"]);
}

#[test]
fn a_workspace_is_one_project_with_its_own_manager_and_linters() {
    let package = r#"{"packageManager": "pnpm@9.1.0+sha512.0", "devDependencies": {"eslint": "9", "typescript": "5"},
        "scripts": {"lint": "eslint --fix -f stylish 'src/**' && tsc -p all.json --noEmit", "postinstall": "node gen.js"}}"#;
    let files = [
        ("package.json", &*format!("\u{feff}{}", package.replace('\n', "\r\n"))),
        ("pnpm-workspace.yaml", "packages: ['libs/*']"),
        ("libs/a/package.json", r#"{"scripts": {"test": "vitest"}}"#),
        ("examples/b/package.json", r#"{"scripts": {"test": "vitest"}}"#),
        ("eslint.config.js", ""),
        (".nvmrc", "v18.2.0\n"),
    ];
    let reviewers = reviewers_for(&files, &["5 reviewers"]);
    assert_eq!(script(&reviewers["node-tests"]), "pnpm --recursive run test");
    assert_eq!(script(&reviewers["eslint"]), "node_modules/.bin/eslint --format json 'src/**'");
    assert_eq!(script(&reviewers["types"]), "node_modules/.bin/tsc --noEmit --pretty false -p all.json");
    let workspace = reviewers["types"].workspace.clone().unwrap();
    let install = workspace.install.unwrap();
    assert!(
        install.run.ends_with("npm pkg delete scripts\nnpm install --global pnpm@9.1.0\npnpm install"),
        "{install:?}"
    );
    assert_eq!(install.inputs, ["/**/package.json", "/pnpm-lock.yaml", "/.npmrc", "/pnpm-workspace.yaml"]);
    assert_eq!((workspace.image.unwrap(), workspace.setup.unwrap()), ("node:18".into(), "pnpm run postinstall".into()));
}

#[test]
fn a_step_that_needs_the_network_is_left_out_of_the_tests() {
    let package = r#"{"scripts": {"test": "npm run unit", "unit": "TZ=UTC tape", "posttest": "npx 'npm@>=10' audit"}}"#;
    let reviewers = reviewers_for(&[("package.json", package)], &["not covered: `npx 'npm@>=10' audit` is left out"]);
    assert!(script(&reviewers["node-tests"]).ends_with("$PATH\"\nTZ=UTC tape"));
}

#[test]
fn python_dependencies_come_from_wherever_the_project_lists_them() {
    let extras = "[project]\nname = 'a'\noptional-dependencies = {tests = [], cli = [], dev = [], docs = []}\n";
    let poetry = "[tool.poetry]\ndependencies = {}\ngroup = {docs = {}, test = {}}\n";
    let tox = "[testenv]\r\nextras =\r\n  cli\r\ndeps =\r\n  freezegun>=1\r\n  py27: mock\r\n";
    let cases = [
        (
            [("pyproject.toml", extras), ("tox.ini", tox)],
            "-r pyproject.toml --extra cli --extra tests 'freezegun>=1'\n",
        ),
        ([("pyproject.toml", extras), ("uv.lock", "")], "--extra tests --no-install-local\n"),
        ([("pyproject.toml", poetry), ("poetry.lock", "")], "poetry install --no-root --without docs --with test\n"),
        ([("requirements/test.txt", ""), ("requirements/docs.txt", "")], "uv pip install -r requirements/test.txt\n"),
    ];
    for ([first, second], expected) in cases {
        let reviewers = reviewers_for(&[first, second, ("tests/test_a.py", "")], &[]);
        let install = &reviewers["python-tests"].install().unwrap().run;
        assert!(install.contains(expected), "{install}");
    }
}

#[test]
fn a_helper_script_makes_no_python_project() {
    let files = [("go.mod", "module a\ngo 1.21\n"), ("a_test.go", ""), ("tools/test-output.py", "")];
    assert!(!reviewers_for(&files, &[]).contains_key("python-tests"));
}

#[test]
fn a_crate_with_no_test_gets_no_tests_reviewer() {
    let manifest = "[package]\nname = 'a'\n";
    let tested = [("Cargo.toml", manifest), ("src/lib.rs", "#[test]\nfn works() {}\n")];
    let untested = [("tool/Cargo.toml", manifest), ("tool/src/link_test.rs", "fn main() {}\n")];
    let reviewers = reviewers_for(&[tested, untested].concat(), &["not covered"]);
    assert!(reviewers.contains_key("cargo-tests") && !reviewers.contains_key("tool-cargo-tests"));
}

#[test]
fn a_manifest_that_cannot_be_read_is_named_and_the_others_are_set_up() {
    let files = [("web/package.json", "{"), ("go.mod", "module a\ngo 1.21\n"), ("a_test.go", "")];
    let reviewers =
        reviewers_for(&files, &["not covered: web/package.json cannot be read: EOF", "go-tests, go-behavior, go-vet"]);
    assert_eq!(reviewers["go-vet"].workspace.as_ref().unwrap().keep, ["~/.cache/go-build"]);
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
    let said = ["node-tests, node-behavior, eslint, python-tests and 2 more", "may hold a token"];
    as_user(&repo, "init --no-trial", &variables).expect(0, &said);
    let policy = policy(&repo);
    for expected in [
        "https://npm.acme.example:8443/all",
        "- files.acme.example",
        "after:\n      - rules",
        "- pip.acme.example",
        "npm ci",
    ] {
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

#[test]
fn behavior_is_given_only_the_source_of_its_own_project() {
    let module = "module a\ngo 1.21\n";
    let files = [("go.mod", module), ("a_test.go", ""), ("tool/go.mod", module), ("tool/a_test.go", "")];
    let reviewers = reviewers_for(&files, &[]);
    assert_eq!(reviewers["go-behavior"].paths, ["/**/*.go", "!/tool/"]);
    assert_eq!(reviewers["tool-go-behavior"].paths, ["/tool/**/*.go"]);
}
