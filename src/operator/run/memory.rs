//! What a live run's reconciles would otherwise ask for again and again. Losing it costs only time.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use kube::ResourceExt;
use parking_lot::Mutex;

use crate::api::{ReviewRecord, ReviewReportSpec, ReviewRun};
use crate::review::change::Manifest;

#[derive(Default)]
pub struct RunCache(Mutex<HashMap<String, Remembered>>);

#[derive(Default)]
pub struct Remembered {
    /// The newest version of the run that we have read or written. A cached copy of any other may be stale.
    pub version: Option<String>,
    /// Since when there has been progress that the status does not show.
    pub unwritten: Option<Instant>,
    pub manifest: Option<Arc<Manifest>>,
    /// Whether the manifest has the lines of the record's findings located.
    pub located: bool,
    pub record: Option<Arc<ReviewRecord>>,
    /// By name. Reports never change.
    pub reports: BTreeMap<String, Arc<ReviewReportSpec>>,
}

impl RunCache {
    pub fn with<R>(&self, run: &ReviewRun, use_it: impl FnOnce(&mut Remembered) -> R) -> R {
        use_it(self.0.lock().entry(run.uid().unwrap_or_default()).or_default())
    }

    pub fn retain(&self, keep: impl Fn(&str) -> bool) {
        self.0.lock().retain(|uid, _| keep(uid));
    }

    pub fn forget(&self, run: &ReviewRun) {
        self.0.lock().remove(&run.uid().unwrap_or_default());
    }
}
