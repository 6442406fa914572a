//! Sorts a change's files into tests and code, and builds each side's tests as an overlay for the other's code.

use std::collections::{BTreeMap, BTreeSet};

use super::definitions::{Grammar, TestFile, TestForm};
use super::inline;
use super::runner::{SuiteRun, TestResult};
use crate::review::change::Side;
use crate::review::change::base::{Base, BaseFile, Overlay};
use crate::review::languages::{self, Language};
use crate::review::outcome::Cause;
use crate::review::search::Search;
use crate::review::text::decode;
use crate::reviewers::Task;
use crate::workspace::{CHANGE, SOURCE, Script, Workspace};

/// As for the base's side of a file.
const FILE_BYTES: usize = 16 << 20;

/// What the change does to one side.
#[derive(Default)]
pub struct SideEdits {
    /// Puts this side's tests on the other's code.
    pub tests: Overlay,
    /// The changed files that may define tests, by their paths on this side.
    pub files: BTreeMap<String, TestFile>,
    /// The paths and the code of the changed source files.
    code: String,
}

#[derive(Default)]
pub struct TestEdits {
    pub base: SideEdits,
    pub head: SideEdits,
    /// Every changed path, by either name.
    pub changed: BTreeSet<String>,
    /// From the base's name to the head's.
    pub renames: BTreeMap<String, String>,
    /// Whether a test's helper, fixture or snapshot changed, and not only files that define tests.
    pub touches_test_data: bool,
    /// The changed files of source code, by their paths at the head, or their last.
    pub source_files: Vec<String>,
}

impl TestEdits {
    /// `listed` is the base's run. The workspace must hold the head's files as they were checked out.
    pub fn of(task: &Task, base: &Base, listed: &SuiteRun, workspace: &mut Workspace) -> Result<Self, Cause> {
        let at_base: BTreeMap<_, _> = base.files.iter().map(|file| (file.path.as_str(), file)).collect();
        let mut edits = Self::default();
        edits.changed.extend(base.added.iter().chain(base.files.iter().map(|file| &file.path)).cloned());
        let renamed = task.change.files.iter().filter_map(|file| Some((file.old_path.clone()?, file.path.clone())));
        edits.renames.extend(renamed);

        let with_tests: BTreeSet<_> = listed.tests.iter().map(|test| test.id.file.as_str()).collect();
        let data = named_by_tests(&edits.changed, &with_tests, workspace)?;
        let origins: BTreeMap<_, _> = edits.renames.iter().map(|(old, new)| (new.clone(), old.clone())).collect();
        for path in edits.changed.clone() {
            let is_test = languages::is_test(&path) || data.contains(&path);
            if !is_test && Language::of(&path).is_none() {
                continue;
            }
            let before = at_base.get(path.as_str()).copied();
            // A link cannot be read, and counts as absent.
            let after = workspace.read_source(&path, FILE_BYTES).unwrap_or_default();
            let texts = [before.map(|file| &file.bytes), after.as_ref()].map(|bytes| Some(decode(bytes?).into_owned()));
            edits.parse(&path, &texts);
            if is_test || (with_tests.contains(path.as_str()) && edits.is_only_tests(&path)) {
                edits.add_test_file(&path, before, after);
            } else if Grammar::of(&path) == Some(Grammar::Rust) {
                let before_a_rename = origins.get(&path).and_then(|old| at_base.get(old.as_str()));
                edits.add_rust_file(&path, &texts, before_a_rename.copied());
            } else {
                edits.add_source_file(&path, texts.each_ref().map(Option::as_deref));
            }
        }
        Ok(edits)
    }

    pub fn side(&self, side: Side) -> &SideEdits {
        match side {
            Side::Base => &self.base,
            Side::Head => &self.head,
        }
    }

