//! A checkout, in the states that people leave it in.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use reviewrun::review::change::Content;
use reviewrun::source::Source;

use super::{added, assert_fails, by_commits, contents, numbered, paths, work_tree};
use crate::support::repo::{Repo, git, git_command};

/// The change must read the same before and after `git add --all && git commit`.
#[track_caller]
fn assert_reads_as_its_commit(repo: &Repo, expected: &[&str]) {
    let source = work_tree(repo.path());
    assert_eq!(added(&source), expected);
    repo.commit();
    let committed = by_commits(repo).unwrap();
    assert_eq!(source.manifest().files, committed.manifest().files);
    assert_eq!(source.manifest().trees, committed.manifest().trees);
}

fn all_bytes(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(Result::unwrap);
    files.map(|file| (file.path().display().to_string(), fs::read(file.path()).unwrap_or_default())).collect()
}

#[test]
fn committed_staged_unstaged_and_new_files_count_and_nothing_is_written() {
    let repo = Repo::new();
    repo.write(".gitignore", "*.log\n")
        .write("edited.js", "one\n")
        .write("gone.js", "gone\n")
        .write("same.js", "same\n");
    repo.write("moved.js", numbered(9)).write("file", "f\n").write("dir/x", "d\n").write("reverted.js", "r\n");
    repo.branch_off("change").write("committed.js", "c\n").write("reverted.js", "changed\n").commit();
    repo.write("staged.js", "s\n").write("promised.js", "p\n").git(&["add", "staged.js"]);
    repo.git(&["add", "--intent-to-add", "promised.js"]);
    repo.write("edited.js", "one\ntwo\n").remove("gone.js").write("same.js", "same\n").write("reverted.js", "r\n");
    repo.remove("moved.js").write("new/ \"moved\"\n.js", numbered(10)).write("debug.log", "ignored\n");
    repo.write(".git/info/exclude", "mine\n").write("mine", "ignored\n").remove("file").write("file/y", "y\n");
    fs::remove_dir_all(repo.path().join("dir")).unwrap();
    repo.link("dir", "file");

    let before = all_bytes(repo.path());
    let source = work_tree(&repo.path().join("new"));
    source.write_checkout(std::io::sink()).unwrap();
    assert_eq!(all_bytes(repo.path()), before);
    assert!(source.manifest().head.starts_with(&format!("{}+", repo.id("HEAD"))));
    assert_eq!((source.base_name(), source.branch().as_deref(), source.root()), ("main", Some("change"), repo.path()));
    let lines = ["committed.js:1", "edited.js:2", "file/y:1", "new/ \"moved\"\n.js:10", "promised.js:1", "staged.js:1"];
    assert_reads_as_its_commit(&repo, &lines);
    assert_eq!(work_tree(repo.path()).manifest().head, repo.id("HEAD"));
}

#[test]
fn line_ending_conversion_and_file_modes_follow_the_checkout() {
    let repo = Repo::new();
    repo.write("lf.js", "one\n").write("crlf.js", "one\r\n").write("touched.js", "one\n").branch_off("change");
    repo.git(&["update-index", "--chmod=+x", "lf.js"]);
    repo.config("core.autocrlf", "true").config("core.fileMode", "false").write("touched.js", "one\r\n");
    repo.write("lf.js", "one\r\ntwo\r\n").write("crlf.js", "one\r\ntwo\r\n");
    assert_reads_as_its_commit(&repo, &["crlf.js:2", "lf.js:2"]);
    repo.config("core.autocrlf", "false").write(".gitattributes", "*.ts eol=crlf\n").write("new.ts", "one\r\n");
    repo.write("touched.js", "one\n");
    assert_reads_as_its_commit(&repo, &[".gitattributes:1", "crlf.js:2", "lf.js:2", "new.ts:1"]);
}

#[test]
fn marks_in_the_index_hide_no_edit() {
    for mark in ["--assume-unchanged", "--skip-worktree", "--split-index"] {
        let repo = Repo::new();
        repo.write("a.js", "one\n").write("b.js", "one\n").branch_off("change").git(&[
            "update-index",
            mark,
            "a.js",
            "b.js",
        ]);
        let source = work_tree(repo.write("a.js", "one\ntwo\n").path());
        assert_eq!((paths(&source), added(&source)), (vec!["a.js"], vec!["a.js:2".to_owned()]), "{mark}");
    }
}

