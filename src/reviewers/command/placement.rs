//! Puts a report's entries on the change's own lines.

use std::collections::HashMap;

use super::matching::FindingKey;
use super::report::{ReportEntry, ReportedPlace};
use super::run::proof;
use crate::review::change::{Change, ChangedFile, Content};
use crate::review::finding::Finding;
use crate::review::mask::quotes;
use crate::review::outcome::Cause;
use crate::review::search::Search;
use crate::review::text;
use crate::workspace::{SOURCE, Workspace, normalize};

const QUOTE_BYTES: usize = 240;
/// The words by which linters are told to pass over code.
static DIRECTIVE: Search =
    Search::new(&[], r"(?i)\b(?:disable|ignore|skip|suppress\w*|no(?:qa|sec|sem|lint|sonar|pmd)\w*|lgtm|codeql)\b");

/// What a reported path stands for.
#[derive(Clone)]
enum ReportedSubject<'a> {
    Changed(&'a ChangedFile),
    Unchanged(String),
    /// Outside the checkout, or one of several files. Nothing shows that the change is not the cause.
    Unknown,
}

/// A finding, and where it stands in the change.
pub struct PlacedFinding {
    pub finding: Finding,
    pub position: Position,
    pub mark: FindingKey,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// A test or a command that failed, wherever it is.
    Failure,
    AddedLine,
    /// A changed file as a whole, or no file of the checkout.
    NoLine,
    /// A line of a changed file that the change does not add.
    OldLine,
    OtherFile,
}

impl PlacedFinding {
    pub fn failure(finding: Finding) -> Self {
        Self { finding, position: Position::Failure, mark: FindingKey::default() }
    }
}

pub struct Placer<'a> {
    change: &'a Change,
    workspace: &'a mut Workspace,
    subjects: HashMap<[String; 2], ReportedSubject<'a>>,
    /// Changed files by their last name.
    namesakes: HashMap<&'a str, Vec<&'a ChangedFile>>,
    /// A file's lines, as they are and masked.
    lines: HashMap<&'a str, (Vec<&'a str>, Vec<String>)>,
    /// A minified file has one long line with a great many findings.
    anchors: HashMap<(&'a str, u32), Finding>,
    /// By file, what [`may_add_directive`] says.
    directives: HashMap<&'a str, bool>,
}

impl<'a> Placer<'a> {
    pub fn new(change: &'a Change, workspace: &'a mut Workspace) -> Self {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for file in &change.files {
            namesakes.entry(last_name(&file.path)).or_default().push(file);
        }
        let (subjects, lines, anchors, directives) = Default::default();
        Self { change, workspace, subjects, namesakes, lines, anchors, directives }
    }

    pub fn place(&mut self, entry: ReportEntry) -> Result<PlacedFinding, Cause> {
        let mut mark = FindingKey::of(&entry, self.workspace);
        let ReportEntry { finding, place, test } = entry;
        let mut finding = self.portable(finding);
        let subject = place.as_ref().map_or(Ok(ReportedSubject::Unknown), |place| self.subject(place))?;
        if let Some(ignore) = &mut finding.ignored {
            ignore.added_by_change &= match subject {
                ReportedSubject::Changed(file) => {
                    *self.directives.entry(&file.path).or_insert_with(|| may_add_directive(file))
                }
                ReportedSubject::Unchanged(_) => false,
                ReportedSubject::Unknown => true,
            };
        }
        let lines = place.as_ref().and_then(line_in_file);
        let line = lines.map(|(first, _)| first);
        if let Some(test) = test {
            let file = match subject {
                ReportedSubject::Changed(file) => Some(file.path.clone()),
                ReportedSubject::Unchanged(path) => Some(path),
                ReportedSubject::Unknown => None,
            };
            let (proof, line) = (finding.proof.as_deref().and_then(proof), file.as_ref().and(line));
            return Ok(PlacedFinding::failure(Finding {
                file,
                line,
                proof,
                ..finding.keyed(&self.workspace.portable(&test))
            }));
        }
        let (finding, position) = match subject {
            ReportedSubject::Changed(file) => {
                mark.file = file.old_path.clone().or(mark.file);
                self.in_changed(keyed_by_message(finding), file, lines)
            }
            ReportedSubject::Unchanged(path) => {
                let key = format!("{path}: {}", finding.message);
                (Finding { file: Some(path), line, ..finding.keyed(&key) }, Position::OtherFile)
            }
            ReportedSubject::Unknown => {
                if let Some(ReportedPlace { paths: [path, _], .. }) = &place {
                    finding.message = format!("{}: {}", self.workspace.portable(path), finding.message);
                }
                (keyed_by_message(finding), Position::NoLine)
            }
        };
        Ok(PlacedFinding { finding, position, mark })
    }

    fn portable(&self, mut finding: Finding) -> Finding {
        let Finding { rule, message, trigger, consequence, suggestion, proof, .. } = &mut finding;
        let optional = [trigger, consequence, suggestion, proof].into_iter().flatten();
        for text in optional.chain([rule, message]) {
            *text = self.workspace.portable(text);
        }
        finding
    }