    /// How a test is written on that side, if its file changed.
    pub fn form(&self, side: Side, test: &TestResult) -> Option<TestForm<'_>> {
        let file = self.side(side).files.get(&test.id.file)?;
        Some(TestForm { file, definition: file.definition(test)? })
    }

    pub fn path_at_head<'a>(&'a self, path: &'a str) -> &'a str {
        self.renames.get(path).map_or(path, String::as_str)
    }

    pub fn touches_tests(&self) -> bool {
        !self.base.tests.is_empty()
    }

    /// Whether the changed files have fewer assertions in all.
    pub fn loses_assertions(&self) -> bool {
        let total = |side: &SideEdits| side.files.values().map(|file| file.assertions).sum::<usize>();
        total(&self.head) < total(&self.base)
    }

    /// Whether the change takes out the definition of one of the base's tests, and not only stops it from running.
    pub fn is_written_no_more(&self, test: &TestResult) -> bool {
        let Some(old) = self.form(Side::Base, test) else { return false };
        let mut definitions = self.head.files.values().flat_map(|file| &file.definitions);
        definitions.all(|definition| definition.name != old.definition.name)
    }

    /// Whether one of the base's tests is written as before.
    pub fn is_same_on_both_sides(&self, test: &TestResult) -> bool {
        let [before, after] = [Side::Base, Side::Head].map(|side| self.form(side, test).map(TestForm::text));
        before == after
    }

    /// Whether the head's file holds code beside its tests, and had another name.
    pub fn is_renamed_source(&self, path: &str) -> bool {
        self.renames.values().any(|new| new == path) && !languages::is_test(path)
    }

    /// A Rust file in which the change adds a macro that can shadow `assert!` or its like.
    pub fn redefines_assertions(&self) -> Option<&str> {
        static MACRO: Search = Search::new(&["assert"], r"(?:macro_rules!\s*|\bas\s+)(?:debug_)?assert(?:_eq|_ne)?\b");
        let count = |file: &TestFile| MACRO.ranges(&file.text).count();
        let mut in_rust = self.head.files.iter().filter(|(path, _)| Grammar::of(path) == Some(Grammar::Rust));
        let added = in_rust.find(|(path, file)| count(file) > self.base.files.get(*path).map_or(0, count));
        added.map(|(path, _)| path.as_str())
    }

    /// Whether this side's changed source code uses the name more often than the other's.
    pub fn has_more_of(&self, side: Side, name: &str) -> bool {
        let count = |edits: &SideEdits| {
            let words = edits.code.split(|character: char| !character.is_alphanumeric() && character != '_');
            words.filter(|word| *word == name).count()
        };
        count(self.side(side)) > count(self.side(side.other()))
    }

    fn parse(&mut self, path: &str, texts: &[Option<String>; 2]) {
        for (side, text) in [&mut self.base, &mut self.head].into_iter().zip(texts) {
            if let Some(text) = text.as_ref().filter(|_| Grammar::of(path).is_some()) {
                side.files.insert(path.to_owned(), TestFile::parse(path, text.clone()));
            }
        }
    }

    /// Doc tests, and the tests of Rust and of vitest, can stand in source files, which must stay with their side.
    fn is_only_tests(&self, path: &str) -> bool {
        let is_in_source = |file: &TestFile| file.definitions.is_empty() || file.text.contains("import.meta.vitest");
        Grammar::of(path) != Some(Grammar::Rust) && !self.base.files.get(path).is_some_and(is_in_source)
    }

    fn add_test_file(&mut self, path: &str, before: Option<&BaseFile>, after: Option<Vec<u8>>) {
        let defines_tests = |side: &SideEdits| side.files.get(path).is_some_and(|file| !file.definitions.is_empty());
        self.touches_test_data |= !defines_tests(&self.base) && !defines_tests(&self.head);
        match before {
            Some(file) => self.base.tests.files.push(file.clone()),
            None => self.base.tests.removed.push(path.to_owned()),
        }
        match after {
            Some(bytes) => self.head.tests.write(path, bytes),
            None => self.head.tests.removed.push(path.to_owned()),
        }
    }

    fn add_source_file(&mut self, path: &str, [before, after]: [Option<&str>; 2]) {
        if before == after {
            return;
        }
        self.source_files.push(path.to_owned());
        for (side, text) in [(&mut self.base, before), (&mut self.head, after)] {
            side.code.extend(text.map(|text| format!("{path}\n{text}\n")));
        }
    }

    fn add_rust_file(&mut self, path: &str, texts: &[Option<String>; 2], before_a_rename: Option<&BaseFile>) {
        let [before, after] = texts.each_ref().map(|text| text.as_deref().map(inline::split));
        self.add_source_file(path, [&before, &after].map(|parts| Some(parts.as_ref()?.code.trim_end())));
        let (old_path, before) = match before_a_rename {
            Some(file) => (file.path.as_str(), Some(inline::split(&decode(&file.bytes)))),
            None => (path, before),
        };
        if let (Some(before), Some(after)) = (before, after)
            && before.tests != after.tests
        {
            self.base.tests.write(path, inline::join(&after, &before));
            self.head.tests.write(old_path, inline::join(&before, &after));
        }
    }
}

/// Of the changed files that are neither code nor settings, those whose name stands in a file of tests.
fn named_by_tests(
    changed: &BTreeSet<String>,
    with_tests: &BTreeSet<&str>,
    workspace: &mut Workspace,
) -> Result<BTreeSet<String>, Cause> {
    let name_of = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let may_be_data =
        |path: &&String| Language::of(path).is_none() && !languages::is_settings(path) && !languages::is_test(path);
    let candidates: Vec<_> = changed.iter().filter(may_be_data).collect();
    let test_files: Vec<_> = with_tests.iter().filter(|path| languages::is_test(path)).collect();
    if candidates.is_empty() || test_files.is_empty() {
        return Ok(BTreeSet::new());
    }
    let (root, lists) = (workspace.root().to_owned(), format!("{}/{CHANGE}", workspace.root()));
    let names: String = candidates.iter().map(|path| name_of(path) + "\n").collect();
    let files: String = test_files.iter().map(|path| format!("{root}/{SOURCE}/{path}\0")).collect();
    workspace.write(&format!("{lists}/names"), names.as_bytes())?;
    workspace.write(&format!("{lists}/test-files"), files.as_bytes())?;
    let text = r#"xargs -0 grep -shoF -f "$LISTS/names" <"$LISTS/test-files""#;
    let variables = [("LISTS".to_owned(), lists)].into();
    let script = Script { text, variables, stdout_limit: Some(1 << 20), is_quiet: true, ..Script::default() };
    let found = workspace.run_within(script)?.stdout;
    let found = decode(&found);
    let found: BTreeSet<_> = found.lines().collect();
    Ok(candidates.into_iter().filter(|path| found.contains(name_of(path).as_str())).cloned().collect())
}