#[test]
fn files_outside_a_sparse_checkout_are_not_deleted() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let repo = Repo::new();
        repo.write("in/a.js", "one\n").write("out/b.js", "b\n").branch_off("change").write("out/c.js", "c\n").commit();
        repo.git(&["sparse-checkout", "set", "--cone", index, "in"]);
        assert_eq!(paths(&work_tree(repo.write("in/a.js", "one\ntwo\n").path())), ["in/a.js", "out/c.js"], "{index}");
    }
}

#[test]
fn a_merge_in_progress_adds_nothing_of_the_base() {
    let repo = Repo::new();
    repo.write("a.js", "start\n").branch_off("change").write("a.js", "ours\n").commit();
    repo.switch("main").write("a.js", "theirs\n").write("b.js", "theirs\n").commit();
    let merge = git_command(repo.switch("change").path()).args(["merge", "main"]).output();
    assert!(!merge.unwrap().status.success());
    assert_eq!(added(&work_tree(repo.path())), ["a.js:1", "a.js:2", "a.js:3", "a.js:5"]);
    assert_reads_as_its_commit(repo.write("a.js", "theirs\nours\n"), &["a.js:2"]);
}

#[test]
fn before_the_first_commit_everything_is_new() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let repo = Repo::made_by(&["init", "--initial-branch=main", format]);
        assert!(work_tree(repo.path()).manifest().files.is_empty());
        repo.write("a.js", "a\n").write("b.js", "b\n").git(&["add", "a.js"]);
        for base in [None, Some("main")] {
            let source = Source::work_tree(repo.path(), base).unwrap();
            assert_eq!(added(&source), ["a.js:1", "b.js:1"]);
            assert!(!source.manifest().already_merged && source.base_files(&["*".into()]).unwrap().is_empty());
        }
        assert_reads_as_its_commit(repo.branch_off("change").write("a.js", "a\nb\n"), &["a.js:2"]);
    }
}

#[test]
fn linked_work_trees_and_submodules_are_checkouts_of_their_own() {
    let (library, repo) = (Repo::new(), Repo::new());
    library.write("lib.js", "one\n").commit();
    repo.git(&["-c", "protocol.file.allow=always", "submodule", "add", library.path().to_str().unwrap(), "lib"]);
    repo.config("submodule.lib.ignore", "all").git(&["commit", "--message=Add lib"]);
    repo.write("lib/lib.js", "one\ntwo\n");
    assert_eq!(added(&work_tree(&repo.path().join("lib"))), ["lib.js:2"]);
    assert!(work_tree(repo.path()).manifest().already_merged);

    git(&repo.path().join("lib"), &["commit", "--all", "--message=Move on"]);
    repo.git(&["worktree", "add", "-b", "side", "linked"]);
    let linked = work_tree(&repo.write("linked/side.js", "side\n").path().join("linked"));
    assert_eq!((paths(&linked), linked.git_dir()), (vec!["side.js"], Some(&*repo.path().join(".git"))));
    assert_eq!(contents(&work_tree(repo.path())), [Content::Submodule, Content::Submodule]);
}

#[test]
fn the_base_is_the_remotes_default_branch_unless_the_local_one_is_ahead() {
    let origin = Repo::made_by(&["init", "--initial-branch=stable"]);
    origin.commit();
    origin.git(&["branch", "main"]);
    let repo = origin.cloned(&[]);
    let change = |repo: &Repo| {
        let source = work_tree(repo.path());
        format!("{}: {}", source.base_name(), paths(&source).join(" "))
    };
    origin.write("theirs.js", "").commit();
    repo.git(&["fetch"]);
    repo.git(&["switch", "--create", "change", "origin/stable"]);
    repo.write("ours.js", "ours").commit();
    assert_eq!(change(&repo), "origin/stable: ours.js");

    repo.switch("stable").git(&["merge", "origin/stable"]);
    repo.write("unpushed.js", "").commit();
    assert_eq!(change(repo.write("edit.js", "")), "origin/stable: edit.js unpushed.js");
    assert_eq!(change(repo.branch_off("next").write("next.js", "")), "stable: next.js");
    assert_eq!(paths(&Source::work_tree(repo.path(), Some("main")).unwrap()).len(), 4, "only origin has main");
}

