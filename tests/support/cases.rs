//! Awkward changes, each with every `debug-output` finding that a review against `main` must give.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use super::repo::Repo;

/// A line that the change adds, so it must be reported.
const FRESH: &str = "console.log('fresh');\n";
/// A line that the change does not add, so it must not be.
const STALE: &str = "console.log('stale');\n";

pub struct Case {
    pub name: &'static str,
    /// Fills a new repository, and leaves the change committed and checked out.
    builder: fn(&Repo),
    pub expected: Expected,
    /// Whether the case lies in the clone itself, so that it cannot be pushed to a server.
    pub is_local_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    /// File and line, sorted.
    Findings(&'static [(&'static str, u32)]),
    /// A word that the error must hold.
    Error(&'static str),
}

impl Case {
    pub fn build(&self) -> Repo {
        let repo = Repo::new();
        (self.builder)(&repo);
        repo
    }
}

macro_rules! case {
    ($builder:ident, error: $word:literal) => {
        Case { expected: Expected::Error($word), ..case!($builder, []) }
    };
    ($builder:ident, $found:expr) => {
        Case {
            name: stringify!($builder),
            builder: $builder,
            expected: Expected::Findings(&$found),
            is_local_only: false,
        }
    };
}

pub fn all() -> Vec<Case> {
    vec![
        case!(renamed_folder_with_spaces, [("web ui/main view.js", 12)]),
        case!(notes_renamed_to_code, [("notes.js", 1)]),
        case!(names_that_git_quotes, [("-say \"hi\"\tnow.js", 1), ("café/naïve.js", 2), ("данные.js", 1)]),
        case!(name_that_is_not_utf8, [(r"caf\xe8.js", 2), (r"caf\xe9.js", 1)]),
        case!(content_that_is_not_utf8, [("legacy.js", 3), ("modern.js", 1)]),
        case!(byte_order_marks, [("big.js", 1), ("little.js", 2), ("marked.js", 2)]),
        case!(nul_in_a_comment, [("app.js", 2)]),
        case!(crlf_lines, [("app.js", 2), ("app.js", 13)]),
        case!(only_line_endings_change, []),
        case!(carriage_return_inside_a_line, [("app.js", 3)]),
        case!(missing_final_newline, [("app.js", 2)]),
        case!(submodule_named_like_code, [("widgets.js", 2)]),
        case!(links_to_anything, [("real.js", 1)]),
        case!(link_becomes_a_file, [("app.js", 1)]),
        case!(file_and_folder_swap, [("a.js/index.js", 1), ("b.js", 2)]),
        case!(lfs_pointers, [("app.js", 2), ("disguised.js", 4)]),
        case!(base_has_moved_on, [("app.js", 11)]),
        case!(base_was_merged_in, [("app.js", 1)]),
        case!(unrelated_histories, error: "merge base"),
        Case { is_local_only: true, ..case!(shallow_clone, error: "shallow") },
        case!(strange_branch_name, [("app.js", 2)]),
        case!(tag_named_like_the_base, [("app.js", 2)]),
        case!(settings_restyle_diffs, [("a/app.js", 2)]),
        case!(replace_ref_and_graft, [("app.js", 2)]),
        case!(attributes_call_text_binary, [("first.js", 2), ("second.js", 2), ("third.js", 2)]),
        case!(content_looks_like_headers, [("app.js", 6)]),
        case!(changes_without_lines, [("m.js", 2)]),
    ]
}

/// Ten lines that no rule minds.
fn filler() -> String {
    (0..10).map(|number| format!("export const limit{number} = {number};\n")).collect()
}

/// The plainest change: line 2 of `name` is new.
fn append_to(repo: &Repo, name: &str, branch: &str) {
    repo.write(name, STALE).branch_off(branch).write(name, [STALE, FRESH].concat()).commit();
}

fn renamed_folder_with_spaces(repo: &Repo) {
    let view = [STALE, &filler()].concat();
    repo.write("front end/main view.js", &view).write("front end/same file.js", STALE).branch_off("change");
    repo.git(&["mv", "front end", "web ui"]);
    repo.write("web ui/main view.js", view + FRESH).commit();
}

