//! The laptop's sandboxes: real bubblewrap, real Podman, and none.

mod cache;
mod registries;

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::http::keep_alive_server;
use crate::support::repo::Repo;
use crate::support::tools;

const IMAGE: &str = "localhost/busybox";
const BUBBLEWRAP: &str = "--sandbox=bubblewrap";
const CONTAINER: &str = "--sandbox=container";
const NONE: &str = "--no-sandbox";

/// A change, and a folder for all else that a user has: home, TMPDIR and Podman's store.
struct Laptop {
    repo: Repo,
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Laptop {
    fn new() -> Self {
        let repo = Repo::new();
        repo.write("old.py", "import re\n").branch_off("work").write("app.py", "import os\n");
        let mut laptop = Self { repo, folder: TempDir::new().unwrap(), variables: vec![("PATH", tools::path())] };
        fs::create_dir(laptop.path("tmp")).unwrap();
        laptop.set("TMPDIR", laptop.path("tmp").display());
        laptop.set("XDG_CACHE_HOME", laptop.path("cache").display());
        laptop
    }

    /// With a Podman whose one image is busybox, and whose settings also work inside a container.
    fn with_podman() -> Self {
        let mut laptop = Self::new();
        let folder = laptop.folder.path().display().to_string();
        let engine = format!(
            "[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=1024:1024']\n[engine]\nruntime = 'runc'\n\
             cgroup_manager = 'cgroupfs'\nevents_logger = 'none'\ntmp_dir = '{folder}/podman'\n"
        );
        let storage = format!("[storage]\ndriver = 'vfs'\ngraphroot = '{folder}/graph'\nrunroot = '{folder}/run'\n");
        laptop.set("CONTAINERS_CONF", laptop.write("containers.conf", &engine, 0o644).display());
        laptop.set("CONTAINERS_STORAGE_CONF", laptop.write("storage.conf", &storage, 0o644).display());
        laptop.shell(&format!(
            "mkdir -p image/bin; cp $(command -v busybox) image/bin
            for name in $(busybox --list | grep -vx busybox); do ln -s busybox image/bin/$name; done
            tar -C image -cf image.tar .; podman import --quiet image.tar {IMAGE}"
        ));
        laptop
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn set(&mut self, name: &'static str, value: impl ToString) {
        self.variables.push((name, value.to_string()));
    }

    fn write(&self, name: &str, text: &str, mode: u32) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        path
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.folder.path()).envs(self.variables.clone());
        command
    }

    fn shell(&self, script: &str) -> String {
        let output = self.program("/bin/sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn command(&self, flag: &str, mut reviewer: Value) -> Command {
        reviewer["name"] = json!("check");
        reviewer["workspace"]["image"] = json!(IMAGE);
        let policy = self.write("policy.yaml", &json!({"reviewers": [reviewer]}).to_string(), 0o644);
        let mut command = self.program(env!("CARGO_BIN_EXE_reviewrun"));
        command.args(["review", "--fresh", "--format=json", flag, "--policy"]).arg(policy).arg(self.repo.path());
        command
    }

    fn review(&self, flag: &str, reviewer: Value) -> Value {
        let output = self.command(flag, reviewer).output().unwrap();
        assert!(self.scratch_folders().is_empty());
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    #[track_caller]
    fn assert_passes(&self, flag: &str, script: &str, workspace: Value) {
        let result =
            self.review(flag, json!({"command": {"run": format!("set -x\n{script}")}, "workspace": workspace}));
        assert_eq!(result["verdict"], "Pass", "{flag}: {result:#}");
    }

    fn scratch_folders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("tmp")).unwrap().map(|entry| entry.unwrap().path());
        entries.filter(|path| path.to_string_lossy().contains("reviewrun-box-")).collect()
    }
}

