//! The `command` reviewer, over the shim's socket as in a pod, with real linters.

use std::io::Write;
use std::net::TcpStream;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process::{Child, Command};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use reviewrun::model::Direct;
use reviewrun::review::change::{Change, ChangedFile, Commits, Content, Text};
use reviewrun::review::finding::FindingScope;
use reviewrun::review::outcome::{Cause, Completion, Outcome};
use reviewrun::review::policy::Reviewer;
use reviewrun::reviewers::{ReviewerServices, Task, review};
use reviewrun::source::Source;
use reviewrun::workspace::{
    Checkout, DialError, Ending, SOURCE, Sandbox, Script, Side, Transcript, Workspace, prepare,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::http::keep_alive_server;
use crate::support::tools;

const SHIM: &str = env!("CARGO_BIN_EXE_reviewrun-shim");

/// A path, its text, and the stretch of lines that the change adds, if it touches the file.
type File = (&'static str, &'static str, Option<(u32, u32)>);

const FILES: [File; 5] = [
    ("a.js", "old\nnew\n", Some((2, 2))),
    ("my dir/app.js", "new\n", Some((1, 1))),
    ("old.js", "old\n", None),
    ("web/a.js", "old\n", None),
    ("web/src/b.js", "old\nnew\n", Some((2, 2))),
];

/// Does for the shim what a runner does, with a folder for its volume.
struct Pod {
    files: Vec<File>,
    root: TempDir,
    /// Asking for it may install the tools, which must not count against a deadline.
    path: String,
    shim: Mutex<Option<Child>>,
}

impl Pod {
    fn new(files: &[File]) -> Self {
        Self { files: files.to_vec(), root: TempDir::new().unwrap(), path: tools::path(), shim: Mutex::default() }
    }

    fn await_shim(&self) {
        self.shim.lock().unwrap().take().unwrap().wait().unwrap();
    }
}

impl Sandbox for Pod {
    fn start(&self, _: &Reviewer, deadline: Instant) -> Result<Workspace, Cause> {
        let name = self.root.path().to_str().unwrap();
        let mut shim = Command::new(SHIM);
        shim.args(["--connect", name, "--root", name]).env_clear().env("PATH", &self.path);
        *self.shim.lock().unwrap() = Some(shim.env("FROM_IMAGE", "yes").spawn().unwrap());
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        Workspace::attach(listener.accept().unwrap().0, deadline)
    }

    fn checkout(&self, _: &Reviewer, _: Checkout, out: &mut dyn Write) -> Result<(), Cause> {
        let mut tar = tar::Builder::new(out);
        for (path, text, _) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            tar.append_data(&mut header, path, text.as_bytes()).unwrap();
        }
        Ok(())
    }

    /// Every name is this machine.
    fn dial(&self, host: &str, port: u16) -> Result<TcpStream, DialError> {
        if host == "barred.example" {
            return Err(DialError::Refused("the installer does not allow it".into()));
        }
        TcpStream::connect(("127.0.0.1", port)).map_err(|error| DialError::Unreachable(error.to_string()))
    }
}

fn review_of(files: &[File], mut reviewer: Value) -> Outcome {
    reviewer["name"] = json!("check");
    let changed = files.iter().filter_map(|&(path, text, added)| {
        let content = Content::Text(Text { text: text.into(), added: vec![added?], removed: vec![] });
        Some(ChangedFile { path: path.into(), old_path: None, content })
    });
    let task = Task {
        reviewer: serde_json::from_value(reviewer).unwrap(),
        commits: Commits { base: "tip".into(), merge_base: "fork".into(), head: "head".into() },
        change: Change { files: changed.collect() },
        patch: "the patch\n".into(),
        ..Task::default()
    };
    let pod = Pod::new(files);
    let nothing = TempDir::new().unwrap();
    let repository = &Source::of_no_files(nothing.path());
    let outcome = review(&task, ReviewerServices { sandbox: &pod, models: &Direct, repository, keeper: None });
    pod.await_shim();
    let json = serde_json::to_string(&outcome).unwrap();
    assert!(!json.contains(&format!("{}/src", pod.root.path().display())), "{json}");
    outcome
}

