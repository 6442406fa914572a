//! Diffs, as tools write them and as people save them.

use std::process::Command;

use reviewrun::review::change::{Content, Text};
use reviewrun::source::{Result, Source};

use super::{added, added_lines, assert_fails, assert_right, contents, debug_lines, numbered, paths};
use crate::support::cases::{self, Expected};
use crate::support::repo::{Repo, git_command};

/// With no file on disk to lean on.
fn alone(diff: impl AsRef<[u8]>) -> Result<Source> {
    Source::patch(diff.as_ref(), tempfile::tempdir().unwrap().path())
}

fn printed(repo: &Repo, args: &[&str]) -> String {
    String::from_utf8_lossy(&git_command(repo.path()).args(args).output().unwrap().stdout).into_owned()
}

/// Three commits that add, move and change lines of two files.
fn series() -> Repo {
    let repo = Repo::new();
    repo.write("a.js", numbered(20)).branch_off("change").write("a.js", numbered(20) + "kept\ndropped\n").commit();
    repo.remove("a.js")
        .write("é b.js", format!("top\n{}kept\ndropped\n", numbered(20)))
        .write("new.js", "x\n")
        .commit();
    repo.write("é b.js", format!("top\n{}kept\n", numbered(20))).write("new.js", "x\ny\n").commit();
    repo
}

#[test]
fn every_case_is_right_from_the_diff_that_git_prints() {
    // Git cannot compare the lines of UTF-16.
    for case in cases::all().into_iter().filter(|case| case.name != "byte_order_marks") {
        if let Expected::Findings(_) = case.expected {
            let repo = case.build();
            let commits = super::by_commits(&repo).unwrap().manifest().commits.clone();
            let plain = ["-c", "core.useReplaceRefs=false", "diff-tree", "-p", "-M", "--text"];
            let diff = printed(&repo, &[&plain[..], &[&commits.merge_base, &commits.head, "--", ":!*.png"]].concat());
            assert_right(&case, Source::patch(diff.as_bytes(), repo.path()).map(debug_lines));
        }
    }
}

#[test]
fn every_form_of_one_change_gives_the_same_lines() {
    let repo = series();
    let git = |command: &str| printed(&repo, &command.split(' ').collect::<Vec<_>>());
    let (diff, mails) = (git("diff main"), git("format-patch --stdout main"));
    let utf16: Vec<_> =
        format!("\u{feff}{}", diff.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        diff.replace('\n', "\r\n"),
        format!("\u{feff}\n\n{diff}\n\n"),
        diff.trim_end().to_owned(),
        mails.replace("Update files", "Update files\n\n- one\n+ two\nOnly in tests: three"),
        git("format-patch --stdout --no-signature main"),
        git("diff --no-prefix --unified=0 main"),
        git("-c core.quotePath=false -c diff.mnemonicPrefix=true diff main"),
        git("log --patch --reverse main.."),
    ];
    let expected = added_lines(&super::by_commits(&repo).unwrap());
    assert_eq!(expected.len(), 4);
    for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        let source = alone(&form).unwrap();
        assert_eq!(added_lines(&source), expected, "{}", String::from_utf8_lossy(&form));
        assert_eq!(source.manifest().files[1].old_path.as_deref(), Some("a.js"));
    }
    assert_fails(alone(git("log --patch main..")), "oldest first");
    assert_fails(alone(git("diff --color main")), "color codes");
    assert_fails(alone(diff.replace('\n', "\r")), "CR alone");
    let padded = git("-c core.quotePath=false format-patch --stdout main").replace('\n', "  \n");
    assert_eq!(added(&alone(padded).unwrap()), added(&alone(diff).unwrap()));
}