#[test]
fn a_base_that_cannot_be_found_is_an_error() {
    let repo = Repo::made_by(&["init", "--initial-branch=one"]);
    repo.commit();
    assert_eq!(added(&work_tree(repo.write("a.js", "a\n").path())), ["a.js:1"], "the only branch is the base");
    assert_fails(Source::work_tree(repo.branch_off("two").path(), None), "name it with --base");
    assert_fails(Source::work_tree(repo.path(), Some("mian")), "UnknownRef");
    assert_fails(Source::work_tree(repo.path(), Some("--all")), "InvalidRef");
    assert_eq!(paths(&Source::work_tree(repo.path(), Some("HEAD~1")).unwrap()), ["a.js"]);
}

#[test]
fn no_program_that_the_repository_names_is_run() {
    let repo = Repo::new();
    repo.write(".gitattributes", "*.js filter=x diff=x\n").write("a.js", "one\n").branch_off("change");
    let touch = format!("touch {}/ran; cat", repo.path().display());
    for key in ["core.fsmonitor", "filter.x.clean", "filter.x.process", "diff.x.textconv", "diff.external"] {
        repo.config(key, &touch);
    }
    for hook in [".git/hooks/post-index-change", ".git/hooks/reference-transaction"] {
        repo.write(hook, format!("#!/bin/sh\n{touch}\n"));
        fs::set_permissions(repo.path().join(hook), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let target =
        reviewrun::source::discover(&[repo.write("a.js", "one\ntwo\n").path().join("a.js")]).unwrap().remove(0);
    let source = target.open(None).unwrap();
    source.write_checkout(std::io::sink()).unwrap();
    assert_eq!(added(&source), ["a.js:2"]);
    assert!(!repo.path().join("ran").exists());
}

#[test]
fn a_partial_clone_that_lacks_the_old_file_says_how_to_get_it() {
    let origin = Repo::new();
    origin
        .config("uploadpack.allowFilter", "true")
        .write("a.js", "one\n")
        .branch_off("change")
        .write("a.js", "two\n")
        .commit();
    let repo = origin.cloned(&["--filter=blob:none"]);
    let source = Source::work_tree(repo.path(), Some("main")).unwrap();
    assert_fails(source.read(&source.manifest().files), "in a partial clone");
    repo.git(&["diff", "origin/main...HEAD"]);
    assert_eq!(added(&source), ["a.js:1"]);
}

#[test]
fn a_file_in_lfs_is_its_pointer() {
    let repo = Repo::new();
    let sha256 = "2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806";
    repo.write(".gitattributes", "*.csv filter=lfs -text\n");
    repo.write("same.csv", format!("version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize 4\n"));
    repo.branch_off("change").config("filter.lfs.clean", "git-lfs clean -- %f");
    let source = work_tree(repo.write("same.csv", "one\n").write("new.csv", "two\n").path());
    assert_eq!((paths(&source), contents(&source)), (vec!["new.csv"], vec![Content::LfsPointer]));
}

#[test]
fn a_huge_new_file_is_listed_without_being_read() {
    let repo = Repo::new();
    repo.commit();
    fs::File::create(repo.path().join("disk.img")).unwrap().set_len(1 << 40).unwrap();
    let source = work_tree(repo.path());
    assert_eq!((contents(&source), source.manifest().already_merged), (vec![Content::Binary], false));
    assert_fails(source.write_checkout(std::io::sink()), "TooLarge");
}

#[test]
fn only_the_users_own_edit_of_a_file_is_uncommitted() {
    let repo = Repo::new();
    repo.write("real/policy", "theirs\n").write(".gitignore", "ignored\n").branch_off("change");
    repo.write("policy", "committed\n").link("alias", "real").link("link", "real/policy").commit();
    let edit = |name: &str| work_tree(repo.path()).uncommitted_edit(name);
    repo.config("core.autocrlf", "true").write("policy", "committed\r\n");
    for name in ["policy", "alias/policy", "link", "missing", "../repo/policy"] {
        assert_eq!(edit(name), Ok(None), "{name}");
    }
    for name in ["policy", "new", "ignored"] {
        repo.write(name, "mine\n");
        assert_eq!(edit(name), Ok(Some(b"mine\n".to_vec())), "{name}");
    }
    repo.remove("policy").link("policy", "real/policy");
    assert_fails(edit("policy"), "symbolic link");
}
