//! The tags that `git describe` could name for a commit, with how far back each lies.

use std::collections::{BTreeMap, HashMap};

use crate::review::ids::CommitId;
use crate::source::Result;
use crate::source::git::repository::GitRepository;
use crate::source::git::{self, Git};

/// How many commits are searched: the first number, and the second if those have no tag.
const WINDOWS: [usize; 2] = [1000, 20_000];
const SERIES: usize = 8;
/// The latest tag of a series is not always the nearest: it may be on a maintenance branch that was merged.
const CANDIDATES_IN_A_SERIES: usize = 3;

#[derive(Clone)]
pub struct Tag {
    pub name: String,
    /// When it was made, if it is annotated.
    pub annotated_at: Option<u64>,
}

pub struct Tagged {
    pub commit: CommitId,
    pub tags: Vec<Tag>,
}

/// Tags that a `--match` is unlikely to tell apart, such as `v1.2` and `v1.3.1`.
#[derive(PartialEq, Eq)]
struct Series {
    /// What stands before the version. `None` for a name with no version.
    prefix: Option<String>,
    has_suffix: bool,
    is_annotated: bool,
}

impl Series {
    fn of(tag: &Tag) -> Self {
        let start = tag.name.find(|character: char| character.is_ascii_digit()).unwrap_or(tag.name.len());
        let (prefix, rest) = tag.name.split_at(start);
        let has_suffix = rest.contains(|character: char| !character.is_ascii_digit() && character != '.');
        let is_version = rest.contains('.') || !(rest.is_empty() || has_suffix);
        Self { prefix: is_version.then(|| prefix.to_owned()), has_suffix, is_annotated: tag.annotated_at.is_some() }
    }
}

/// The nearest tagged commit of each series, by the distance that `git describe` would print.
pub fn nearest(repository: &GitRepository, head: &CommitId) -> Result<BTreeMap<usize, Tagged>> {
    let tags = by_commit(repository)?;
    let mut series: Vec<(Series, Vec<CommitId>)> = Vec::new();
    for commit in tagged_ancestors(repository, head, &tags)? {
        for own in tags[&commit].iter().map(Series::of) {
            match series.iter_mut().find(|(known, _)| *known == own) {
                Some((_, commits)) if commits.last() == Some(&commit) => {}
                Some((_, commits)) => commits.push(commit.clone()),
                None => series.push((own, vec![commit.clone()])),
            }
        }
    }
    let mut nearest = BTreeMap::new();
    for (_, commits) in series.into_iter().take(SERIES) {
        let candidates = commits.into_iter().take(CANDIDATES_IN_A_SERIES);
        let measured = candidates.map(|commit| Ok((distance(repository, &commit, head)?, commit)));
        let best = measured.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(|(distance, _)| *distance);
        if let Some((distance, commit)) = best.filter(|(distance, _)| *distance < WINDOWS[1]) {
            nearest.entry(distance).or_insert_with(|| Tagged { tags: tags[&commit].clone(), commit });
        }
    }
    Ok(nearest)
}

/// How many commits `head` has that `ancestor` lacks, up to the widest window.
pub fn distance(repository: &GitRepository, ancestor: &CommitId, head: &CommitId) -> Result<usize> {
    let options = [format!("--max-count={}", WINDOWS[1]), format!("{ancestor}..{head}")];
    let count = repository.git().args(["rev-list", "--count"]).args(options).run()?;
    Ok(git::line(&count).parse().unwrap_or(WINDOWS[1]))
}

fn by_commit(repository: &GitRepository) -> Result<HashMap<CommitId, Vec<Tag>>> {
    let format = "--format=%(objectname) %(*objectname) %(creatordate:unix) %(refname:lstrip=2)";
    let listed = repository.git().args(["for-each-ref", format, "refs/tags"]).run()?;
    let mut tags: HashMap<_, Vec<_>> = HashMap::new();
    for line in git::line(&listed).lines() {
        let [object, target, time, name] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        let commit = if target.is_empty() { object } else { target };
        let annotated_at = (!target.is_empty()).then(|| time.parse().unwrap_or(0));
        tags.entry(commit.into()).or_default().push(Tag { name: name.to_owned(), annotated_at });
    }
    Ok(tags)
}

/// Latest first.
fn tagged_ancestors(
    repository: &GitRepository,
    head: &CommitId,
    tags: &HashMap<CommitId, Vec<Tag>>,
) -> Result<Vec<CommitId>> {
    let mut tagged = Vec::new();
    for window in WINDOWS {
        if tags.is_empty() || !tagged.is_empty() {
            break;
        }
        let listed = repository.git().args(["rev-list", &format!("--max-count={window}"), head]).run()?;
        tagged.extend(git::line(&listed).lines().filter(|commit| tags.contains_key(*commit)).map(CommitId::from));
    }
    Ok(tagged)
}
