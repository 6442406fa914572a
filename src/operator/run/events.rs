//! An Event for each condition that took a turn worth knowing of.

use kube::Resource;
use kube::runtime::events::{Event, EventType};

use crate::api::conditions::{COMPLETE, READY, RECONCILING, STALLED};
use crate::api::{ReviewRun, ReviewRunStatus};
use crate::operator::context::Context;
use crate::review::reason::Reason;
use crate::review::text;

/// Reasons that only say that things are taking their course.
const ROUTINE: [Reason; 9] = [
    Reason::Admitting,
    Reason::WaitingForChecks,
    Reason::Reviewing,
    Reason::InProgress,
    Reason::NothingBlocking,
    Reason::CleaningUp,
    Reason::NoWorkload,
    Reason::NoSandboxNeeded,
    Reason::NothingCreated,
];

pub fn announce(context: &Context, run: &ReviewRun, before: Option<&ReviewRunStatus>) {
    let Some(status) = &run.status else { return };
    if before.is_none_or(|before| before.verdict.is_none()) {
        crate::operator::metrics::METRICS.count_verdict(run);
    }
    let turns = status.conditions.iter().filter(|condition| {
        let earlier = before.and_then(|before| before.condition(&condition.type_));
        let is_news =
            earlier.is_none_or(|earlier| (&earlier.status, &earlier.reason) != (&condition.status, &condition.reason));
        let repeats_another = [READY, STALLED].contains(&condition.type_.as_str());
        is_news
            && !repeats_another
            && condition.status != "Unknown"
            && !ROUTINE.contains(&Reason::from(condition.reason.as_str()))
    });
    let events: Vec<_> = turns
        .map(|condition| {
            let is_good = match condition.type_.as_str() {
                COMPLETE => status.is_true(READY),
                RECONCILING => false,
                _ => condition.status == "True",
            };
            let subject = condition.type_.rsplit('/').next().unwrap_or_default();
            Event {
                type_: if is_good { EventType::Normal } else { EventType::Warning },
                reason: condition.reason.clone(),
                note: Some(text::head(&format!("{subject}: {}", condition.message), 1000)),
                // The recorder folds events with one reason and action into a series.
                action: subject.to_owned(),
                secondary: None,
            }
        })
        .collect();
    let (recorder, subject) = (context.recorder.clone(), run.object_ref(&()));
    // Events are a courtesy: they neither delay nor fail a reconcile.
    tokio::spawn(async move {
        for event in events {
            tracing::info!(
                run = subject.name,
                namespace = subject.namespace,
                reason = event.reason,
                "{}",
                event.note.as_deref().unwrap_or_default()
            );
            if let Err(error) = recorder.publish(&event, &subject).await {
                tracing::debug!(%error, "an Event was not stored");
            }
        }
    });
}
