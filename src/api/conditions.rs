//! A run's conditions: their types, and how they are read and set.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::ReviewRunStatus;
use crate::review::reason::Reason;
use crate::review::text;

pub const AUTHORIZED: &str = "Authorized";
pub const ISOLATED: &str = "Isolated";
pub const COMPLETE: &str = "Complete";
pub const READY: &str = "Ready";
pub const PUBLISHED: &str = "Published";
pub const CLEANED_UP: &str = "CleanedUp";
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";
/// Of a ReviewRepository.
pub const REQUIRED: &str = "Required";
pub const AUDITED: &str = "Audited";

pub fn of_reviewer(name: &str) -> String {
    format!("reviewer.reviewrun.dev/{name}")
}

/// Sets a condition; `None` is Unknown. Its time moves only when its truth does.
pub fn set(
    conditions: &mut Vec<Condition>,
    kind: &str,
    truth: Option<bool>,
    reason: Reason,
    message: &str,
    now: Timestamp,
) {
    let status = truth.map_or("Unknown", |truth| if truth { "True" } else { "False" });
    let existing = conditions.iter().position(|condition| condition.type_ == kind);
    let unchanged = existing.map(|index| &conditions[index]).filter(|condition| condition.status == status);
    let whole_second = Time(Timestamp::from_second(now.as_second()).unwrap_or(now));
    let condition = Condition {
        type_: kind.to_owned(),
        status: status.to_owned(),
        reason: reason.to_string(),
        message: text::head(&text::inert_line(message), 1024),
        last_transition_time: unchanged.map_or(whole_second, |condition| condition.last_transition_time.clone()),
        observed_generation: None,
    };
    match existing {
        Some(index) => conditions[index] = condition,
        None => conditions.push(condition),
    }
}

impl ReviewRunStatus {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind)
    }

    pub fn is_true(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.status == "True")
    }
}