fn run(script: &str) -> Outcome {
    review_of(&FILES, json!({"command": {"run": script}}))
}

/// These changes have no base to compare with.
fn with_report(files: &[File], script: &str, mut report: Value) -> Outcome {
    report.as_object_mut().unwrap().entry("filter").or_insert(json!("added"));
    review_of(files, json!({"command": {"run": script, "report": report}}))
}

/// Prints a report of ours with a critical finding at each place.
fn reporting(places: &[(&str, u32)]) -> String {
    let finding = |&(file, line)| json!({"severity": "critical", "file": file, "line": line, "message": "m"});
    format!("cat <<END\n{}\nEND\n", json!({"findings": places.iter().map(finding).collect::<Vec<_>>()}))
}

fn places(outcome: &Outcome) -> Vec<String> {
    assert!(outcome.is_complete(), "{outcome:#?}");
    outcome.findings.iter().map(|finding| finding.location().unwrap_or("nowhere".into())).collect()
}

fn assert_clean(outcome: &Outcome) {
    assert!(outcome.is_complete() && outcome.findings.is_empty(), "{outcome:#?}");
}

#[track_caller]
fn assert_failed(outcome: &Outcome, reason: &str, words: &str) {
    let cause = outcome.cause.as_ref().unwrap_or_else(|| panic!("{outcome:#?}"));
    assert_eq!((outcome.completion, cause.reason.as_str()), (Completion::Failed, reason), "{outcome:#?}");
    assert!(cause.message.contains(words) && outcome.findings.is_empty(), "{outcome:#?}");
}

#[test]
fn an_exit_code_is_one_finding_that_is_known_by_its_failure() {
    assert_clean(&run("test -f 'my dir/app.js'\r\ntrue\r\n"));
    let first = run("seq 100000\nprintf '\\033[31m%s\\033[0m\\n' \"$PWD/a.js broke\" >&2\nfalse\necho unreached");
    let [finding] = &first.findings[..] else { panic!("{first:#?}") };
    assert!(finding.proof.as_ref().unwrap().ends_with("\n100000\na.js broke"), "{finding:#?}");
    assert!(first.output.unwrap().ends_with("100000\na.js broke\n"));
    let second = &run("exit 7").findings[0];
    assert_eq!(second.message, "`exit 7` exited with code 7");
    assert_ne!(second.fingerprint, finding.fingerprint);
    assert_eq!(second.fingerprint, run("exit 7").findings[0].fingerprint);
}

#[test]
fn the_command_is_told_about_the_change() {
    let script = r#"cat "$REVIEWRUN_DIFF" "$REVIEWRUN_FILES" "$REVIEWRUN_OPEN_FINDINGS"; echo
        xargs -0 ls <"$REVIEWRUN_FILES0" >/dev/null; touch "$HOME/x"
        echo "$REVIEWRUN_BASE $REVIEWRUN_HEAD $CI $FROM_IMAGE $MODE""#;
    let workspace = json!({"dir": "./web/", "env": {"MODE": "test"}});
    let outcome = review_of(&FILES, json!({"command": {"run": script}, "workspace": workspace}));
    let expected = "the patch\n../a.js\n../my dir/app.js\nsrc/b.js\n{\"findings\":[]}\nfork head true yes test\n";
    assert_eq!(outcome.output.unwrap(), expected);
}

#[test]
fn a_command_that_cannot_finish_is_no_finding() {
    let slow = review_of(&FILES, json!({"command": {"run": "echo started; sleep 600"}, "timeout": "3s"}));
    assert_failed(&slow, "TimedOut", "`timeout`");
    assert_eq!(slow.output.unwrap(), "started\n");
    assert_failed(&run("kill $PPID"), "WorkloadLost", "ended early");
    let astray = review_of(&FILES, json!({"command": {"run": "true"}, "workspace": {"dir": "a.js"}}));
    assert_failed(&astray, "NoSuchFolder", "a.js");
}

