//! Tells the pull requests on which something may have been said from those whose comments need no reading.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::observe::Subject;
use super::records::Tracked;
use crate::review::digest::digest;
use crate::review::ids::Digest;

/// One that changed lately may have changed again unseen: GitHub's times have whole seconds, and GitLab notes one comment a minute.
const SETTLING: Duration = Duration::from_secs(60);
const LOOK_ANYWAY: Duration = Duration::from_secs(600);

/// By record.
#[derive(Default)]
pub struct Activity(HashMap<String, Unchanged>);

struct Unchanged {
    /// A digest of the pull request when it was last dealt with in full.
    state: Digest,
    since: Instant,
    /// Whether it was dealt with once more after it had had time to settle.
    is_settled: bool,
}

impl Activity {
    /// Whether its comments, reviews and events may have changed.
    pub fn is_new(&self, subject: &Subject, record: &Tracked) -> bool {
        let state = state(subject, record);
        let is_calm = self.0.get(&record.name).is_some_and(|known| known.is_settled && known.holds_for(&state));
        subject.pull.is_some() && !is_calm
    }

    pub fn note_dealt_with(&mut self, subject: &Subject, record: &Tracked) {
        let state = state(subject, record);
        match self.0.get_mut(&record.name).filter(|known| known.holds_for(&state)) {
            Some(known) => known.is_settled = known.since.elapsed() >= SETTLING,
            None => {
                _ = self.0.insert(record.name.clone(), Unchanged { state, since: Instant::now(), is_settled: false })
            }
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|record, _| is_kept(record));
    }

    pub fn forget(&mut self, record: &Tracked) {
        self.0.remove(&record.name);
    }
}

impl Unchanged {
    fn holds_for(&self, state: &str) -> bool {
        self.state == state && self.since.elapsed() < LOOK_ANYWAY
    }
}

fn state(subject: &Subject, record: &Tracked) -> Digest {
    digest(&(&subject.pull, &record.current), 16)
}