#[track_caller]
fn assert_inconclusive(result: &Value, words: &str) {
    assert!(result["verdict"] == "Inconclusive" && result.to_string().contains(words), "{result:#}");
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "{what}");
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn every_sandbox_gives_the_same_findings_and_leaves_the_work_tree_alone() {
    let laptop = Laptop::with_podman();
    let script = r#"rm old.py; mkdir -p locked/in; chmod 0 locked
        echo '{"findings": [{"severity": "critical", "file": "'$PWD'/app.py", "line": 1, "message": "m"},
            {"severity": "info", "message": "see '$PWD/app.py and $HOME/log'"}]}'"#;
    let reviewer = json!({"command": {"run": script, "report": {"format": "findings", "filter": "all"}}});
    let [first, others @ ..] = [BUBBLEWRAP, CONTAINER, NONE].map(|flag| laptop.review(flag, reviewer.clone()));
    assert_eq!(
        (&first["verdict"], &first["findings"][1]["message"]),
        (&json!("MustFix"), &json!("see app.py and ~/log"))
    );
    assert!(others.iter().all(|other| other["findings"] == first["findings"]), "{others:#?}");
    assert!(laptop.repo.path().join("old.py").exists());
}

#[test]
fn only_setup_reaches_a_host_and_nothing_of_it_survives() {
    let (laptop, port) = (Laptop::with_podman(), keep_alive_server("packages"));
    let fetch = format!("busybox wget -q -O- http://127.0.0.1:{port}/");
    let setup = format!("{fetch} > got; echo $http_proxy > proxy; setsid sleep 600 & echo $! > daemon");
    let workspace = json!({"setup": setup, "setupHosts": [format!("127.0.0.1:{port}")]});
    let cut_off =
        format!("grep packages got; test ! -e /proc/$(cat daemon)\nif http_proxy=$(cat proxy) {fetch}; then false; fi");
    for flag in [BUBBLEWRAP, CONTAINER] {
        laptop.assert_passes(flag, &format!("{cut_off}\nif {fetch}; then false; fi"), workspace.clone());
    }
    // The control: with no sandbox, the same request arrives.
    laptop.assert_passes(NONE, &format!("{cut_off}\n{fetch}"), workspace);
}

/// As on macOS, but for the virtual machine itself.
#[test]
fn a_container_that_shares_no_socket_gets_a_linux_shim_and_still_reaches_setups_hosts() {
    let (mut laptop, port) = (Laptop::with_podman(), keep_alive_server("packages"));
    laptop.set("REVIEWRUN_SHIM", laptop.path("shim").display());
    assert_inconclusive(&laptop.review(CONTAINER, json!({"command": {"run": "true"}})), "shim is missing");

    // Cargo's build of it is not static.
    laptop.shell(&format!(
        "cp {} shim; cp --parents $(ldd shim | grep -o '/[^ ]*') image; chmod a-x shim
        tar -C image -cf image.tar .; podman import --quiet image.tar {IMAGE}",
        env!("CARGO_BIN_EXE_reviewrun-shim")
    ));
    let fetch = format!("wget -q -O- http://127.0.0.1:{port}/");
    let setup = format!("for n in 1 2 3; do {fetch}$n > got$n & done; wait; echo $http_proxy > proxy");
    let check = format!(
        "for n in 1 2 3; do grep \"packages GET /$n\" got$n; done; test ! -e /.reviewrun/door
        if http_proxy=$(cat proxy) {fetch}; then false; fi"
    );
    laptop.assert_passes(CONTAINER, &check, json!({"setup": setup, "setupHosts": [format!("127.0.0.1:{port}")]}));
    assert_eq!(laptop.shell("podman ps --all --quiet"), "");
}

#[test]
fn setup_goes_through_the_user_s_own_proxy_and_never_sees_it() {
    let mut laptop = Laptop::new();
    laptop.set("HTTPS_PROXY", format!("http://user:hunter2@127.0.0.1:{}", keep_alive_server("office")));
    let workspace = json!({"setup": "curl -sS http://npm.example/a > got; env > env", "setupHosts": ["npm.example"]});
    laptop.assert_passes(BUBBLEWRAP, "grep 'office GET /a' got; if grep hunter2 env; then false; fi", workspace);
}

