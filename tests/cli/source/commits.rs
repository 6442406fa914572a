//! Commits: diffs, the base's files, large files and hostile trees.

use reviewrun::review::change::{ChangedPath, Commits, Content, Text};
use reviewrun::source::{Result, Source};

use super::{added, assert_fails, by_commits, contents, numbered, paths};
use crate::support::cases::{self, Expected};
use crate::support::repo::Repo;

/// A tree object written by hand, since git would refuse some of these entries.
fn tree(repo: &Repo, entries: &[(&str, &str, &str)]) -> String {
    let entry =
        |(mode, name, id): &(&str, &str, &str)| [format!("{mode} {name}\0").into_bytes(), hex::decode(id).unwrap()];
    let bytes = entries.iter().flat_map(entry).collect::<Vec<_>>().concat();
    repo.git_with_input(&["hash-object", "-w", "-t", "tree", "--literally", "--stdin"], bytes)
}

fn change_to(repo: &Repo, tree: &str) -> Result<Source> {
    let (base, head) = (repo.id("main"), repo.git(&["commit-tree", "-p", "main", "-m", "Change", tree]));
    Source::commits(
        &repo.path().join(".git"),
        &Commits { merge_base: base.as_str().into(), base: base.into(), head: head.into() },
    )
}

#[test]
fn git_applies_the_diff_of_every_case_and_gets_the_head() {
    let is_decoded = |name| ["content_that_is_not_utf8", "byte_order_marks"].contains(&name);
    for case in cases::all() {
        if matches!(case.expected, Expected::Error(_)) || is_decoded(case.name) {
            continue;
        }
        let repo = case.build();
        let source = by_commits(&repo).unwrap();
        let diff = source.diff(&source.manifest().files).unwrap();
        repo.config("core.useReplaceRefs", "false").git(&["read-tree", &source.manifest().commits.merge_base]);
        repo.git_with_input(&["apply", "--cached"], &diff);
        assert_eq!(repo.git(&["write-tree"]), repo.id("HEAD^{tree}"), "{}\n{diff}", case.name);
    }
}

#[test]
fn any_pattern_of_edits_survives_being_written_as_a_diff() {
    // Four bits say whether a line is dropped, changed or added to. Most lines are kept, so that hunks meet and part.
    let edited = |seed: u64| {
        let bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let edit = |(line, number): (&str, u32)| match (bits.rotate_right(number * 4) & 15, number) {
            (0, _) => String::new(),
            (1, _) => format!("changed {line}\n"),
            (2, _) => format!("{line}\n\nadded\n"),
            (3, 23) => line.to_owned(),
            _ => format!("{line}\n"),
        };
        numbered(24).lines().zip(0..).map(edit).collect::<String>()
    };
    let repo = Repo::new();
    (0..200).fold(&repo, |repo, seed| repo.write(format!("{seed}"), edited(seed + 1000))).branch_off("change");
    (0..200).fold(&repo, |repo, seed| repo.write(format!("{seed}"), edited(seed))).commit();
    let source = by_commits(&repo).unwrap();
    let diff = source.diff(&source.manifest().files).unwrap();
    assert_eq!(added(&Source::patch(diff.as_bytes(), repo.path()).unwrap()), added(&source));
    repo.git(&["read-tree", "main"]);
    repo.git_with_input(&["apply", "--cached"], &diff);
    assert_eq!(repo.git(&["write-tree"]), repo.id("HEAD^{tree}"));
}

#[test]
fn a_file_handed_over_without_its_past_is_all_new() {
    let repo = Repo::new();
    repo.write("a.js", "one\n").branch_off("change").write("a.js", "one\ntwo\n").commit();
    let source = by_commits(&repo).unwrap();
    let fresh = [ChangedPath { before: None, ..source.manifest().files[0].clone() }];
    assert_eq!(source.read(&fresh).unwrap().files[0].content, Content::Text(Text::all_added("one\ntwo\n")));
    assert!(source.diff(&fresh).unwrap().ends_with("@@ -0,0 +1,2 @@\n+one\n+two\n"));
}

#[test]
fn what_is_not_text_is_listed_as_what_it_is() {
    let content_of = |name: &str| {
        let case = cases::all().into_iter().find(|case| case.name == name).unwrap();
        contents(&by_commits(&case.build()).unwrap())
    };
    assert_eq!(content_of("submodule_named_like_code")[0], Content::Submodule);
    assert_eq!(content_of("links_to_anything")[0], Content::Link);
    assert_eq!(content_of("lfs_pointers")[1], Content::LfsPointer);
    assert_eq!(content_of("nul_in_a_comment")[1], Content::Binary);
    assert_eq!(content_of("changes_without_lines")[2], Content::Deleted);
}

#[test]
fn a_binary_that_becomes_text_is_all_new() {
    let (repo, bytes) = (Repo::new(), [&b"one\ntwo\n"[..], &[0; 50]].concat());
    repo.write("data.bin", &bytes).branch_off("change").remove("data.bin").write("data.yaml", &bytes).commit();
    assert_eq!(added(&by_commits(&repo).unwrap()), ["data.yaml:1", "data.yaml:2", "data.yaml:3"]);
}

