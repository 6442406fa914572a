//! Recognizes this round's findings among the earlier ones, and names the new ones.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::review::change::{ChangedPath, Manifest};
use crate::review::digest::digest;
use crate::review::finding::{Finding, FindingScope, State};
use crate::review::ids::{Digest, FindingId};
use crate::review::languages::Language;
use crate::review::policy::Policy;
use crate::review::record::Entry;

/// The files that the change leaves in the head, by each name that an earlier finding may know them by.
pub struct HeadFiles<'a> {
    manifest: &'a Manifest,
    by_path: HashMap<&'a str, &'a ChangedPath>,
    by_origin: HashMap<&'a str, &'a ChangedPath>,
    by_content: HashMap<&'a str, &'a ChangedPath>,
    by_stem: HashMap<&'a str, &'a ChangedPath>,
}

impl<'a> HeadFiles<'a> {
    pub fn of(manifest: &'a Manifest) -> Self {
        let present = || manifest.files.iter().filter(|file| !file.is_deleted());
        Self {
            manifest,
            by_path: present().map(|file| (file.path.as_str(), file)).collect(),
            by_origin: present().map(|file| (file.origin(), file)).collect(),
            by_content: present().filter_map(|file| Some((file.after.as_deref()?, file))).collect(),
            by_stem: present().map(|file| (stem(&file.path), file)).collect(),
        }
    }

    pub fn get(&self, finding: &Finding) -> Option<&'a ChangedPath> {
        self.by_path.get(finding.file.as_deref()?).copied()
    }

    /// Moves an earlier finding to its file's present name.
    pub fn follow(&self, entry: &mut Entry) {
        let Some(path) = entry.finding.file.as_deref().filter(|path| !self.by_path.contains_key(path)) else { return };
        let by_line = || {
            let path = self.manifest.located.get(&entry.finding.fingerprint)?;
            self.by_path.get(path.as_str()).filter(|_| entry.finding.scope == FindingScope::Line)
        };
        let renamed = (self.by_origin.get(entry.origin.as_deref().unwrap_or(path)))
            .or_else(|| self.by_content.get(entry.content.as_deref()?))
            .or_else(by_line)
            .or_else(|| self.by_stem.get(stem(path)).filter(|file| is_retyped(&entry.finding, path, file)));
        if let Some(file) = renamed {
            entry.finding.file = Some(file.path.clone());
        }
    }
}

fn stem(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

/// A guess, as from `cart.js` to `cart.ts`. It is made only for a model's finding, since the model is then asked.
fn is_retyped(finding: &Finding, old_path: &str, file: &ChangedPath) -> bool {
    let languages = Language::of(old_path).zip(Language::of(&file.path));
    finding.judgement.is_some() && languages.is_some_and(|(old, new)| old.is_like(new))
}

/// One way for a finding to be the same as an earlier one with its rule, file and fingerprint.
#[derive(Clone, Copy)]
struct Likeness {
    was_fixed: bool,
    same_neighbors: bool,
    /// The earlier one's reviewer has left the policy, perhaps only by a rename.
    inherited: bool,
}

/// Surest first. Findings that still stand are paired before a fixed one is taken to have returned.
const LIKENESSES: [Likeness; 6] = [
    Likeness { was_fixed: false, same_neighbors: true, inherited: false },
    Likeness { was_fixed: false, same_neighbors: false, inherited: false },
    Likeness { was_fixed: false, same_neighbors: true, inherited: true },
    Likeness { was_fixed: false, same_neighbors: false, inherited: true },
    Likeness { was_fixed: true, same_neighbors: true, inherited: false },
    Likeness { was_fixed: true, same_neighbors: false, inherited: false },
];

impl Likeness {
    fn key(self, finding: &Finding) -> impl std::hash::Hash + Eq {
        let reviewer = (!self.inherited).then_some(&finding.reviewer);
        let context = self.same_neighbors.then_some(&finding.context);
        (reviewer, &finding.rule, &finding.file, &finding.fingerprint, context)
    }
}

/// For each reported finding, the index of the earlier one that it continues.
pub fn pair(policy: &Policy, earlier: &[Entry], reported: &[Finding]) -> Vec<Option<usize>> {
    let mut unpaired: Vec<usize> = (0..earlier.len()).collect();
    // A model's finding that still stands comes back with its id, even if its line was edited.
    let by_id = |finding: &Finding| {
        let is_same = |other: &Finding| (&other.id, &other.reviewer) == (&finding.id, &finding.reviewer);
        finding.judgement.as_ref()?;
        unpaired.iter().position(|&index| is_same(&earlier[index].finding)).map(|place| unpaired.remove(place))
    };
    let mut pairs: Vec<_> = reported.iter().map(by_id).collect();
    // Where like lines cannot be told apart, the open one survives: a waiver must not pass to another line.
    unpaired.sort_by_key(|&index| (earlier[index].finding.state != State::Open, earlier[index].finding.line));
    for likeness in LIKENESSES {
        let mut candidates: HashMap<_, VecDeque<usize>> = HashMap::new();
        for &index in &unpaired {
            let finding = &earlier[index].finding;
            let orphaned = policy.reviewer(&finding.reviewer).is_none();
            if (finding.state == State::Fixed, orphaned) == (likeness.was_fixed, likeness.inherited) {
                candidates.entry(likeness.key(finding)).or_default().push_back(index);
            }
        }
        for (finding, pair) in reported.iter().zip(&mut pairs).filter(|(_, pair)| pair.is_none()) {
            *pair = candidates.get_mut(&likeness.key(finding)).and_then(VecDeque::pop_front);
        }
        let paired: HashSet<_> = pairs.iter().flatten().collect();
        unpaired.retain(|index| !paired.contains(index));
    }
    pairs
}

/// Hands out ids that depend on neither line numbers nor renames since the merge base.
pub struct Ids {
    taken: HashSet<FindingId>,
    like_lines: HashMap<Digest, u32>,
}

impl Ids {
    pub fn after(earlier: &[Entry]) -> Self {
        Self { taken: earlier.iter().map(|entry| entry.finding.id.clone()).collect(), like_lines: HashMap::new() }
    }

    pub fn fresh(&mut self, finding: &Finding, origin: Option<&str>) -> FindingId {
        let file = origin.or(finding.file.as_deref());
        let kind = digest(&(&finding.reviewer, &finding.rule, file, &finding.fingerprint), 32);
        let occurrence = self.like_lines.entry(kind.clone()).or_default();
        loop {
            *occurrence += 1;
            let id = FindingId::from(digest(&(&kind, *occurrence), 12).as_str());
            if self.taken.insert(id.clone()) {
                return id;
            }
        }
    }
}