#[test]
fn a_daemon_neither_holds_the_review_nor_outlives_it() {
    let outcome = run("setsid sleep 600 & echo $!");
    assert_clean(&outcome);
    assert!(!std::fs::exists(format!("/proc/{}", outcome.output.unwrap().trim())).unwrap());
}

#[test]
fn a_workspace_outlasts_a_stopped_script_and_can_be_restored() {
    let (pod, deadline) = (Pod::new(&FILES), Instant::now() + Duration::from_secs(60));
    let mut workspace = prepare(&pod, &Reviewer::default(), Side::Head, deadline, &mut Transcript::default()).unwrap();
    let spoil = "echo spoiled > a.js; chmod 0 web; setsid sleep 600 & echo $! > ~/daemon";
    assert_eq!(workspace.run(Script { text: spoil, ..Script::default() }).unwrap().ending, Ending::Exited(0));
    let flood = Script { text: "yes", time_limit: Some(Duration::from_millis(100)), ..Script::default() };
    assert_eq!(workspace.run(flood).unwrap().ending, Ending::TimedOut);

    workspace.kill_others().unwrap();
    workspace.remove_all(SOURCE).unwrap();
    workspace.unpack(SOURCE, |out| pod.checkout(&Reviewer::default(), Checkout::whole(Side::Head), out)).unwrap();
    let check = Script { text: "test ! -e /proc/$(cat ~/daemon); cat a.js web/a.js", ..Script::default() };
    assert_eq!(workspace.run(check).unwrap().output, "old\nnew\nold\n");
    drop(workspace);
    pod.await_shim();
}

#[test]
fn a_shim_that_breaks_the_protocol_or_falls_silent_is_given_up() {
    let cases: [(&[u8], _); 3] =
        [(b"\0\xff\xff\xff\xff", "WorkloadLost"), (b"\0\0\0\0\x01?", "WorkloadLost"), (b"\0\0", "TimedOut")];
    for (bytes, reason) in cases {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        theirs.write_all(bytes).unwrap();
        let cause = Workspace::attach(ours, Instant::now() + Duration::from_millis(1)).err().unwrap();
        assert_eq!(cause.reason.as_str(), reason);
    }
}

#[test]
fn the_filter_decides_which_findings_are_the_change_s() {
    let script = reporting(&[("a.js", 1), ("a.js", 2), ("a.js", 0), ("old.js", 1), ("", 0)]) + "exit 1";
    let found = |filter| places(&with_report(&FILES, &script, json!({"format": "findings", "filter": filter})));
    assert_eq!(found("added"), ["nowhere", "a.js", "a.js:2"]);
    assert_eq!(found("files"), ["nowhere", "a.js", "a.js:1", "a.js:2"]);
    assert_eq!(found("all"), ["nowhere", "a.js", "a.js:1", "a.js:2", "old.js:1"]);
}

#[test]
fn a_path_lands_on_its_file_however_it_is_written() {
    let cases = [
        ("src/b.js", Some("web/src/b.js:2")),
        ("./src/../src/b.js", Some("web/src/b.js:2")),
        ("$PWD/src/b.js", Some("web/src/b.js:2")),
        ("file://$PWD/src/b.js", Some("web/src/b.js:2")),
        ("web/src/b.js", Some("web/src/b.js:2")),
        ("b.js", Some("web/src/b.js:2")),
        ("../a.js", Some("a.js:2")),
        ("a.js", None),
        ("acme/shop/web/src/b.js", Some("web/src/b.js:2")),
        ("acme/shop/web/a.js", None),
        ("../my%20dir/app.js", Some("my dir/app.js")),
        ("/elsewhere/a.js", Some("nowhere")),
        ("../../a.js", Some("nowhere")),
    ];
    for (path, expected) in cases {
        let command = json!({"run": reporting(&[(path, 2)]), "report": {"format": "findings", "filter": "added"}});
        let outcome = review_of(&FILES, json!({"command": command, "workspace": {"dir": "web"}}));
        assert_eq!(places(&outcome), Vec::from_iter(expected), "{path}");
    }
}