fn notes_renamed_to_code(repo: &Repo) {
    repo.write("notes.txt", FRESH).write("typed.js", STALE).branch_off("change");
    repo.remove("notes.txt").write("notes.js", FRESH).remove("typed.js").write("typed.ts", STALE).commit();
}

fn names_that_git_quotes(repo: &Repo) {
    append_to(repo, "café/naïve.js", "change");
    repo.write("данные.js", FRESH).write("-say \"hi\"\tnow.js", FRESH).commit();
}

fn name_that_is_not_utf8(repo: &Repo) {
    repo.branch_off("change").write(OsStr::from_bytes(b"caf\xe9.js"), FRESH);
    repo.write(OsStr::from_bytes(b"caf\xe8.js"), ["\n", FRESH].concat()).commit();
}

fn content_that_is_not_utf8(repo: &Repo) {
    let old = [STALE.as_bytes(), b"// cr\xe8me br\xfbl\xe9e\n"].concat();
    repo.write("legacy.js", &old).branch_off("change").write("modern.js", FRESH);
    repo.write("legacy.js", [&old[..], FRESH.as_bytes(), b"// \xff\xf0\n"].concat()).commit();
}

fn byte_order_marks(repo: &Repo) {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    let both = [STALE, FRESH].concat();
    repo.write("little.js", utf16(STALE, u16::to_le_bytes)).write("marked.js", STALE).branch_off("change");
    repo.write("little.js", utf16(&both, u16::to_le_bytes)).write("big.js", utf16(FRESH, u16::to_be_bytes));
    repo.write("marked.js", format!("\u{feff}{both}")).commit();
}

fn nul_in_a_comment(repo: &Repo) {
    repo.branch_off("change").write("app.js", ["/* \0 */\n", FRESH].concat());
    repo.write("logo.png", [b"\x89PNG\r\n\x1a\n", &[0; 64][..], FRESH.as_bytes()].concat()).commit();
}

fn crlf_lines(repo: &Repo) {
    let crlf = |parts: &[&str]| parts.concat().replace('\n', "\r\n");
    repo.write("app.js", crlf(&[STALE, &filler()])).branch_off("change");
    repo.write("app.js", crlf(&[STALE, FRESH, &filler(), FRESH])).commit();
}

fn only_line_endings_change(repo: &Repo) {
    let crlf = STALE.replace('\n', "\r\n");
    repo.write("to-crlf.js", STALE).write("to-lf.js", &crlf).branch_off("change");
    repo.write("to-crlf.js", &crlf).write("to-lf.js", STALE).commit();
}

fn carriage_return_inside_a_line(repo: &Repo) {
    repo.write("app.js", STALE).branch_off("change");
    repo.write("app.js", [STALE, "/* a\rb\r+c\r */\n", FRESH].concat()).commit();
}

fn missing_final_newline(repo: &Repo) {
    repo.write("app.js", STALE.trim_end()).branch_off("change");
    repo.write("app.js", [STALE, FRESH.trim_end()].concat()).commit();
}

fn submodule_named_like_code(repo: &Repo) {
    let point_at = |digit: &str| {
        repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},vendor.js", digit.repeat(40))])
    };
    fs::create_dir(repo.path().join("vendor.js")).unwrap();
    repo.write(".gitmodules", "[submodule \"vendor\"]\npath = vendor.js\nurl = ../vendor\nignore = all\n");
    point_at("a");
    append_to(repo, "widgets.js", "change");
    point_at("b");
    repo.config("diff.submodule", "diff").commit();
}

fn links_to_anything(repo: &Repo) {
    repo.write("shared/log.js", STALE).branch_off("change").write("real.js", FRESH);
    repo.link("nowhere.js", "gone.js").link("dir.js", "shared").link("file.js", "shared/log.js");
    repo.link("loop.js", "loop.js").link("code.js", FRESH.trim_end()).commit();
}

fn link_becomes_a_file(repo: &Repo) {
    repo.link("app.js", FRESH.trim_end()).branch_off("change").remove("app.js").write("app.js", FRESH).commit();
}

fn file_and_folder_swap(repo: &Repo) {
    repo.write("a.js", filler()).write("b.js/index.js", "start();\n").branch_off("change");
    fs::remove_dir_all(repo.path().join("b.js")).unwrap();
    repo.remove("a.js").write("a.js/index.js", FRESH).write("b.js", ["\n", FRESH].concat()).commit();
}