#[test]
fn the_diff_since_an_earlier_head_holds_only_what_came_after() {
    let repo = Repo::new();
    let first = repo.branch_off("change").write("a.js", "one\n").write("b.js", "same\n").commit();
    repo.write("a.js", "one\ntwo\n").commit();
    let source = by_commits(&repo).unwrap();
    let since = |old: &str| source.diff_since(old, &source.manifest().files).unwrap();
    let diff: String = since(&first).unwrap().iter().map(ToString::to_string).collect();
    assert!(diff.ends_with("@@ -1,1 +1,2 @@\n one\n+two\n") && !diff.contains("b.js"), "{diff}");
    assert_eq!([since(&"1".repeat(40)), since(&format!("{first}+edits")), since("")], [None, None, None]);
}

#[test]
fn base_files_come_from_the_tip_of_the_base() {
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", "fork point").write("web/.reviewrun.yaml", "web").write("docs/a.md", "a");
    repo.link("alias", "docs").branch_off("change").write(".reviewrun.yaml", "head").write("docs/b.md", "b").commit();
    repo.switch("main").write(".reviewrun.yaml", "tip").commit();
    let source = by_commits(repo.switch("change")).unwrap();
    let read = |pattern: &str| {
        let files = source.base_files(&[pattern.to_owned()])?;
        Ok(files.into_values().map(|bytes| String::from_utf8(bytes).unwrap()).collect::<Vec<_>>().join(" "))
    };
    for (pattern, expected) in [(".reviewrun.yaml", "tip web"), ("docs/*.md", "a"), ("./docs/", "a"), ("/none", "")] {
        assert_eq!(read(pattern).unwrap(), expected, "{pattern}");
    }
    assert_fails(read("/alias"), "alias is a symbolic link");
    assert_fails(read("alias/a.md"), "alias is a symbolic link");

    // A folder that cannot be opened shows that no other is.
    let id = repo.id("main:web");
    repo.remove(&format!(".git/objects/{}/{}", &id[..2], &id[2..]));
    assert_eq!(read("/.reviewrun.yaml").unwrap(), "tip");
    assert_eq!(paths(&by_commits(&repo).unwrap()), [".reviewrun.yaml", "docs/b.md"]);
    assert_fails(read(".reviewrun.yaml"), "MissingObject");
}

#[test]
fn text_past_the_limit_is_unread_unless_it_only_moved() {
    let repo = Repo::new();
    let big = |text: &str| text.repeat(16 * 1024 * 1024 / text.len() + 1);
    repo.config("core.compression", "1")
        .write("a.txt", big("moved\n"))
        .branch_off("change")
        .git(&["mv", "a.txt", "b.txt"]);
    repo.write("c.bin", big("\0")).write("d.js", big("new\n")).write("e.js", "small\n").commit();
    let contents = contents(&by_commits(&repo).unwrap());
    assert_eq!(contents[..2], [Content::Text(Text::default()), Content::Binary]);
    assert!(matches!(&contents[2], Content::Unread(reason) if reason.contains("16 MiB")));
    assert_eq!(contents[3], Content::Text(Text::all_added("small\n")));
}

#[test]
fn a_tree_that_is_unsafe_to_check_out_is_refused() {
    let repo = Repo::new();
    repo.commit();
    let blob = repo.git_with_input(&["hash-object", "-w", "--stdin"], "elsewhere");
    let folder = tree(&repo, &[("100644", "config", &blob)]);
    for name in [".git", ".GIT", "..", ".", "a/b"] {
        assert_fails(change_to(&repo, &tree(&repo, &[("40000", name, &folder)])), "HostileTree");
    }
    assert_fails(change_to(&repo, &tree(&repo, &[("120000", "a", &blob), ("40000", "a", &folder)])), "HostileTree");

    repo.git(&[
        "update-ref",
        "refs/heads/main",
        &repo.git(&["commit-tree", "-m", "Old", &tree(&repo, &[("40000", "..", &folder)])]),
    ]);
    let unchanged = change_to(&repo, &repo.id("main^{tree}")).unwrap();
    assert_fails(unchanged.write_checkout(std::io::sink()), "HostileTree");
}

#[test]
fn a_head_that_is_in_the_base_is_already_merged() {
    let repo = Repo::new();
    repo.branch_off("change").write("a.js", numbered(1)).commit();
    assert!(!by_commits(&repo).unwrap().manifest().already_merged);
    repo.switch("main").git(&["merge", "--no-ff", "--no-edit", "change"]);
    assert!(by_commits(repo.switch("change")).unwrap().manifest().already_merged);
}

#[test]
fn a_push_is_compared_with_the_remote_and_holds_no_edits() {
    let origin = Repo::new();
    origin.write("old.js", "old\n").commit();
    let repo = origin.cloned(&[]);
    let pushed = repo.write("a.js", "a\n").commit();
    repo.branch_off("other").write("edit.js", "edit\n");
    let source = Source::revision(repo.path(), None, &pushed).unwrap();
    assert_eq!((paths(&source), source.base_name()), (vec!["a.js"], "origin/main"));
    assert_eq!(paths(&Source::revision(origin.path(), None, "main").unwrap()), ["old.js"], "a first push is all new");
}
