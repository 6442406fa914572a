//! Tells the pull requests on which something may have been said from those whose comments need no reading.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::observe::Subject;
use super::records::Tracked;
use crate::review::digest::digest;

/// A pull request's times have whole seconds, so one that changed lately may have changed again unseen.
const SETTLING: Duration = Duration::from_secs(60);
const LOOK_ANYWAY: Duration = Duration::from_secs(600);

/// By record: a digest of its pull request when it was last dealt with in full, and since when it has been so.
#[derive(Default)]
pub struct Activity(HashMap<String, (String, Instant)>);

impl Activity {
    /// Whether its comments, reviews and events may have changed.
    pub fn is_new(&self, subject: &Subject, record: &Tracked) -> bool {
        let is_calm = self.unchanged_for(subject, record).is_some_and(|age| (SETTLING..LOOK_ANYWAY).contains(&age));
        subject.pull.is_some() && !is_calm
    }

    pub fn note_dealt_with(&mut self, subject: &Subject, record: &Tracked) {
        if self.unchanged_for(subject, record).is_none_or(|age| age >= LOOK_ANYWAY) {
            self.0.insert(record.name.clone(), (state(subject, record), Instant::now()));
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|record, _| is_kept(record));
    }

    pub fn forget(&mut self, record: &Tracked) {
        self.0.remove(&record.name);
    }

    fn unchanged_for(&self, subject: &Subject, record: &Tracked) -> Option<Duration> {
        let (known, since) = self.0.get(&record.name)?;
        (*known == state(subject, record)).then(|| since.elapsed())
    }
}

fn state(subject: &Subject, record: &Tracked) -> String {
    digest(&(&subject.pull, &record.current), 16)
}
