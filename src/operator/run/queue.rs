//! Shares the limit on live pods: each free place goes to the namespace that has the fewest, and there to the oldest run.
//! The last places go only to namespaces that have none.
//!
//! It is rebuilt from the runs' statuses, so a new controller counts the pods that the last one started.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use parking_lot::Mutex;

use crate::api::settings::{ByNamespace, FairShare};
use crate::api::{ReviewRun, ReviewerStatus};
use crate::operator::metrics::METRICS;
use crate::review::conclusion::Standing;
use crate::review::text::count;

type RunRef = ObjectRef<ReviewRun>;

pub struct Queue {
    limit: usize,
    /// How many of those places are kept for namespaces with no live pod.
    reserved: usize,
    caps: ByNamespace<usize>,
    claims: Mutex<HashMap<RunRef, PodDemand>>,
    wake: UnboundedSender<RunRef>,
}

#[derive(Clone, Copy)]
struct PodDemand {
    created: Timestamp,
    pods: Pods,
    /// The time of its live pods is in the metrics up to here.
    counted: Instant,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pods {
    pub live: usize,
    pub queued: usize,
}

pub struct Grant {
    /// How many pods the run may start now.
    pub pods: usize,
    /// What any others wait for.
    pub holdup: String,
}

pub fn live_pods(reviewers: &[ReviewerStatus]) -> usize {
    reviewers.iter().filter(|reviewer| reviewer.pod_uid.is_some() && reviewer.row.outcome == Standing::Running).count()
}

impl Queue {
    /// With the stream of the runs whose turn has come.
    pub fn new(limit: usize, shares: &FairShare) -> (Self, UnboundedReceiver<RunRef>) {
        let (wake, woken) = unbounded();
        let reserved = (limit * shares.reserved_percent).div_ceil(100);
        (Self { limit, reserved, caps: shares.max_live_pods.clone(), claims: Mutex::default(), wake }, woken)
    }

    /// Notes what the run has and wants, and says how many pods it may start now. Those count as live at once.
    pub fn admit(&self, run: &ReviewRun, live: usize, wanted: usize) -> Grant {
        let (key, mut claims) = (RunRef::from_obj(run), self.claims.lock());
        let created = run.creation_timestamp().map(|created| created.0).unwrap_or_default();
        let claim = PodDemand { created, pods: Pods { live, queued: wanted }, counted: Instant::now() };
        if let Some(earlier) = claims.insert(key.clone(), claim) {
            METRICS.count_pod_time(namespace_of(&key), earlier.pods.live, claim.counted - earlier.counted);
        }
        let mut usage = by_namespace(&claims);
        let mut shares = self.share(&claims, &mut usage);
        let granted = shares.remove(&key).unwrap_or(0);
        let holdup = self.holdup(&usage, namespace_of(&key)).unwrap_or_default();
        match live + wanted {
            0 => claims.remove(&key),
            _ => {
                claims.insert(key, PodDemand { pods: Pods { live: live + granted, queued: wanted - granted }, ..claim })
            }
        };
        shares.into_keys().for_each(|other| _ = self.wake.unbounded_send(other));
        Grant { pods: granted, holdup }
    }

    /// For a run that cannot use a place now. It asks again when it can.
    pub fn step_back(&self, run: &ReviewRun, reviewers: &[ReviewerStatus]) {
        self.admit(run, live_pods(reviewers), 0);
    }

    pub fn retain(&self, is_live: impl Fn(&RunRef) -> bool) {
        self.claims.lock().retain(|key, _| is_live(key));
    }

    /// By namespace.
    pub fn usage(&self) -> BTreeMap<String, Pods> {
        by_namespace(&self.claims.lock())
    }

    /// Hands out the free places, and counts them as live in `usage`.
    fn share(&self, claims: &HashMap<RunRef, PodDemand>, usage: &mut BTreeMap<String, Pods>) -> HashMap<RunRef, usize> {
        let mut shares = HashMap::new();
        loop {
            let free = self.free_places(usage);
            let may_start = |(key, claim): &(&RunRef, &PodDemand)| {
                let namespace = namespace_of(key);
                let is_waiting = claim.pods.queued > shares.get(*key).copied().unwrap_or(0);
                is_waiting && self.obstacle(namespace, usage[namespace].live, free).is_none()
            };
            let rank = |&(key, claim): &(&RunRef, &PodDemand)| {
                (usage[namespace_of(key)].live, claim.created, key.name.clone())
            };
            let Some((next, _)) = claims.iter().filter(may_start).min_by_key(rank) else { return shares };
            *shares.entry(next.clone()).or_default() += 1;
            usage.entry(namespace_of(next).to_owned()).or_default().live += 1;
        }
    }