#[test]
fn a_quote_comes_from_the_change_and_not_from_the_workspace() {
    let script = format!("echo forged > a.js\n{}", reporting(&[("a.js", 2)]));
    let outcome = with_report(&FILES, &script, json!({"format": "findings"}));
    assert_eq!(outcome.findings[0].quote.as_deref(), Some("new"));
}

#[test]
fn a_quote_hides_a_secret_that_is_named_on_another_line() {
    let files = [("a.js", "const password =\n  'q7Zr2mXv9LpT';\n", Some((1, 2)))];
    let outcome = with_report(&files, &reporting(&[("a.js", 2)]), json!({"format": "findings"}));
    assert_eq!(outcome.findings[0].quote.as_deref(), Some("  '********';"));
}

#[test]
fn a_message_loses_its_colors() {
    let script = r#"printf %s '{"message": "\u001b[31mred\u001b[0m"}'"#;
    assert_eq!(with_report(&FILES, script, json!({"format": "rdjsonl"})).findings[0].message, "red");
}

#[test]
fn a_failure_needs_a_finding_to_explain_it() {
    let ending = |places, code| with_report(&FILES, &(reporting(places) + code), json!({"format": "findings"}));
    assert_clean(&ending(&[], "exit 0"));
    assert_failed(&ending(&[], "exit 1"), "UnexplainedFailure", "code 1");
    let old = ending(&[("old.js", 1)], "exit 1");
    assert_clean(&old);
    assert_eq!(old.notes, ["left out 1 finding on code that the change does not touch"]);
    assert_failed(&ending(&[("old.js", 1)], "kill -9 $$"), "UnexplainedFailure", "code 137");
    let crashed = ending(&[("a.js", 2)], "no-such-program");
    assert_eq!((crashed.completion, crashed.findings.len()), (Completion::Partial, 1));
    assert_failed(&with_report(&FILES, "true", json!({"format": "sarif"})), "ReportUnreadable", "is empty");
}

#[test]
fn only_a_regular_file_that_the_command_wrote_is_a_report() {
    const CLEAN: &str = r#"{"findings": []}"#;
    let files = [("clean.json", CLEAN, None), ("out.json", CLEAN, Some((1, 1)))];
    let after = |script| with_report(&files, script, json!({"format": "findings", "path": "out.json"}));
    assert_clean(&after("cp clean.json out.json"));
    assert_failed(&after("true"), "ReportUnreadable", "was not written");
    assert_failed(&after("ln -s clean.json out.json"), "WorkspaceFailed", "not a regular file");
    assert_failed(&after("mkfifo out.json"), "WorkspaceFailed", "not a regular file");
    assert_failed(&after("truncate -s 1G out.json"), "ReportUnreadable", "larger than 32 MiB");
}

#[test]
fn ruff_reviews_the_added_lines() {
    let files = [("my dir/app.py", "import os\nimport sys\n", Some((2, 2))), ("old.py", "import re\n", None)];
    let found = ["sarif", "rdjson"].map(|format| {
        let outcome = with_report(&files, &format!("ruff check --output-format {format}"), json!({"format": format}));
        let unused: Vec<_> = outcome.findings.iter().filter(|finding| finding.rule == "F401").collect();
        assert!(outcome.is_complete() && unused.len() == 1, "{outcome:#?}");
        (unused[0].location().unwrap(), unused[0].quote.clone().unwrap(), unused[0].fingerprint.clone())
    });
    assert_eq!((found[0].0.as_str(), found[0].1.as_str()), ("my dir/app.py:2", "import sys"));
    assert_eq!(found[0], found[1]);
    let misused = with_report(&files, "ruff check --select NOPE --output-format sarif", json!({"format": "sarif"}));
    assert_failed(&misused, "ReportUnreadable", "exit code 2");
    assert!(misused.output.unwrap().contains("NOPE"));
}