    fn in_changed(
        &mut self,
        finding: Finding,
        file: &'a ChangedFile,
        lines: Option<(u32, u32)>,
    ) -> (Finding, Position) {
        let (Content::Text(text), Some((first, last))) = (&file.content, lines) else {
            return (finding.in_file(&file.path), Position::NoLine);
        };
        let (all, masked) =
            self.lines.entry(&file.path).or_insert_with(|| (text.text.lines().collect(), quotes(&text.text)));
        if first as usize > all.len() {
            return (finding.in_file(&file.path), Position::NoLine);
        }
        let position = if text.adds(first, last) { Position::AddedLine } else { Position::OldLine };
        let anchor = self.anchors.entry((&file.path, first)).or_insert_with(|| {
            let anchor = Finding::new("", finding.severity, "").on_line(&file.path, first, all);
            Finding { quote: masked.get(first as usize - 1).map(|quote| text::head(quote, QUOTE_BYTES)), ..anchor }
        });
        let Finding { scope, file, line, quote, fingerprint, context, .. } = anchor.clone();
        (Finding { scope, file, line, quote, fingerprint, context, ..finding }, position)
    }

    fn subject(&mut self, place: &ReportedPlace) -> Result<ReportedSubject<'a>, Cause> {
        if let Some(known) = self.subjects.get(&place.paths) {
            return Ok(known.clone());
        }
        let subject = self.resolve(&place.paths)?;
        self.subjects.insert(place.paths.clone(), subject.clone());
        Ok(subject)
    }

    fn resolve(&mut self, paths: &[String; 2]) -> Result<ReportedSubject<'a>, Cause> {
        let readings: Vec<_> = paths.iter().filter_map(|path| in_repository(path, self.workspace)).collect();
        if let Some(file) = readings.iter().find_map(|path| self.change.file(path)) {
            return Ok(ReportedSubject::Changed(file));
        }
        let Some(path) = readings.into_iter().next().filter(|path| !path.is_empty()) else {
            return Ok(ReportedSubject::Unknown);
        };
        // A program may count from another folder, such as the repository's root or a Java source root.
        // Taking its paths at their word would then pass every finding off as old.
        let end = format!("/{}", normalize(&paths[0].replace('\\', "/")).unwrap_or_default());
        let Some(namesakes) = self.namesakes.get(last_name(&end)) else { return Ok(ReportedSubject::Unchanged(path)) };
        if self.workspace.has_source(&path)? {
            return Ok(ReportedSubject::Unchanged(path));
        }
        let meant: Vec<_> =
            namesakes.iter().copied().filter(|file| format!("/{}", file.path).ends_with(&end)).collect();
        Ok(match meant[..] {
            [] => self.changed_at_end_of(&end)?.map_or(ReportedSubject::Unchanged(path), ReportedSubject::Changed),
            [only] => ReportedSubject::Changed(only),
            _ => ReportedSubject::Unknown,
        })
    }

    /// For a path that starts above the checkout, as with a Go module's name: the longest end that names a file.
    fn changed_at_end_of(&mut self, path: &str) -> Result<Option<&'a ChangedFile>, Cause> {
        for end in path.match_indices('/').map(|(slash, _)| &path[slash + 1..]) {
            let changed = self.change.file(end);
            if changed.is_some() || self.workspace.has_source(end)? {
                return Ok(changed);
            }
        }
        Ok(None)
    }
}

/// The path from the repository's root, unless it leads out of it.
pub fn in_repository(reported: &str, workspace: &Workspace) -> Option<String> {
    let schemes = ["file://localhost", "file://", "file:"];
    let path = schemes.iter().find_map(|scheme| reported.strip_prefix(scheme)).unwrap_or(reported);
    if !path.starts_with('/') {
        return normalize(&format!("{}{path}", workspace.dir()));
    }
    let checkout = normalize(&format!("{}/{SOURCE}", workspace.root()))? + "/";
    normalize(path)?.strip_prefix(&checkout).map(str::to_owned)
}

/// The first and last line. In a notebook linters count from the start of a cell, which says nothing of the file.
pub fn line_in_file(place: &ReportedPlace) -> Option<(u32, u32)> {
    let is_notebook = place.paths[0].to_ascii_lowercase().ends_with(".ipynb");
    if is_notebook { None } else { place.lines }
}

/// Reports seldom say where a suppressing comment stands, and it may cover a block or the whole file. So it is the
/// base's only if the change adds no line at all, or if the file has directives and none is on an added line.
fn may_add_directive(file: &ChangedFile) -> bool {
    let Content::Text(text) = &file.content else { return true };
    let is_old = DIRECTIVE.is_in(&text.text) && !text.added_lines().any(|(_, line)| DIRECTIVE.is_in(line));
    !is_old && !text.added.is_empty()
}

/// For a finding with no line to know it by.
fn keyed_by_message(finding: Finding) -> Finding {
    let message = finding.message.clone();
    finding.keyed(&message)
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