#[test]
fn tools_in_the_home_folder_work_and_what_lives_beside_them_is_not_there() {
    let mut laptop = Laptop::new();
    let home = laptop.path("home");
    let tools = [
        (".cargo/bin/plain", "echo plain"),
        ("loose/single", "echo single"),
        (".nvm/v22/lib/node_modules/npm/bin/cli", r#"cat "$(dirname "$(readlink -f "$0")")/../../dependency""#),
        (".local/share/pipx/black/bin/black", r#"cat "$(dirname "$(readlink -f "$0")")/../lib/module""#),
    ];
    for (name, script) in tools {
        laptop.write(&format!("home/{name}"), &format!("#!/bin/sh\n{script}\n"), 0o755);
    }
    for name in [".nvm/v22/lib/node_modules/dependency", ".local/share/pipx/black/lib/module"] {
        laptop.write(&format!("home/{name}"), "library\n", 0o644);
    }
    let secrets = [
        ".npmrc",
        ".cargo/credentials.toml",
        ".cargo/bin/.env",
        ".nvm/v22/etc/npmrc",
        ".local/share/keys",
        "loose/token",
    ];
    for name in secrets {
        laptop.write(&format!("home/{name}"), "hunter2", 0o644);
    }
    for (link, target) in
        [(".nvm/v22/bin/cli", "../lib/node_modules/npm/bin/cli"), (".local/bin/black", "../share/pipx/black/bin/black")]
    {
        fs::create_dir_all(home.join(link).parent().unwrap()).unwrap();
        symlink(target, home.join(link)).unwrap();
    }
    symlink("v22", home.join(".nvm/current")).unwrap();
    let _agent = UnixListener::bind(home.join(".local/bin/agent")).unwrap();
    let folders = ["", ".cargo/bin", "loose", ".nvm/current/bin", ".local/bin"].map(|folder| home.join(folder));
    laptop.set("PATH", format!("{}:{}", env::join_paths(folders).unwrap().display(), tools::path()));
    laptop.set("HOME", home.display());
    laptop.set("NPM_TOKEN", "hunter2");

    let home = home.display();
    let works = "plain; single; cli; black";
    let exposed = format!("$( (env; grep -R hunter2 {home}) | grep -c hunter2; find {home} -type s)");
    let read_only = format!("if touch {home}/.cargo/bin/new; then false; fi");
    laptop.assert_passes(BUBBLEWRAP, &format!("{works}\n{read_only}\ntest \"{exposed}\" = 0"), json!({}));
    laptop.assert_passes(NONE, &format!("{works}\ntest \"{exposed}\" != 0"), json!({}));
}

#[test]
fn a_file_that_the_user_s_shell_left_open_does_not_reach_the_command() {
    let laptop = Laptop::new();
    let review = laptop.command(BUBBLEWRAP, json!({"command": {"run": "test ! -e /proc/self/fd/7"}}));
    let mut shell = laptop.program("/bin/sh");
    shell.args(["-c", r#"exec "$0" "$@" 7<policy.yaml"#]).arg(review.get_program()).args(review.get_args());
    assert!(shell.output().unwrap().status.success());
}

#[test]
fn this_machine_s_toolchains_work_in_bubblewrap() {
    let script = "cargo new --quiet --vcs none shop; cargo test --quiet --offline --manifest-path shop/Cargo.toml
        npm --version; eslint --version; ruff --version; pytest --version; python3 -m venv --without-pip venv
        git init --quiet; git commit --quiet --allow-empty --message empty";
    Laptop::new().assert_passes(BUBBLEWRAP, script, json!({}));
}

#[test]
fn with_no_sandbox_to_be_had_no_code_runs() {
    let mut laptop = Laptop::new();
    laptop.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1", 0o755);
    symlink(laptop.shell("command -v git").trim(), laptop.path("bin/git")).unwrap();
    laptop.set("PATH", laptop.path("bin").display());
    let mark = laptop.path("ran");
    let reviewer = json!({"command": {"run": format!(": > {}", mark.display())}});
    let result = laptop.review("--sandbox=auto", reviewer.clone());
    for words in ["No permissions to create a namespace", "podman is not installed", "--no-sandbox"] {
        assert_inconclusive(&result, words);
    }
    assert!(!mark.exists());
    assert_eq!(laptop.review(NONE, reviewer)["verdict"], "Pass");
    assert!(mark.exists());
}

#[test]
fn a_container_stands_in_where_bubblewrap_does_not_work() {
    let mut laptop = Laptop::with_podman();
    laptop.write("bin/bwrap", "#!/bin/sh\nexit 1", 0o755);
    laptop.set("PATH", format!("{}:{}", laptop.path("bin").display(), tools::path()));
    laptop.set("HTTPS_PROXY", "http://user:hunter2@proxy.example");
    laptop.assert_passes("--sandbox=auto", "test ! -e /usr/bin/env; test -z \"$HTTPS_PROXY\"", json!({}));
}

fn with_service(args: &[&str]) -> Value {
    json!({"services": [{"name": "web", "image": IMAGE, "port": 8080, "args": args, "writable": ["/data"]}]})
}

const WEB_SERVER: [&str; 3] = ["sh", "-c", "echo served > /data/index.html; exec httpd -f -p 8080 -h /data"];

#[test]
fn services_answer_on_localhost_in_containers() {
    let laptop = Laptop::with_podman();
    laptop.assert_passes(
        "--sandbox=auto",
        "wget -q -O- http://127.0.0.1:8080 | grep served",
        with_service(&WEB_SERVER),
    );
    let broken = json!({"command": {"run": "true"}, "workspace": with_service(&["ls", "/missing"])});
    assert_inconclusive(&laptop.review(CONTAINER, broken.clone()), "/missing: No such file");
    assert_inconclusive(&laptop.review(BUBBLEWRAP, broken), "need Podman or Docker");
    assert_eq!(laptop.shell("podman ps --all --quiet"), "");
}

#[test]
fn the_tests_of_both_sides_reach_the_services() {
    let mut laptop = Laptop::with_podman();
    let test = "echo 1..2; echo ok 1 - other\n\
                if sh page.sh | grep -q served; then echo ok 2 - page; else echo not ok 2 - page; exit 1; fi\n";
    laptop.repo = Repo::new();
    laptop.repo.write("test.sh", test).write("page.sh", "wget -q -O- http://127.0.0.1:8080\n").branch_off("work");
    let tests = json!({"run": "sh test.sh", "report": {"format": "tap"}});
    let reviewer = json!({"tests": tests, "workspace": with_service(&WEB_SERVER)});
    laptop.repo.write("page.sh", "wget -q -O- http://127.0.0.1:8080/index.html\n");
    let result = laptop.review(CONTAINER, reviewer.clone());
    assert!(result["verdict"] == "Pass" && result.to_string().contains("2 of 2 tests passed"), "{result:#}");
    // It would be `already-failing` if the base had no service.
    laptop.repo.write("page.sh", "wget -q -O- http://127.0.0.1:8080/missing.html\n");
    assert_eq!(laptop.review(CONTAINER, reviewer)["findings"][0]["rule"], "test-failed");
}

#[test]
fn running_out_of_memory_is_no_finding() {
    let laptop = Laptop::with_podman();
    let with_limit = |script| json!({"command": {"run": script}, "workspace": {"resources": {"memory": "64Mi"}}});
    let greedy = "dd if=/dev/zero of=/dev/null bs=256M count=1";
    assert_inconclusive(&laptop.review(CONTAINER, with_limit(greedy)), "ran out of memory");
    assert_eq!(laptop.review(CONTAINER, with_limit("exit 137"))["verdict"], "MustFix");
}

#[test]
fn an_interrupted_review_leaves_nothing_behind() {
    let laptop = Laptop::with_podman();
    let has_started = |scratch: &PathBuf| scratch.join("root/src/started").exists();
    for (flag, workspace) in [(BUBBLEWRAP, json!({})), (NONE, json!({})), (CONTAINER, with_service(&WEB_SERVER))] {
        let script = "while :; do : > started; sleep 0.05; done";
        let plain = laptop.command(flag, json!({"command": {"run": script}, "workspace": workspace}));
        // A shell starts its background jobs with the signal ignored, and their descendants inherit that.
        let mut command = laptop.program("env");
        command.arg("--default-signal=INT").arg(plain.get_program()).args(plain.get_args());
        let mut review = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("it starts", || laptop.scratch_folders().iter().any(has_started));
        kill_process_group(Pid::from_child(&review), Signal::INT).unwrap();
        assert_eq!(review.wait().unwrap().code(), None, "the signal ends it");
        wait_until("its folder goes", || laptop.scratch_folders().is_empty());
    }
    assert_eq!(laptop.shell("podman ps --all --quiet"), "");
}