#[test]
fn eslint_reviews_through_npm_and_its_suppressions_are_kept() {
    let files = [
        ("a.js", "old();\nfresh();\nmeant(); // eslint-disable-line no-undef -- a global\n", Some((2, 3))),
        ("eslint.config.mjs", "export default [{rules: {'no-undef': 'error'}}];", None),
        ("package.json", r#"{"name": "shop", "version": "1.0.0", "scripts": {"lint": "eslint"}}"#, None),
    ];
    let lint = |package, format| {
        let script = format!("npm run lint -- -f {}/node_modules/{package}", tools::folder().display());
        with_report(&files, &script, json!({"format": format}))
    };
    assert_eq!(places(&lint("eslint-formatter-checkstyle/index.js", "checkstyle")), ["a.js:2"]);
    let outcome = lint("@microsoft/eslint-formatter-sarif/sarif.js", "sarif");
    assert_eq!(places(&outcome), ["a.js:2", "a.js:3"]);
    let ignores = outcome.findings.into_iter().map(|finding| finding.ignored.map(|it| (it.reason, it.added_by_change)));
    assert_eq!(ignores.collect::<Vec<_>>(), [None, Some(("a global".to_owned(), true))]);
}

#[test]
fn a_suppression_is_the_change_s_own_unless_its_comment_is_seen_to_be_old() {
    let cases = [
        ("old\nnew // eslint-disable-line\n", Some((2, 2)), "inSource", true),
        ("/* eslint-disable */\nold\n", Some((1, 1)), "inSource", true),
        ("/* eslint-disable a */\nnew # nosemgrep\n", Some((2, 2)), "inSource", true),
        ("old\nnew // hush\n", Some((2, 2)), "inSource", true),
        ("/* eslint-disable */\nnew\n", Some((2, 2)), "inSource", false),
        ("old\nold // hush\n", None, "inSource", false),
        ("old\nnew\n", Some((2, 2)), "external", false),
    ];
    for (text, added, kind, expected) in cases {
        let place = json!({"physicalLocation": {"artifactLocation": {"uri": "a.js"}, "region": {"startLine": 2}}});
        let result = json!({"message": {"text": "m"}, "locations": [place], "suppressions": [{"kind": kind}]});
        let script = format!("echo '{}'", json!({"runs": [{"results": [result]}]}));
        let outcome = with_report(&[("a.js", text, added)], &script, json!({"format": "sarif", "filter": "all"}));
        assert_eq!(outcome.findings[0].ignored.as_ref().unwrap().added_by_change, expected, "{text}");
    }
}

#[test]
fn a_test_that_pytest_fails_counts_wherever_it_is() {
    let files = [
        ("cart.py", "def total(): return 2\n", Some((1, 1))),
        ("test_cart.py", "from cart import *\ndef test_total(): assert total() == 1\ndef test_ok(): pass\n", None),
    ];
    let pytest = |options| {
        with_report(
            &files,
            &format!("pytest --junitxml out.xml {options}"),
            json!({"format": "junit", "path": "out.xml"}),
        )
    };
    let outcome = pytest("");
    let [finding] = &outcome.findings[..] else { panic!("{outcome:#?}") };
    assert_eq!(finding.message, "test_cart: test_total failed: assert 2 == 1");
    assert!(outcome.is_complete() && finding.scope == FindingScope::Change);
    assert!(finding.proof.as_ref().unwrap().contains("test_cart.py:2: AssertionError"));
    assert_eq!(pytest("-k total").findings, outcome.findings);
    assert_clean(&pytest("-k ok"));
    assert_failed(&pytest("-k nothing || true"), "ToolFailed", "no test ran");
}

#[test]
fn setup_reaches_its_hosts_and_then_nothing_of_it_is_left() {
    let (one, two) = (keep_alive_server("one"), keep_alive_server("two"));
    let setup = format!(
        "curl -sS http://one.example:{one}/a http://two.pkg.example:{two}/b > got
        curl -sS --proxytunnel http://ONE.example:{one}/c >> got
        echo $https_proxy > proxy; setsid sleep 600 & echo $! > daemon"
    );
    let script = format!(
        "cat got; test -z \"$https_proxy\"; test ! -e /proc/$(cat daemon)
        curl -s --proxy $(cat proxy) http://one.example:{one}/ || echo refused $?"
    );
    let hosts = [format!("one.example:{one}"), format!("*.pkg.example:{two}")];
    let outcome =
        review_of(&FILES, json!({"command": {"run": script}, "workspace": {"setup": setup, "setupHosts": hosts}}));
    assert_eq!(outcome.output.unwrap(), "one GET /a HTTP/1.1\ntwo GET /b HTTP/1.1\none GET /c HTTP/1.1\nrefused 7\n");
}

#[test]
fn a_refused_host_is_named() {
    let after = |setup| {
        let workspace = json!({"setup": setup, "setupHosts": ["barred.example"]});
        review_of(&FILES, json!({"command": {"run": "true"}, "workspace": workspace}))
    };
    let failed = after("curl -fsS https://other.example/");
    assert_failed(&failed, "SetupFailed", "refused other.example:443 (add it to `workspace.setupHosts`)");
    assert!(failed.output.unwrap().contains("403"));
    let passed = after("curl -s http://barred.example/");
    assert_clean(&passed);
    assert_eq!(passed.notes, ["setup was refused barred.example:80 (the installer does not allow it)"]);
}

#[test]
fn the_command_waits_for_its_services() {
    let with_service = |port: u16, timeout: &str| {
        let workspace = json!({"services": [{"name": "db", "image": "db", "port": port}]});
        review_of(&FILES, json!({"command": {"run": "true"}, "workspace": workspace, "timeout": timeout}))
    };
    assert_clean(&with_service(keep_alive_server("db"), "60s"));
    let deaf = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    deaf.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    assert_failed(
        &with_service(deaf.local_addr().unwrap().as_socket().unwrap().port(), "3s"),
        "ServiceNotReady",
        "service db",
    );
}

#[test]
fn a_saved_workspace_goes_back_to_either_side_whatever_was_done_to_it() {
    use reviewrun::review::change::base::{Base, BaseFile, FileKind};
    let (pod, deadline) = (Pod::new(&FILES), Instant::now() + Duration::from_secs(60));
    let mut workspace = prepare(&pod, &Reviewer::default(), Side::Head, deadline, &mut Transcript::default()).unwrap();
    let say = |workspace: &mut Workspace, text| workspace.run(Script { text, ..Script::default() }).unwrap().output;
    say(&mut workspace, "echo tool >~/tool; mkdir deps; echo dep >deps/dep; ln -s deps link");
    workspace.save().unwrap();
    let file = |path: &str| BaseFile { path: path.into(), kind: FileKind::Plain, bytes: b"base\n".to_vec() };
    let base =
        Base { added: vec!["my dir/app.js".into()], files: vec![file("a.js"), file("gone/c.js")], ..Base::default() };
    let spoil = "echo fake >~/tool; echo bad >deps/dep; rm -r web; ln -s deps web; touch extra; (sleep 600 &)";
    let look = "echo $(cat a.js web/a.js link/dep ~/tool) $(ls -d extra gone my*/* 2>/dev/null)";
    say(&mut workspace, spoil);
    workspace.restore_side(Some(&base), &[]).unwrap();
    assert_eq!(say(&mut workspace, look), "base old dep tool gone\n");
    say(&mut workspace, spoil);
    workspace.restore_head().unwrap();
    assert_eq!(say(&mut workspace, look), "old new old dep tool my dir/app.js\n");
    drop(workspace);
    pod.await_shim();
}
