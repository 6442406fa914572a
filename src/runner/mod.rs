//! Our container in a reviewer's pod. It alone holds a token: it fetches the task, reviews, and reports.

mod cache;
mod canary;
mod link;
mod live_log;
mod models;
mod pod;
mod registries;
mod routes;

use std::net::SocketAddr;
use std::time::Duration;

pub use self::canary::refuse_second_way_out;
use self::link::Link;
use self::live_log::LiveLog;
use self::models::ThroughGateway;
use self::pod::PodSandbox;
use crate::api::ReviewReportSpec;
use crate::protocol::{self, RunnerReport};
use crate::review::outcome::Outcome;
use crate::review::reason::Reason;
use crate::reviewers::{self, ReviewerServices, Task};

/// The kubelet reports a container's end about a second late.
const KUBELET_LAG: Duration = Duration::from_secs(3);

/// `run` is `namespace/name`. An error means that no report was stored, and the controller reads it from the pod.
pub fn run(gateway: SocketAddr, run: &str) -> anyhow::Result<()> {
    let link = Link::new(gateway, run)?;
    let sandbox = PodSandbox::new(&link, run)?;
    let outside = ThroughGateway::new(&link, run)?;
    let outcome = match link.insist(async |client| client.get_json::<Task>(gateway, protocol::TASK).await) {
        Ok(task) => {
            let log = LiveLog::start(&link, run, &task);
            let services =
                ReviewerServices { sandbox: &sandbox, models: &outside, repository: &outside, keeper: Some(&log) };
            let outcome = reviewers::review(&task, services);
            log.finish();
            outcome
        }
        Err(cause) => Outcome::failed(cause).sealed(""),
    };
    // Only the pod's status can tell whether it was memory, a crash or an eviction. Our own end must not come first.
    if let Some(cause) = outcome.cause.as_ref().filter(|cause| cause.reason == Reason::WorkloadLost) {
        std::thread::sleep(KUBELET_LAG);
        anyhow::bail!("{cause}");
    }
    let outcome = outcome.capped(ReviewReportSpec::FINDINGS_BYTES);
    let report = RunnerReport { outcome, isolated: sandbox.isolated(), cache: sandbox.cache_use() };
    link.insist(async |client| client.post::<()>(gateway, protocol::REPORT, &report).await)?;
    println!("reported: {:?}, {} findings", report.outcome.completion, report.outcome.findings.len());
    Ok(())
}
