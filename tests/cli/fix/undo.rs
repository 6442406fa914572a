//! `reviewrun fix --undo` takes back the repair and nothing else, and nothing that is overwritten is lost.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::{REPAIR, blocked, fix, with, with_failing_test};
use crate::support::model::{ModelServer, Say};
use crate::support::program::{BLOCKER, Ran, reviewrun, run};
use crate::support::repo::Repo;

/// Every path outside `.git`, with its mode and its bytes or target.
fn disk(repo: &Repo) -> BTreeMap<PathBuf, (u32, String)> {
    let mut walk = ignore::WalkBuilder::new(repo.path());
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    let describe = |path: PathBuf| {
        let content = match fs::read_link(&path) {
            Ok(target) => target.display().to_string(),
            Err(_) => fs::read(&path).unwrap_or_default().escape_ascii().to_string(),
        };
        let mode = path.symlink_metadata().unwrap().mode();
        (path, (mode, content))
    };
    walk.build().map(|entry| describe(entry.unwrap().into_path())).collect()
}

pub fn take_the_way_back(ran: &Ran) {
    let printed = format!("{}{}", ran.out, ran.err);
    let command = printed.lines().find_map(|line| line.strip_prefix("To have back what was overwritten: ")).unwrap();
    run(Command::new("sh").args(["-c", command])).expect(0, &[]);
}

#[test]
fn every_kind_of_edit_is_taken_back_byte_for_byte_and_mode_for_mode() {
    let scripts = [
        "echo x | tee mixed.txt private 'odd\nname' \"$(printf 'caf\\351')\" >/dev/null",
        "chmod 755 private; chmod 700 folder",
        "rm -r private folder empty link",
        "mkdir -p new/deep; echo x >new/deep/a; echo x >empty/a",
        "rm private; mkdir private; echo x >private/a",
        "rm -r folder; echo x >folder",
        "rm -r folder; mkdir ../outside; echo x >../outside/a; ln -s ../outside folder",
        "ln -sf folder link",
        "echo x >.env; echo x >settings/local; echo x >new.log",
        "rm .gitignore",
        "echo folder >>.gitignore; echo x >folder/a",
        "echo x >library/code; echo x >library/new",
        "git add -A; git commit -qm all",
    ];
    for script in scripts {
        let (repo, library) = (blocked(), Repo::new());
        library.write("code", "theirs").commit();
        repo.git(&[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            library.path().to_str().unwrap(),
            "library",
        ]);
        repo.write(".gitattributes", "*.txt text").write(".gitignore", ".env\nsettings/\n*.log\n");
        repo.write("mixed.txt", "a\r\nb\n").write("private", "mine").write("folder/a", "a").write("odd\nname", "a");
        repo.write(".env", "mine")
            .write("settings/local", "mine")
            .write("library/code", "mine")
            .link("link", "private");
        fs::create_dir(repo.path().join("empty")).unwrap();
        fs::set_permissions(repo.path().join("private"), Permissions::from_mode(0o600)).unwrap();
        let before = disk(&repo);

        fix(&repo, &format!("{REPAIR}; {script}")).expect(0, &[]);
        repo.git(&["gc", "--quiet", "--prune=now"]);
        repo.run("fix --undo").expect(0, &[]);
        assert_eq!(disk(&repo), before, "{script}");
        assert_eq!(repo.path().join("../outside/a").exists(), script.contains("outside"));
    }
}

#[test]
fn later_work_stays_and_an_edit_of_a_repaired_file_is_overwritten_only_by_force() {
    let repo = blocked();
    repo.write("notes.txt", "old").write(".gitignore", "*.log\n");
    fix(&repo, &format!("{REPAIR}; mkdir new; echo x | tee new/a >run.log; echo notes.txt >>.gitignore"))
        .expect(0, &[]);
    repo.write("notes.txt", "later").write("new/mine", "later").write("run.log", "later").write("app.js", "later");
    let later = disk(&repo);
    repo.run("fix --undo").expect(2, &["app.js changed again", "--force"]);
    assert_eq!(disk(&repo), later);

    let forced = repo.run("fix --undo --force").expect(0, &[]);
    assert_eq!(["app.js", "notes.txt", "new/mine"].map(|name| repo.read(name)), [BLOCKER, "later", "later"]);
    take_the_way_back(&forced);
    assert_eq!(disk(&repo), later);
    repo.run("fix --undo --max-rounds 2").expect(2, &["cannot be used with"]);
}

#[test]
fn ignored_files_that_are_not_taken_back_are_named_and_never_removed() {
    let repo = blocked();
    repo.write(".gitignore", "build/\n*.log\n").write("build/large", vec![0; 9 << 20]);
    fix(&repo, &format!("{REPAIR}; echo x | tee build/new >run.log; echo '*.log' >.gitignore")).expect(0, &[]);
    repo.write("run.log", "later").run("fix --undo").expect(0, &["Not taken back", "run.log, build"]);
    assert!(repo.path().join("build/large").exists());
    assert_eq!(repo.read("run.log"), "later");
}

