//! Shares the limit on live pods: each free place goes to the namespace that has the fewest, and there to the oldest run.
//!
//! It is rebuilt from the runs' statuses, so a new controller counts the pods that the last one started.

use std::collections::HashMap;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use parking_lot::Mutex;

use crate::api::{ReviewRun, ReviewerStatus};
use crate::review::conclusion::Standing;

type Key = ObjectRef<ReviewRun>;

pub struct Queue {
    limit: usize,
    claims: Mutex<HashMap<Key, Claim>>,
    wake: UnboundedSender<Key>,
}

#[derive(Clone, Copy)]
struct Claim {
    created: Timestamp,
    live: usize,
    wanted: usize,
}

pub fn live_pods(reviewers: &[ReviewerStatus]) -> usize {
    reviewers.iter().filter(|reviewer| reviewer.pod_uid.is_some() && reviewer.row.outcome == Standing::Running).count()
}

impl Queue {
    /// With the stream of the runs whose turn has come.
    pub fn new(limit: usize) -> (Self, UnboundedReceiver<Key>) {
        let (wake, woken) = unbounded();
        (Self { limit, claims: Mutex::default(), wake }, woken)
    }

    /// Notes what the run has and wants, and says how many pods it may start now. Those count as live at once.
    pub fn admit(&self, run: &ReviewRun, live: usize, wanted: usize) -> usize {
        let (key, mut claims) = (Key::from_obj(run), self.claims.lock());
        let created = run.creation_timestamp().map(|created| created.0).unwrap_or_default();
        claims.insert(key.clone(), Claim { created, live, wanted });
        let mut shares = share(&claims, self.limit);
        let granted = shares.remove(&key).unwrap_or(0);
        match live + wanted {
            0 => claims.remove(&key),
            _ => claims.insert(key, Claim { created, live: live + granted, wanted: wanted - granted }),
        };
        shares.into_keys().for_each(|other| _ = self.wake.unbounded_send(other));
        granted
    }

    /// For a run that cannot use a place now. It asks again when it can.
    pub fn step_back(&self, run: &ReviewRun, reviewers: &[ReviewerStatus]) {
        self.admit(run, live_pods(reviewers), 0);
    }

    pub fn retain(&self, is_live: impl Fn(&Key) -> bool) {
        self.claims.lock().retain(|key, _| is_live(key));
    }

    /// Live and queued pods.
    pub fn totals(&self) -> (usize, usize) {
        self.claims.lock().values().fold((0, 0), |(live, queued), claim| (live + claim.live, queued + claim.wanted))
    }
}

fn share(claims: &HashMap<Key, Claim>, limit: usize) -> HashMap<Key, usize> {
    let mut live: HashMap<&Option<String>, usize> = HashMap::new();
    claims.iter().for_each(|(key, claim)| *live.entry(&key.namespace).or_default() += claim.live);
    let mut shares: HashMap<Key, usize> = HashMap::new();
    for _ in live.values().sum()..limit {
        let waiting = claims.iter().filter(|(key, claim)| claim.wanted > shares.get(key).copied().unwrap_or(0));
        let Some((next, _)) = waiting.min_by_key(|(key, claim)| (live[&key.namespace], claim.created, &key.name))
        else {
            break;
        };
        *shares.entry(next.clone()).or_default() += 1;
        *live.entry(&next.namespace).or_default() += 1;
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(namespace: &str, name: &str) -> ReviewRun {
        let mut run = ReviewRun::new(name, Default::default());
        run.metadata.namespace = Some(namespace.into());
        run
    }

    #[test]
    fn a_free_place_goes_to_the_namespace_with_the_fewest_pods() {
        let (queue, mut woken) = Queue::new(3);
        let (first, second, other) = (run("busy", "a"), run("busy", "b"), run("quiet", "z"));
        assert_eq!([queue.admit(&first, 0, 4), queue.admit(&second, 0, 1), queue.admit(&other, 0, 1)], [3, 0, 0]);
        assert_eq!(queue.admit(&first, 2, 1), 0, "its own place is not its to keep");
        assert_eq!(woken.try_recv().unwrap().name, "z");
        assert_eq!(queue.admit(&other, 0, 1), 1);
        queue.admit(&other, 0, 0);
        assert_eq!((woken.try_recv().unwrap().name.as_str(), queue.totals()), ("a", (2, 2)));
    }
}
