//! Private registries on a laptop: real package managers against a real Gitea, with the user's own tokens.

use std::fs;
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::gitea::{Gitea, USER};
use crate::support::http::serve;
use crate::support::program::{Ran, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

/// A user, with a change whose base has these files.
struct Laptop {
    repo: Repo,
    home: TempDir,
    variables: Vec<(&'static str, String)>,
    host: String,
}

impl Laptop {
    fn new(host: &str, files: &[(&str, &str)]) -> Self {
        let repo = Repo::new();
        files.iter().for_each(|(name, text)| _ = repo.write(name, text));
        repo.branch_off("work").write("notes.md", "More.\n");
        let home = TempDir::new().unwrap();
        let variables = vec![("HOME", home.path().display().to_string()), ("PATH", tools::path())];
        Self { repo, home, variables, host: host.to_owned() }
    }

    fn beside(gitea: &Gitea, files: &[(&str, &str)]) -> Self {
        let mut laptop = Self::new(&gitea.address, files);
        laptop.variables = gitea.user_at(laptop.home.path());
        laptop
    }

    fn save(&self, name: &str, text: &str) {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn review(&self, mut workspace: Value, command: &str) -> Ran {
        workspace["setupHosts"] = json!([self.host]);
        let policy = json!({"reviewers": [{"name": "tests", "command": {"run": command}, "workspace": workspace}]});
        self.save("policy.yaml", &policy.to_string());
        let arguments = format!("review --format json --policy {}/policy.yaml", self.home.path().display());
        run(reviewrun(self.repo.path(), &arguments).envs(self.variables.clone()))
    }
}

#[test]
fn npm_installs_with_the_users_token_which_the_workload_can_neither_find_nor_publish_with() {
    let gitea = Gitea::start();
    gitea.publish_npm();
    let npmrc = format!("registry={}\naudit=false\n{}\n", gitea.registry("npm"), gitea.npm_login("${NPM_TOKEN}"));
    let files = [("package.json", r#"{"dependencies": {"fixture-sum": "1.0.0"}}"#), (".npmrc", &npmrc)];
    let mut laptop = Laptop::beside(&gitea, &files);
    let install = json!({"run": "npm install", "inputs": ["package.json", ".npmrc"]});
    let test = "node -e 'process.exit(require(`fixture-sum`).sum([40, 2]) - 42)'";

    // The checkout's own line asks for this variable, and does not get it.
    laptop.variables.push(("NPM_TOKEN", gitea.token.clone()));
    laptop.review(json!({"install": install}), test).expect(3, &["InstallFailed", "E401"]);

    laptop.save(".npmrc", &gitea.npm_login("an-expired-token"));
    laptop.review(json!({"install": install}), test).expect(3, &["does not accept the token from", ".npmrc"]);

    laptop.save(".npmrc", &gitea.npm_login("${NPM_TOKEN}"));
    laptop.review(json!({"install": install, "setup": gitea.token_is_out_of_reach()}), test).expect(0, &[]);
    assert_eq!(gitea.packages(), ["fixture-sum 1.0.0"]);

    // Java would not trust the proxy's authority, so it reaches the server itself, with no token.
    let (authority, registry) = (gitea.authority.display(), gitea.registry("npm"));
    let as_java = format!("curl -si --user-agent Java/17 --cacert {authority} {registry}fixture-sum | grep ' 401'");
    laptop.review(json!({"setup": as_java}), "true").expect(0, &[]);

    // What was installed with a token is not there for a review that has none.
    laptop.save(".npmrc", "");
    laptop.review(json!({"install": install}), test).expect(3, &["InstallFailed", "E401"]);
}

#[test]
fn pip_uv_and_cargo_install_with_the_users_tokens() {
    let gitea = Gitea::start();
    gitea.publish_pypi();
    gitea.publish_cargo();
    let crates = format!("[registries.acme]\nindex = 'sparse+{}'\n", gitea.registry("cargo"));
    let manifest = "[package]\nname = 'cart'\nedition = '2021'\n[dependencies]\nfixture-sum = {version = '1', registry = 'acme'}\n";
    let program = "fn main() { assert_eq!(fixture_sum::sum(&[40, 2]), 42) }";
    let laptop =
        Laptop::beside(&gitea, &[(".cargo/config.toml", &crates), ("Cargo.toml", manifest), ("src/main.rs", program)]);

    let index = format!("{}simple/", gitea.registry("pypi"));
    let installers = [
        format!("pip install --index-url {index} --target by-pip fixture-sum"),
        format!("uv pip install --default-index {index} --target by-uv fixture-sum"),
        "cargo fetch".to_owned(),
    ];
    let all_fail = installers.each_ref().map(|installer| format!("if {installer}; then exit 1; fi")).join("\n");
    laptop.review(json!({"setup": all_fail}), "true").expect(0, &[]);

    laptop.save(".config/pip/pip.conf", &format!("[global]\nindex-url = {index}\n"));
    laptop.save(".netrc", &format!("machine 127.0.0.1 login {USER} password {}\n", gitea.token));
    laptop.save(".cargo/config.toml", &crates);
    laptop.save(".cargo/credentials.toml", &format!("[registries.acme]\ntoken = 'Bearer {}'\n", gitea.token));
    let test = "for by in pip uv; do PYTHONPATH=by-$by python3 -c 'import fixture_sum'; done; cargo run --offline";
    laptop.review(json!({"setup": installers.join("\n")}), test).expect(0, &[]);
}

const TOKEN: &str = "the-users-own-long-token";

/// Notes each request's method, path and headers. It answers as an awkward registry would.
fn awkward_registry(seen: Arc<Mutex<Vec<String>>>) -> String {
    serve(axum::Router::new().fallback(async move |request: Request| {
        let mut headers: Vec<_> =
            request.headers().iter().map(|(name, value)| format!("{name}={}", value.to_str().unwrap())).collect();
        headers.retain(|header| {
            !["host=", "user-agent=", "accept=", "content-"].iter().any(|usual| header.starts_with(usual))
        });
        headers.sort();
        seen.lock()
            .unwrap()
            .push(format!("{} {} {}", request.method(), request.uri(), headers.join(" ")).trim().to_owned());
        match request.uri().path() {
            "/npm/moved" => axum::response::Redirect::to("/elsewhere").into_response(),
            "/npm/auth" => format!("_authToken={TOKEN}\n").into_response(),
            _ => ([("set-cookie", "session=a-credential-too")], "a package\n").into_response(),
        }
    }))
}

#[test]
fn a_token_goes_only_with_reads_under_its_url_and_never_comes_back() {
    let seen = Arc::default();
    let url = awkward_registry(Arc::clone(&seen));
    let host = url.trim_start_matches("http://");
    let laptop = Laptop::new(host, &[]);
    laptop.save(".npmrc", &format!("registry={url}/npm/\n//{host}/npm/:_authToken={TOKEN}\n"));
    let setup = format!(
        "curl -si {url}/npm/sum -H 'X-HTTP-Method-Override: PUT' -H 'Range: bytes=0-3' -H 'Authorization: own' >first
        curl -sI {url}/npm/sum
        curl -s {url}/npm/sum -X PUT -d new -H 'Authorization: own'
        curl -s {url}/npm/sum -X DELETE
        curl -s {url}/npm/../admin --path-as-is
        curl -s {url}/npm/..%2fadmin
        curl -sL {url}/npm/moved
        if curl -s {url}/npm/auth >echoed; then exit 1; fi"
    );
    let check = "grep 'a package' first; test ! -s echoed; if grep -i cookie first; then exit 1; fi";
    laptop.review(json!({"setup": setup}), check).expect(0, &[]);
    let expected = [
        "GET /npm/sum authorization=Bearer TOKEN",
        "HEAD /npm/sum authorization=Bearer TOKEN",
        "PUT /npm/sum authorization=own",
        "DELETE /npm/sum",
        "GET /admin",
        "GET /npm/..%2fadmin",
        "GET /npm/moved authorization=Bearer TOKEN",
        "GET /elsewhere",
        "GET /npm/auth authorization=Bearer TOKEN",
    ];
    assert_eq!(*seen.lock().unwrap(), expected.map(|line| line.replace("TOKEN", TOKEN)));
}
