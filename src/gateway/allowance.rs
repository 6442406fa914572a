//! Each namespace's tokens for the day.
//!
//! Every gateway process counts in a file of its own, so replicas and restarts add up with no lock between them.

use std::collections::HashMap;

use jiff::civil::Date;
use tokio::sync::Mutex;

use super::refusal::Refusal;
use super::store::Store;
use crate::protocol::stored::{StorePath, TOKENS};
use crate::review::reason::Reason;

pub struct Allowance {
    store: Store,
    process: String,
    /// By namespace: the last day on which this process counted, and its count.
    counts: Mutex<HashMap<String, (Date, u64)>>,
}

impl Allowance {
    pub fn new(store: Store) -> Self {
        Self { store, process: format!("{:016x}/count", fastrand::u64(..)), counts: Mutex::default() }
    }

    /// No call starts whose prompt does not fit. Those under way can take the total past the limit.
    pub async fn check(&self, namespace: &str, day: Date, prompt: u32, limit: u64) -> Result<(), Refusal> {
        let (folder, mut spent) = (StorePath::new(TOKENS, namespace, day.to_string()), 0);
        for other in self.store.list(&folder).await?.iter().filter(|file| file.path != self.process) {
            let count = self.store.read(&folder.join(&other.path)).await?.unwrap_or_default();
            spent += serde_json::from_slice::<u64>(&count).unwrap_or(limit);
        }
        spent += self.counts.lock().await.get(namespace).filter(|own| own.0 == day).map_or(0, |own| own.1);
        if spent + u64::from(prompt) <= limit {
            return Ok(());
        }
        let message = format!(
            "the namespace {namespace} has used {spent} of its {limit} tokens for the day; \
             retry after midnight UTC, or raise the chart's dailyTokens"
        );
        Err(Refusal::forbidden(Reason::BudgetExhausted, message))
    }

    pub async fn charge(&self, namespace: &str, day: Date, tokens: u32) {
        // Held while writing, so that a lower count never lands after a higher one.
        let mut counts = self.counts.lock().await;
        let own = counts.entry(namespace.to_owned()).or_default();
        *own = (day, u64::from(tokens) + if own.0 == day { own.1 } else { 0 });
        let file = StorePath::new(TOKENS, namespace, day.to_string()).join(&self.process);
        if let Err(refusal) = self.store.put(&file, own.1.to_string()).await {
            tracing::warn!(namespace, error = refusal.1.message, "only this process knows of some tokens");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn replicas_add_up_for_each_namespace_and_each_day() {
        let folder = tempfile::tempdir().unwrap();
        let [one, other] = [(); 2].map(|()| Allowance::new(Store::in_folder(folder.path()).unwrap()));
        let (day, next) = (Date::constant(2031, 3, 1), Date::constant(2031, 3, 2));
        for replica in [&one, &one, &other] {
            replica.charge("shop", day, 30).await;
        }
        for (namespace, day, prompt, fits) in
            [("shop", day, 10, true), ("shop", day, 11, false), ("web", day, 100, true), ("shop", next, 100, true)]
        {
            for replica in [&one, &other] {
                assert_eq!(replica.check(namespace, day, prompt, 100).await.is_ok(), fits, "{namespace} {day}");
            }
        }
    }
}
