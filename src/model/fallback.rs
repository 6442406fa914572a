//! Turns to a model's `fallback` when it refuses or is away.

use std::collections::{BTreeSet, VecDeque};

use parking_lot::Mutex;

use super::retry::{Backoff, Backup};
use super::{Model, failure};
use crate::review::outcome::Cause;
use crate::review::policy::ModelConfig;

/// What the conversations of one piece of work have learned of their models.
#[derive(Default)]
pub struct FallbackLog {
    /// Later conversations start with the fallback, and do not each wait for these again.
    away: Mutex<Vec<(ModelConfig, Cause)>>,
    notes: Mutex<BTreeSet<String>>,
}

impl FallbackLog {
    /// Which models answered in place of which.
    pub fn notes(&self) -> BTreeSet<String> {
        self.notes.lock().clone()
    }

    fn outage_of(&self, model: &ModelConfig) -> Option<Cause> {
        self.away.lock().iter().find(|(away, _)| away == model).map(|(_, cause)| cause.clone())
    }

    fn set_outage(&self, model: &ModelConfig, outage: Option<&Cause>) {
        let mut away = self.away.lock();
        away.retain(|(away, _)| away != model);
        away.extend(outage.map(|cause| (model.clone(), cause.clone())));
    }
}

impl<'a> Model<'a> {
    /// Does the work with this model, or else from its start with the fallback. If both are away they take turns.
    pub fn or_fallback<R>(&self, mut work: impl FnMut(Model<'a>, Backup) -> Result<R, Cause>) -> Result<R, Cause> {
        let Some(fallback) = self.config.fallback.as_deref() else { return work(*self, Backup::LastResort) };
        let mut own_failure = self.fallbacks.outage_of(self.config);
        let mut fallback_failure = None;
        let mut queue = VecDeque::from([self.config, fallback]);
        if own_failure.is_some() {
            queue.swap(0, 1);
        }
        let mut backoff = Backoff::new(self.patience);
        while let Some(config) = queue.pop_front() {
            let is_own = config == self.config;
            let standing = if queue.is_empty() { Backup::LastResort } else { Backup::Replaceable };
            let result = work(Self { config, ..*self }, standing);
            if is_own {
                self.fallbacks.set_outage(config, result.as_ref().err().filter(|cause| failure::is_outage(cause)));
            }
            let cause = match result {
                Ok(answer) => {
                    if !is_own && let Some(Cause { reason, .. }) = own_failure {
                        let note = format!("{} answered in place of {} ({reason})", fallback.name, self.config.name);
                        self.fallbacks.notes.lock().insert(note);
                    }
                    return Ok(answer);
                }
                Err(cause) if is_own && !failure::calls_for_fallback(&cause) => return Err(cause),
                Err(cause) => cause,
            };
            if standing == Backup::Replaceable && failure::is_outage(&cause) {
                queue.push_back(config);
            }
            *(if is_own { &mut own_failure } else { &mut fallback_failure }) = Some(cause.clone());
            let are_both_away = queue.len() == 2 && fallback_failure.is_some();
            if are_both_away && backoff.wait(self, &cause, None).is_err() {
                break;
            }
        }
        let own = own_failure.expect("the fallback is tried only after a failure");
        Err(match fallback_failure {
            Some(other) => {
                Cause { message: format!("{}. Its fallback failed too: {}", own.message, other.message), ..own }
            }
            None => own,
        })
    }
}