fn lfs_pointers(repo: &Repo) {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12\n", "c".repeat(64));
    repo.write(".gitattributes", "*.psd filter=lfs -text\n");
    append_to(repo, "app.js", "change");
    repo.write("art.psd", &pointer).write("disguised.js", pointer + FRESH).commit();
    repo.config("filter.lfs.clean", "false").config("filter.lfs.smudge", "false").config("filter.lfs.required", "true");
}

fn base_has_moved_on(repo: &Repo) {
    repo.write("app.js", filler()).write("tidied.js", STALE).branch_off("change");
    repo.write("app.js", filler() + FRESH).commit();
    repo.switch("main").write("tidied.js", "").write("app.js", [STALE, &filler()].concat()).commit();
    repo.switch("change");
}

fn base_was_merged_in(repo: &Repo) {
    repo.branch_off("change").write("app.js", FRESH).commit();
    repo.switch("main").write("theirs.js", STALE).commit();
    repo.switch("change").git(&["merge", "--no-edit", "main"]);
}

fn unrelated_histories(repo: &Repo) {
    repo.write("app.js", STALE).commit();
    repo.git(&["switch", "--orphan", "change"]);
    repo.write("app.js", FRESH).commit();
}

fn shallow_clone(repo: &Repo) {
    base_has_moved_on(repo);
    let clone = repo.cloned(&["--depth=1", "--no-single-branch"]);
    clone.git(&["branch", "--no-track", "main", "origin/main"]);
    clone.git(&["remote", "remove", "origin"]);
    fs::remove_dir_all(repo.path()).unwrap();
    fs::rename(clone.path(), repo.path()).unwrap();
}

fn strange_branch_name(repo: &Repo) {
    append_to(repo, "app.js", &format!("+fix/#7/Ünï@çødé,$(it's);\"{}", "-very".repeat(20)));
}

fn tag_named_like_the_base(repo: &Repo) {
    append_to(repo, "app.js", "change");
    repo.git(&["tag", "main"]);
}

fn settings_restyle_diffs(repo: &Repo) {
    append_to(repo, "a/app.js", "change");
    repo.config("diff.external", "true").config("diff.noPrefix", "true").config("diff.mnemonicPrefix", "true");
    repo.config("color.ui", "always").config("diff.relative", "true").config("diff.orderFile", "missing");
}

fn replace_ref_and_graft(repo: &Repo) {
    append_to(repo, "app.js", "change");
    let (base, head) = (repo.id("main"), repo.id("HEAD"));
    repo.git(&["replace", &repo.id("HEAD:app.js"), &repo.id("main:app.js")]);
    repo.config("core.useReplaceRefs", "true").write(".git/info/grafts", format!("{head}\n{base} {head}\n"));
}

fn attributes_call_text_binary(repo: &Repo) {
    let names = ["first.js", "second.js", "third.js"];
    names.iter().fold(repo, |repo, name| repo.write(name, STALE));
    repo.write(".gitattributes", "first.js binary\n").branch_off("change");
    names.iter().fold(repo, |repo, name| repo.write(name, [STALE, FRESH].concat()));
    repo.write(".gitattributes", "first.js binary\nsecond.js -diff export-ignore linguist-generated\n").commit();
    repo.write(".git/info/attributes", "third.js diff=blank\n").config("diff.blank.textconv", "true");
}

fn content_looks_like_headers(repo: &Repo) {
    repo.write("app.js", ["/*\n-- a/elsewhere.js\n*/\n", STALE].concat()).branch_off("change");
    repo.write("app.js", ["/*\n++ b/elsewhere.js\n@@ -1 +1 @@\n*/\n", STALE, FRESH].concat()).commit();
}

fn changes_without_lines(repo: &Repo) {
    repo.write("bin.js", STALE).write("gone.js", [STALE, &filler()].concat());
    append_to(repo, "m.js", "change");
    fs::set_permissions(repo.path().join("bin.js"), fs::Permissions::from_mode(0o755)).unwrap();
    repo.remove("gone.js").write("blank.js", "").write("void.js", "").commit();
}
