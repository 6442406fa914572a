//! Submodules, LFS files and tags in a laptop's workspace.

use std::fs;

use reviewrun::review::policy::Reviewer;
use reviewrun::source::Source;
use reviewrun::workspace::{Checkout, Side};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::git_server::GitServer;
use crate::support::gitea::{self, Gitea};
use crate::support::program::{Ran, reviewrun, run};
use crate::support::repo::{Repo, git};

fn policy(workspace: Value, script: &str) -> String {
    json!({"reviewers": [{"name": "tests", "command": {"run": script}, "workspace": workspace}]}).to_string()
}

fn unpack(repo: &Repo, side: Side, workspace: Value) -> TempDir {
    let source = Source::work_tree(repo.path(), Some("main")).unwrap();
    let reviewer = Reviewer { workspace: serde_json::from_value(workspace).unwrap(), ..Reviewer::default() };
    let (checkout, mut archive, folder) = (Checkout::whole(side), Vec::new(), TempDir::new().unwrap());
    let extras = checkout.gather(&source, &reviewer, &source.laptop_supplier()).unwrap();
    checkout.write(&source, &reviewer, &extras, &mut archive).unwrap();
    tar::Archive::new(&archive[..]).unpack(folder.path()).unwrap();
    folder
}

fn read(folder: &TempDir, name: &str) -> Option<String> {
    fs::read_to_string(folder.path().join(name)).ok()
}

/// A repository with two commits, in which the file `version` says `one` and then `two`.
fn library() -> (Repo, GitServer, [String; 2]) {
    let library = Repo::new();
    let commits = ["one", "two"].map(|version| library.write("version", version).commit());
    let server = GitServer::start(&library.path().join(".git"));
    (library, server, commits)
}

#[test]
fn each_side_has_its_own_commit_of_a_submodule_even_if_the_user_never_cloned_it() {
    let (_library, server, [one, two]) = library();
    let repo = Repo::new();
    repo.config("remote.origin.url", &format!("http://{}/shop", server.address));
    repo.pin("vendor/lib", "../repo", &one).branch_off("work").pin("vendor/lib", "../repo", &two).commit();

    for (side, version) in [(Side::Base, "one"), (Side::Head, "two")] {
        let checkout = unpack(&repo, side, json!({}));
        assert_eq!(read(&checkout, "vendor/lib/version").unwrap(), version);
        assert_eq!(git(checkout.path(), &["status", "--porcelain"]), "");
        assert_eq!(git(&checkout.path().join("vendor/lib"), &["remote"]), "");
    }
    for patterns in [json!([]), json!(["!vendor/lib"])] {
        assert_eq!(read(&unpack(&repo, Side::Head, json!({"submodules": patterns})), "vendor/lib/version"), None);
    }

    let asked = server.requests().len();
    let install = json!({"run": "cp vendor/lib/version installed", "inputs": ["vendor/lib/version"]});
    let workspace = json!({"install": install, "setup": "git submodule update --init"});
    repo.write(".reviewrun.yaml", policy(workspace, "grep two installed vendor/lib/version | wc -l | grep 2"));
    repo.review("", 0);
    assert_eq!(server.requests().len(), asked, "what was fetched is kept");
}

#[test]
fn the_users_own_clone_of_a_submodule_needs_no_network() {
    let (library, _server, _) = library();
    let repo = Repo::new();
    repo.git(&["-c", "protocol.file.allow=always", "submodule", "add", library.path().to_str().unwrap(), "lib"]);
    repo.branch_off("work");
    drop(library);
    assert_eq!(read(&unpack(&repo, Side::Head, json!({})), "lib/version").unwrap(), "two");
}

#[test]
fn a_new_url_needs_a_person_and_is_not_fetched() {
    let (_library, known, [one, two]) = library();
    let (_copy, unknown, _) = library();
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", policy(json!({}), "grep two lib/version; test ! -e added/version"));
    repo.pin("lib", &known.url(), &one).branch_off("work");
    repo.pin("lib", &unknown.url(), &two).pin("added", &unknown.url(), &two).commit();

    let review = repo.run("review --format json").json();
    assert_eq!(review["verdict"], "NeedsHuman", "{review}");
    let rules: Vec<_> = review["findings"].as_array().unwrap().iter().map(|finding| &finding["rule"]).collect();
    assert_eq!(rules, ["new-submodule-url"; 2]);
    assert!(unknown.requests().is_empty());
}

#[test]
fn a_nested_submodule_comes_only_from_a_url_that_the_bases_commit_names() {
    let (_inner, inner, [one, two]) = library();
    let (_copy, unknown, _) = library();
    let (outer, server, _) = library();
    let pins = [(&inner, &one), (&inner, &two), (&unknown, &two)];
    let [first, bumped, moved] = pins.map(|(server, commit)| outer.pin("inner", &server.url(), commit).commit());
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", policy(json!({}), "grep two lib/inner/version"));
    repo.pin("lib", &server.url(), &first).branch_off("work").pin("lib", &server.url(), &bumped).commit();
    repo.review("", 0);

    repo.pin("lib", &server.url(), &moved).commit();
    repo.run("review").expect(3, &["lib/inner", "does not name its URL"]);
    assert!(unknown.requests().is_empty());
}

#[test]
fn a_submodule_that_cannot_be_had_is_no_pass() {
    let (_library, server, _) = library();
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", policy(json!({}), "true")).pin("lib", &server.url(), &"1".repeat(40));
    repo.branch_off("work").write("notes.md", "More.\n");
    repo.run("review").expect(3, &["the submodule lib cannot be had", "workspace.submodules"]);
    repo.write(".gitmodules", "[submodule").run("review").expect(3, &["git cannot read .gitmodules"]);
}

