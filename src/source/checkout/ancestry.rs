//! The history in a workspace's `.git`: one or two real commits, and empty ones that stand in for the rest.
//!
//! They form one line, in which each tag is as far from the head as in the repository. So `git describe` gives the
//! same answer there, with no file or message of any other commit.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use super::tags::{self, Tagged};
use crate::review::ids::CommitId;
use crate::source::Result;
use crate::source::git::repository::GitRepository;
use crate::source::git::scratch::Scratch;
use crate::source::git::{self, Git};

const MESSAGE: &str = "chore: stand in for a commit that is left out\n";
/// With a real commit's id, the ref of the stand-in below it.
const BELOW: &str = "refs/below/";

/// What to add to a `.git` that holds the real commits.
#[derive(Default)]
pub struct Ancestry {
    /// Lines for `info/grafts`, `shallow` and `packed-refs`.
    pub grafts: Vec<String>,
    pub shallow: Option<String>,
    pub refs: Vec<String>,
    made: Option<Scratch>,
}

impl Ancestry {
    /// `merge_base` is `None` where the head is the only real commit.
    pub fn of(repository: &GitRepository, head: &CommitId, merge_base: Option<&CommitId>) -> Result<Self> {
        let tagged = tags::nearest(repository, head)?;
        let mut real = BTreeMap::from([(0, head)]);
        if let Some(merge_base) = merge_base {
            real.insert(place_of(repository, merge_base, head, &tagged)?, merge_base);
        }
        let last = real.keys().chain(tagged.keys()).copied().max().unwrap_or(0);

        let mut ancestry = Self { shallow: real.get(&last).map(ToString::to_string), ..Self::default() };
        ancestry.grafts.extend(real.get(&1).map(|merge_base| format!("{head} {merge_base}")));
        if !tagged.is_empty() {
            let oldest = merge_base.unwrap_or(head);
            ancestry.import(
                repository,
                head.len(),
                &script(&real, &tagged, last, &StandIn::like(repository, oldest)?),
            )?;
        }
        Ok(ancestry)
    }

    /// The folder of the pack that holds the stand-ins and the tags, if there are any.
    pub fn pack_folder(&self) -> Option<PathBuf> {
        self.made.as_ref().map(|made| made.path().join("objects/pack"))
    }

    fn import(&mut self, repository: &GitRepository, id_length: usize, script: &str) -> Result<()> {
        let made = Scratch::over(repository, id_length)?;
        let mut import = made.git();
        import.settings(["fastimport.unpackLimit=0", "pack.compression=1"]).args(["fast-import", "--quiet"]);
        import.input(script.as_bytes())?.run()?;
        let refs = made.git().args(["for-each-ref", "--format=%(objectname) %(refname)"]).run()?;
        for (id, name) in git::line(&refs).lines().filter_map(|line| line.split_once(' ')) {
            match name.strip_prefix(BELOW) {
                Some(real) => self.grafts.push(format!("{real} {id}")),
                None => self.refs.push(format!("{id} {name}")),
            }
        }
        self.made = Some(made);
        Ok(())
    }
}

/// As near to the head as the tags allow, so that `BASE..HEAD` is most often the head alone.
fn place_of(
    repository: &GitRepository,
    merge_base: &CommitId,
    head: &CommitId,
    tagged: &BTreeMap<usize, Tagged>,
) -> Result<usize> {
    if tagged.is_empty() {
        return Ok(1);
    }
    if let Some((distance, _)) = tagged.iter().find(|(_, tagged)| tagged.commit == *merge_base) {
        return Ok(*distance);
    }
    let distance = tags::distance(repository, merge_base, head)?;
    let mut place = tagged.range(..distance).next_back().map_or(1, |(nearer, _)| nearer + 1);
    while tagged.contains_key(&place) {
        place += 1;
    }
    Ok(place)
}

/// Every stand-in has the files and the time of the oldest real commit, so that it changes nothing.
struct StandIn {
    tree: String,
    time: String,
}

impl StandIn {
    fn like(repository: &GitRepository, commit: &CommitId) -> Result<Self> {
        let shown = repository.git().args(["rev-list", "--max-count=1", "--format=%T %ct", commit]).run()?;
        let shown = git::line(&shown);
        let (tree, time) = shown.lines().last().and_then(|line| line.split_once(' ')).unwrap_or((&shown, "0"));
        Ok(Self { tree: tree.to_owned(), time: time.to_owned() })
    }
}

/// For `git fast-import`: the line from its `last` place up to the head.
fn script(real: &BTreeMap<usize, &CommitId>, tagged: &BTreeMap<usize, Tagged>, last: usize, like: &StandIn) -> String {
    let commit_at = |place: usize| real.get(&place).map_or_else(|| format!(":{place}"), ToString::to_string);
    let mut script = String::new();
    for place in (1..=last).rev().filter(|place| !real.contains_key(place)) {
        let above = real.range(..place).next_back().map_or("", |(_, id)| id);
        _ = writeln!(script, "commit {BELOW}{above}\nmark :{place}\ncommitter reviewrun <> {} +0000", like.time);
        _ = write!(script, "data {}\n{MESSAGE}", MESSAGE.len());
        if place < last {
            _ = writeln!(script, "from {}", commit_at(place + 1));
        }
        _ = writeln!(script, "M 040000 {} \"\"\n", like.tree);
    }
    for (place, tagged) in tagged {
        let commit = commit_at(*place);
        for tags::Tag { name, annotated_at } in &tagged.tags {
            _ = match annotated_at {
                Some(time) => writeln!(script, "tag {name}\nfrom {commit}\ntagger reviewrun <> {time} +0000\ndata 0"),
                None => writeln!(script, "reset refs/tags/{name}\nfrom {commit}\n"),
            };
        }
    }
    script
}