#[test]
fn plain_diffs_of_files_and_folders_are_read() {
    let repo = Repo::new();
    repo.write("old/my app.js", "one\n").write("new/my app.js", "one\ntwo\n").write("old/gone.js", "x\n");
    repo.write("new/fresh.js", "y\n").write("a.js.orig", "one\n").write("a.js", "zero\none\n");
    let diff = |args: &[&str]| alone(Command::new("diff").args(args).current_dir(repo.path()).output().unwrap().stdout);
    let folders = diff(&["-ruN", "old", "new"]).unwrap();
    assert_eq!(added(&folders), ["fresh.js:1", "my app.js:2"]);
    assert_eq!(contents(&folders)[1], Content::Deleted);
    assert_eq!(added(&diff(&["-u", "a.js.orig", "a.js"]).unwrap()), ["a.js:1"]);
    assert_fails(diff(&["-ru", "old", "new"]), "without -N");
    assert_fails(diff(&["-c", "a.js.orig", "a.js"]), "no changed file");
}

#[test]
fn the_file_on_disk_gives_context_only_if_it_fits() {
    let repo = Repo::new();
    let diff = b"--- a/a.js\n+++ b/a.js\n@@ -2 +2,2 @@\n two\n+new\n";
    let (whole, partial) = ("one\ntwo\nnew\nend\n", "\ntwo\nnew\n");
    for (on_disk, text) in [(whole, whole), ("one\ntwo\nend\n", whole), ("one\nother\nnew\n", partial)] {
        let source = Source::patch(diff, repo.write("a.js", on_disk).path()).unwrap();
        assert_eq!(
            contents(&source),
            [Content::Text(Text { text: text.to_owned(), added: vec![(3, 3)], removed: vec![] })]
        );
    }
    repo.remove("a.js").write("inner/real.js", whole).link("a.js", "inner/real.js").write("outer.js", whole);
    let climbing = String::from_utf8_lossy(diff).replace("a.js", "../outer.js");
    for (diff, root) in [(&diff[..], repo.path()), (climbing.as_bytes(), &repo.path().join("inner"))] {
        assert!(
            matches!(&contents(&Source::patch(diff, root).unwrap())[0], Content::Text(text) if text.text == partial)
        );
    }
}

#[test]
fn code_that_a_diff_does_not_show_is_unread() {
    let repo = Repo::new();
    repo.write("notes.txt", "notes\n").branch_off("change").git(&["mv", "notes.txt", "notes.js"]);
    repo.write("a.js", "/*\0*/\n").write("b.png", [0; 9]).commit();
    for args in [&["diff", "main"][..], &["diff", "--binary", "main"]] {
        let contents = contents(&alone(printed(&repo, args)).unwrap());
        assert!(matches!(contents[..], [Content::Unread(_), Content::Binary, Content::Unread(_)]), "{contents:?}");
    }
}

#[test]
fn a_diff_cut_anywhere_but_at_the_end_of_a_hunk_is_an_error() {
    let diff = printed(&series(), &["diff", "main"]);
    let lines: Vec<_> = diff.split_inclusive('\n').collect();
    for kept in 0..lines.len() {
        let ends_hunk = kept > 0
            && !lines[kept - 1].starts_with("+++")
            && ["@@", "diff"].iter().any(|next| lines[kept].starts_with(next));
        assert_eq!(alone(lines[..kept].concat()).is_ok(), ends_hunk, "after {kept} lines");
    }
    for cut in 0..diff.len() {
        if let Ok(source) = alone(&diff.as_bytes()[..cut]) {
            assert!(!paths(&source).is_empty() && !added(&source).is_empty());
        }
    }
}

#[test]
fn a_malformed_diff_is_an_error_with_its_line() {
    let cases = [
        ("@@ -1 +1 @@\n-a\n+b\n+hidden\n", "line 6: a changed line stands outside any hunk"),
        ("@@ -1,2 +1,2 @@\n a\nstray\n", "line 5: a hunk has other lines"),
        ("@@ -x +1 @@\n", "line 3: a hunk's header is malformed"),
        ("@@ -5 +5 @@\n-a\n+b\n@@ -1 +1 @@\n-a\n+b\n", "overlap"),
        ("@@ -1 +1 @@\n-a\n+b\nprose\n@@ -5 +5 @@\n-a\n+b\n", "line 7: a hunk has no file header"),
        ("@@ -1 +1 @@\n-a\n+b\ndiff --cc b.js\n", "combined diff"),
    ];
    for (hunks, words) in cases {
        assert_fails(alone(format!("--- a/a.js\n+++ b/a.js\n{hunks}")), words);
    }
}
