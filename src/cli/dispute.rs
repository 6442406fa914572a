//! `reviewrun dispute`: an author's evidence against a model's finding.

use std::path::Path;
use std::process::ExitCode;

use kube::api::PostParams;

use super::cluster::{ChartRole, ClusterArgs};
use super::output::{print_line, remark};
use crate::api::ReviewDispute;
use crate::local::decide::BranchLedger;
use crate::review::finding::judgement::Dispute;
use crate::review::ids::FindingId;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: FindingArgs,
    /// Why the finding is wrong: facts that its reviewer can check
    #[arg(long, visible_alias = "reason")]
    evidence: String,
}

#[derive(clap::Args)]
pub struct FindingArgs {
    /// The finding's id, or enough of its start
    pub id: FindingId,
    /// In the cluster, on this ReviewRun's or ReviewRecord's change [default: this branch, on this machine]
    #[arg(long, visible_alias = "record", value_name = "NAME")]
    pub run: Option<String>,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

pub fn dispute(Args { target: FindingArgs { id, run, cluster }, evidence }: Args) -> anyhow::Result<ExitCode> {
    let dispute = Dispute { finding: id, evidence, ..Dispute::default() };
    let Some(name) = cluster.target(run)? else {
        let id = BranchLedger::lock(Path::new("."), remark)?.dispute(dispute)?.finding;
        print_line(&format!("Disputed {id}. Run `reviewrun review`, and its reviewer judges it again."))?;
        return Ok(ExitCode::SUCCESS);
    };
    cluster.run_needing(ChartRole::Submit, async |cluster| {
        let record = cluster.ledger(&name).await?.record;
        let dispute = Dispute { by: cluster.user().await?, ..dispute };
        let object =
            ReviewDispute::against(&record, dispute.aimed_at(&record.spec.ledger).map_err(anyhow::Error::msg)?);
        let id = cluster.api().create(&PostParams::default(), &object).await?.spec.dispute.finding;
        print_line(&format!(
            "Disputed {id}. Its reviewer judges it again in a further round. See `reviewrun status {name} {}`.",
            cluster.options
        ))?;
        Ok(ExitCode::SUCCESS)
    })
}
