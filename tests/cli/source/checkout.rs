//! The archive that a workspace is filled from.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use reviewrun::source::Source;
use tempfile::TempDir;

use super::{assert_fails, by_commits, work_tree};
use crate::support::cases::{self, Expected};
use crate::support::repo::{Repo, git};

fn unpack(source: &Source) -> TempDir {
    let (mut archive, folder) = (Vec::new(), tempfile::tempdir().unwrap());
    source.write_checkout(&mut archive).unwrap();
    tar::Archive::new(&archive[..]).unpack(folder.path()).unwrap();
    folder
}

#[test]
fn every_case_unpacks_to_a_sound_clean_repository() {
    for case in cases::all().into_iter().filter(|case| !matches!(case.expected, Expected::Error(_))) {
        let repo = case.build();
        let source = by_commits(&repo).unwrap();
        let (checkout, commits) = (unpack(&source), &source.manifest().commits);
        let git = |args: &[&str]| git(checkout.path(), args);
        assert_eq!(git(&["fsck", "--strict"]) + &git(&["status", "--porcelain"]), "", "{}", case.name);
        assert_eq!(git(&["rev-list", "HEAD"]), format!("{}\n{}", commits.head, commits.merge_base), "{}", case.name);
    }
}

#[test]
fn files_are_as_committed_and_no_other_history_comes_along() {
    let repo = Repo::new();
    let long = format!("{}/file", "folder-".repeat(30));
    repo.write("old", "before the base").commit();
    repo.remove("old").branch_off("change").write("between", "between the two").commit();
    let left_out = [repo.id("main~1:old"), repo.id("HEAD:between")];
    repo.remove("between").write(".gitattributes", "test.sh export-ignore\nversion export-subst\n").write(&long, "");
    repo.write("test.sh", "true\n").write("version", "$Format:%H$").link("link", &format!("../{long}"));
    fs::set_permissions(repo.path().join("test.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    repo.config("remote.origin.url", "https://token@git.example/repo").commit();

    let checkout = unpack(&by_commits(&repo).unwrap());
    let (path, base) = (checkout.path(), repo.id("main"));
    assert_eq!(fs::read_to_string(path.join("version")).unwrap(), "$Format:%H$");
    assert_eq!(fs::metadata(path.join("test.sh")).unwrap().permissions().mode() & 0o777, 0o755);
    assert_eq!(git(path, &["diff", &base]), repo.git(&["diff", &base]));
    assert_eq!(git(path, &["diff", &format!("{base}...HEAD")]), repo.git(&["diff", &base]));
    assert_eq!(git(path, &["remote"]), "");
    let objects = git(path, &["cat-file", "--batch-check", "--batch-all-objects"]);
    assert!(!left_out.iter().any(|id| objects.contains(id)));
}

#[test]
fn a_work_tree_brings_its_edits_and_new_files_but_not_what_it_ignores() {
    let repo = Repo::new();
    repo.write(".gitignore", ".env\n").write(".env", "private").write("a", "one\n").write("gone", "gone\n");
    assert_eq!(git(unpack(&work_tree(repo.path())).path(), &["ls-files"]), ".gitignore\na\ngone");
    repo.branch_off("change").write("a", "two\n").write("new", "new\n").remove("gone");
    let checkout = unpack(&work_tree(repo.path()));
    assert_eq!(git(checkout.path(), &["diff", "--name-status", &repo.id("main")]), "M\ta\nD\tgone\nA\tnew");
    assert!(!checkout.path().join(".env").exists());
}

#[test]
fn a_diff_has_a_checkout_only_where_it_is_applied() {
    let repo = Repo::new();
    repo.write("a", "one\n").write("b", "beside\n").link("link", "b");
    let open = || Source::patch(b"--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n", repo.path()).unwrap();
    assert_fails(open().write_checkout(std::io::sink()), "apply the diff first");
    repo.write("a", "two\n");
    let checkout = unpack(&open());
    assert_eq!(fs::read_to_string(checkout.path().join("link")).unwrap(), "beside\n");
    assert!(checkout.path().join("link").is_symlink() && !checkout.path().join(".git").exists());
}
