//! Brings a reviewer's artifacts out of its workspace.

use std::sync::Arc;

use parking_lot::Mutex;

use super::wire::ShimRequest;
use super::{SOURCE, Workspace};
use crate::review::outcome::evidence::{Evidence, MOST_FILES};

impl Workspace {
    /// From now on, what scripts print goes there too.
    pub fn recorded_in(mut self, evidence: Arc<Mutex<Evidence>>) -> Self {
        self.evidence = Some(evidence);
        self
    }

    /// Takes the matching files as they are now. It never fails a review: a workspace that is gone has none.
    pub fn collect(&mut self, patterns: &[String]) {
        let Some(evidence) = self.evidence.clone().filter(|_| !patterns.is_empty()) else { return };
        let dir = format!("{SOURCE}/{}", self.dir());
        let request = ShimRequest::List { dir: dir.clone(), patterns: patterns.to_vec(), limit: MOST_FILES + 1 };
        let listed: Vec<(String, usize)> = self.call(&request, "list the artifacts").unwrap_or_default();
        for (path, size) in listed.into_iter().take(MOST_FILES + 1) {
            if evidence.lock().has_room(&path, size)
                && let Ok(Some(bytes)) = self.read(&format!("{dir}{path}"), size)
            {
                evidence.lock().add(path, bytes);
            }
        }
    }
}