#[test]
fn a_repair_follows_its_branch_and_no_other_of_that_name() {
    let repo = blocked();
    repo.commit();
    fix(&repo, REPAIR).expect(0, &[]);
    repo.commit();
    repo.switch("main").write("theirs.txt", "theirs").commit();
    repo.git(&["rebase", "--quiet", "main", "work"]);
    repo.git(&["branch", "--move", "renamed"]);
    repo.git(&["switch", "--quiet", "--create", "work"]);
    repo.run("fix --undo").expect(2, &["no repair to undo"]);
    repo.switch("renamed").run("fix --undo").expect(0, &["Commits made since then stay"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "M app.js");
}

#[test]
fn what_a_guard_overwrites_can_be_had_back() {
    let repo = with_failing_test();
    take_the_way_back(&fix(&repo, "echo true >tests/total.sh").expect(1, &["put back"]));
    assert_eq!(repo.read("tests/total.sh"), "true\n");

    let repo = blocked();
    let id = repo.review("", 1)["findings"][0]["id"].take();
    let waive = format!("{} waive {id} --reason fine", env!("CARGO_BIN_EXE_reviewrun"));
    take_the_way_back(&fix(&repo, &waive).expect(1, &["Only a person may waive"]));
    repo.review("", 0);
}

#[test]
fn what_the_user_edits_while_the_agent_works_is_no_part_of_the_repair() {
    let repo = with_failing_test();
    let test = repo.path().join("tests/other.sh");
    let server = ModelServer::start(move |request| {
        if !request.tool_results().is_empty() {
            return Say::json(json!({"summary": "It starts at zero."}));
        }
        fs::write(&test, "true # mine\n").unwrap();
        Say::Tool("edit", json!({"path": "total.sh", "old": "sum=\n", "new": "sum=0\n"}))
    });
    repo.run_with(&server, "fix").expect(0, &[]);
    repo.run("fix --undo").expect(0, &[]);
    assert_eq!(repo.read("tests/other.sh"), "true # mine\n");
}

#[test]
fn a_write_that_fails_changes_no_file() {
    let repo = blocked();
    repo.write("large.txt", "line\n".repeat(100_000));
    fix(&repo, &format!("{REPAIR}; echo x >large.txt")).expect(0, &[]);
    let repaired = disk(&repo);
    let script = format!("trap '' XFSZ; ulimit -f 200; exec {} fix --undo", env!("CARGO_BIN_EXE_reviewrun"));
    run(Command::new("sh").args(["-c", &script]).current_dir(repo.path())).expect(2, &["cannot write large.txt"]);
    assert_eq!(disk(&repo), repaired);
    repo.run("fix --undo").expect(0, &[]);
}

#[test]
fn the_repairer_dies_with_fix_and_its_edits_can_be_undone() {
    let daemon = "setsid sh -c 'echo $$ >../daemon; exec sleep 600' & until [ -s ../daemon ]; do sleep 0.1; done";
    for victim in ["$(cut -d' ' -f4 /proc/$PPID/stat)", "0"] {
        let repo = blocked();
        let script = format!("{REPAIR}; {daemon}; sleep 0.5; kill -KILL {victim}; sleep 600");
        // The output ends only once all that could write to it is gone.
        let killed = reviewrun(repo.path(), &with(&script)).process_group(0).output().unwrap();
        assert_eq!(killed.status.code(), None);
        assert!(fs::metadata(format!("/proc/{}", repo.read("../daemon").trim())).is_err());
        repo.write("later.txt", "mine").run("fix --undo").expect(0, &[]);
        assert_eq!([repo.read("app.js"), repo.read("later.txt")], [BLOCKER, "mine"]);
    }
}

#[test]
fn a_repair_that_was_never_recorded_is_undone_only_by_force() {
    let repo = blocked();
    let script = format!("{REPAIR}; cp -a .git/reviewrun-undo ../at-the-power-cut");
    fix(&repo, &script).expect(0, &[]);
    fs::remove_dir_all(repo.path().join(".git/reviewrun-undo")).unwrap();
    fs::rename(repo.path().join("../at-the-power-cut"), repo.path().join(".git/reviewrun-undo")).unwrap();
    repo.run("fix --undo").expect(2, &["never finished"]);
    repo.run("fix --undo --force").expect(0, &[]);
    assert_eq!(repo.read("app.js"), BLOCKER);
}

#[test]
fn no_ref_leads_to_a_checkpoint_and_those_of_0_2_0_are_kept() {
    for command in ["review", "status", "fix --undo", &with(REPAIR)] {
        let repo = blocked();
        repo.write("notes.txt", "private").git(&["add", "--all"]);
        let old = repo.git(&["commit-tree", "-p", "HEAD", "-m", "checkpoint", &repo.git(&["write-tree"])]);
        let name = format!("refs/reviewrun/undo/{}/0000000001", reviewrun::review::digest::digest("work", 16));
        repo.git(&["update-ref", &name, &old]);
        repo.git(&["reset", "--quiet"]);

        repo.remove("notes.txt").run(command);
        assert_eq!(repo.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main\nrefs/heads/work");
        repo.git(&["gc", "--quiet", "--prune=now"]);
        repo.git(&["fsck", "--no-dangling"]);
        assert_eq!(repo.git(&["show", &format!("{old}:notes.txt")]), "private");
        repo.run("fix --undo");
        repo.run("fix --undo").expect(2, &[&format!("git restore --overlay --source={old} :/")]);
    }
}