#[test]
fn lfs_files_have_their_content_where_the_policy_asks() {
    let gitea = Gitea::start();
    let url = gitea.create_repository("shop");
    let (author, home) = (Repo::new(), TempDir::new().unwrap());
    let script = "grep new data/prices.csv; grep oid logo.psd; git describe --always --dirty | grep -v dirty";
    author.write(".reviewrun.yaml", policy(json!({"lfs": ["data/"]}), script));
    gitea.push_lfs_change(&author, &url);
    assert_eq!(read(&unpack(&author, Side::Base, json!({"lfs": ["data/"]})), "data/prices.csv").unwrap(), "old\n");

    let clone = home.path().join("clone");
    gitea.shell(home.path(), &format!("GIT_LFS_SKIP_SMUDGE=1 git clone --quiet --branch topic {url} clone"));
    let review = || -> Ran { run(reviewrun(&clone, "review --base origin/main").envs(gitea.user_at(home.path()))) };
    review().expect(0, &[]);

    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 4\n", "c".repeat(64));
    fs::write(clone.join("data/prices.csv"), pointer).unwrap();
    review().expect(3, &["the LFS file data/prices.csv cannot be had"]);

    // An edit that is not staged is in no store. The command sees it, and a work tree that is dirty.
    fs::write(clone.join("data/prices.csv"), "new and edited\n").unwrap();
    review().expect(1, &["new and edited"]);
}

fn commits(repo: &Repo, count: usize) {
    for _ in 0..count {
        repo.write("counter", repo.git(&["rev-list", "--all", "--count"])).commit();
    }
}

#[test]
fn git_describe_says_what_it_says_in_the_repository() {
    let annotate = |repo: &Repo, name: &str| _ = repo.git(&["tag", "--annotate", "--message=Release", name]);
    // Commits from the release to the merge base, from there to a tag on the branch, and from there to the head.
    for (on_main, on_branch, after) in
        [(0, None, 1), (0, None, 3), (1, None, 1), (4, None, 3), (2, Some(1), 0), (2, Some(2), 2)]
    {
        let repo = Repo::new();
        repo.write("old", "from before the base").commit();
        let old = repo.id("HEAD:old");
        annotate(&repo, "tool-v0.1");
        annotate(&repo, "v0.9");
        commits(repo.remove("old"), 2);
        annotate(&repo, "v1.0");
        commits(&repo, on_main);
        repo.git(&["tag", "nightly"]);
        repo.git(&["switch", "--quiet", "--create", "work"]);
        if let Some(count) = on_branch {
            commits(&repo, count);
            annotate(&repo, "v1.1-rc1");
        }
        commits(&repo, after);

        for (side, revision) in [(Side::Head, "work"), (Side::Base, "main")] {
            let checkout = unpack(&repo, side, json!({}));
            let git = |args: &[&str]| git(checkout.path(), args);
            for options in [&[][..], &["--tags", "--long"], &["--match=tool-*"], &["--exclude=*-rc*"]] {
                let expected = repo.git(&[&["describe", revision], options].concat());
                assert_eq!(
                    git(&[&["describe", "--dirty"], options].concat()),
                    expected,
                    "{on_main} {on_branch:?} {after}"
                );
            }
            assert_eq!(git(&["fsck", "--strict"]) + &git(&["remote"]), "");
            assert_eq!(git(&["merge-base", "HEAD", &repo.id("main")]), repo.id("main"));
            assert!(!git(&["cat-file", "--batch-check", "--batch-all-objects"]).contains(&old));
        }
    }
}

#[test]
fn the_nearest_tag_counts_after_a_merge_and_older_history_costs_nothing() {
    let objects = |older: usize| {
        let repo = Repo::new();
        let history: String = (0..older).map(|_| "commit refs/heads/main\ncommitter A <> 1 +0000\ndata 0\n").collect();
        repo.git_with_input(&["fast-import", "--quiet"], history);
        repo.branch_off("stable").write("fix", "").commit();
        repo.git(&["tag", "v1.0.1"]);
        commits(repo.switch("main"), 3);
        repo.git(&["tag", "v2.0"]);
        repo.git(&["merge", "--quiet", "--no-edit", "stable"]);
        commits(repo.branch_off("work"), 2);
        let checkout = unpack(&repo, Side::Head, json!({}));
        // Git itself counts too many here, since all these commits have one time.
        let expected = format!("v2.0-{}-g{}", repo.git(&["rev-list", "--count", "v2.0.."]), &repo.id("HEAD")[..7]);
        assert_eq!(git(checkout.path(), &["describe", "--tags"]), expected);
        assert_eq!(git(checkout.path(), &["rev-parse", "HEAD^"]), repo.id("main"));
        git(checkout.path(), &["cat-file", "--batch-check", "--batch-all-objects"]).lines().count()
    };
    assert_eq!(objects(1), objects(3000));
}

#[test]
fn setuptools_scm_finds_the_version() {
    let repo = Repo::new();
    repo.write("pyproject.toml", "[project]\nname = 'cart'\ndynamic = ['version']\n[tool.setuptools_scm]\n");
    repo.write(".reviewrun.yaml", policy(json!({}), "python3 -m setuptools_scm | grep -F 1.2.1.dev5+g")).commit();
    repo.git(&["tag", "v1.2.0"]);
    commits(&repo, 2);
    commits(repo.branch_off("work"), 2);
    run(reviewrun(repo.path(), "review").env("PATH", gitea::path())).expect(0, &[]);
}