    fn free_places(&self, usage: &BTreeMap<String, Pods>) -> usize {
        self.limit.saturating_sub(usage.values().map(|pods| pods.live).sum())
    }

    /// Why a namespace with so many live pods gets no further one.
    fn obstacle(&self, namespace: &str, live: usize, free: usize) -> Option<Obstacle> {
        match self.caps.of(namespace) {
            Some(cap) if live >= cap => Some(Obstacle::OwnCap(cap)),
            _ if free == 0 => Some(Obstacle::Full),
            _ if live > 0 && free <= self.reserved => Some(Obstacle::Reserved),
            _ => None,
        }
    }

    fn holdup(&self, usage: &BTreeMap<String, Pods>, namespace: &str) -> Option<String> {
        Some(match self.obstacle(namespace, usage[namespace].live, self.free_places(usage))? {
            Obstacle::OwnCap(cap) => {
                format!(
                    "the namespace {namespace} is at its {} (the chart's fairShare.maxLivePods)",
                    count(cap, "live pod")
                )
            }
            Obstacle::Full => {
                format!("the cluster is at its {} (the chart's maxLivePods)", count(self.limit, "live pod"))
            }
            Obstacle::Reserved => {
                "the cluster's last places are for namespaces with no live pod (the chart's fairShare.reservedPercent)"
                    .into()
            }
        })
    }
}

enum Obstacle {
    OwnCap(usize),
    Full,
    Reserved,
}

fn namespace_of(key: &RunRef) -> &str {
    key.namespace.as_deref().unwrap_or_default()
}

fn by_namespace(claims: &HashMap<RunRef, PodDemand>) -> BTreeMap<String, Pods> {
    let mut usage = BTreeMap::<_, Pods>::new();
    for (key, claim) in claims {
        let pods = usage.entry(namespace_of(key).to_owned()).or_default();
        pods.live += claim.pods.live;
        pods.queued += claim.pods.queued;
    }
    usage
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn run(namespace: &str, name: &str) -> ReviewRun {
        let mut run = ReviewRun::new(name, Default::default());
        run.metadata.namespace = Some(namespace.into());
        run
    }

    #[test]
    fn a_free_place_goes_to_the_namespace_with_the_fewest_pods() {
        let (queue, mut woken) = Queue::new(3, &FairShare::default());
        let admit = |run, live, wanted| queue.admit(run, live, wanted).pods;
        let (first, second, other) = (run("busy", "a"), run("busy", "b"), run("quiet", "z"));
        assert_eq!([admit(&first, 0, 4), admit(&second, 0, 1), admit(&other, 0, 1)], [3, 0, 0]);
        assert_eq!(admit(&first, 2, 1), 0, "its own place is not its to keep");
        assert_eq!(woken.try_recv().unwrap().name, "z");
        assert_eq!(admit(&other, 0, 1), 1);
        admit(&other, 0, 0);
        assert_eq!(woken.try_recv().unwrap().name, "a");
        assert_eq!(queue.usage(), [("busy".to_owned(), Pods { live: 2, queued: 2 })].into());
    }

    #[test]
    fn a_team_stops_at_its_cap_or_at_the_room_for_newcomers_and_is_told_which() {
        let shares = json!({"reservedPercent": 10, "maxLivePods": {"*": 2, "large": 50}});
        let (queue, _woken) = Queue::new(12, &serde_json::from_value(shares).unwrap());
        let arrivals = [
            ("small", 2, "fairShare.maxLivePods"),
            ("large", 8, "fairShare.reservedPercent"),
            ("new", 1, "fairShare.reservedPercent"),
            ("newer", 1, "chart's maxLivePods"),
            ("last", 0, "chart's maxLivePods"),
        ];
        for (namespace, pods, holdup) in arrivals {
            let grant = queue.admit(&run(namespace, "a"), 0, 20);
            assert!(
                grant.pods == pods && grant.holdup.contains(holdup),
                "{namespace}: {} {}",
                grant.pods,
                grant.holdup
            );
        }
    }
}
