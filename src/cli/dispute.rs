//! `reviewrun dispute` and `proof`: what an author can do with a model's finding besides repairing it.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use kube::api::PostParams;

use super::cluster::ClusterArgs;
use super::output::{print_line, remark};
use crate::api::ReviewDispute;
use crate::local::decide::Branch;
use crate::review::judgement::Dispute;
use crate::review::record::Record;
use crate::review::text::{inert, inert_line};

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
    id: String,
    /// In the cluster, on this ReviewRun's or ReviewRecord's change [default: this branch, on this machine]
    #[arg(long, visible_alias = "record", value_name = "NAME")]
    run: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn dispute(Args { target: FindingArgs { id, run, cluster }, evidence }: Args) -> anyhow::Result<ExitCode> {
    let dispute = Dispute { finding: id, evidence, ..Dispute::default() };
    let Some(name) = cluster.target(run)? else {
        let id = Branch::lock(Path::new("."), remark)?.dispute(dispute)?.finding;
        print_line(&format!("Disputed {id}. Run `reviewrun review`, and its reviewer judges it again."))?;
        return Ok(ExitCode::SUCCESS);
    };
    cluster.run(async |cluster| {
        let record = cluster.ledger(&name).await?.record;
        let dispute = Dispute { by: cluster.user().await?, ..dispute };
        let object =
            ReviewDispute::against(&record, dispute.aimed_at(&record.spec.ledger).map_err(anyhow::Error::msg)?);
        let id = cluster.api().create(&PostParams::default(), &object).await?.spec.dispute.finding;
        print_line(&format!(
            "Disputed {id}. Its reviewer judges it again in a further round. See `reviewrun status {name}`."
        ))?;
        Ok(ExitCode::SUCCESS)
    })
}

pub fn proof(FindingArgs { id, run, cluster }: FindingArgs) -> anyhow::Result<ExitCode> {
    match cluster.target(run)? {
        None => print_proof(&Branch::read(Path::new("."))?.ledger.record, &id),
        Some(name) => cluster.run(async |cluster| print_proof(&cluster.history(&name).await?.record.spec.ledger, &id)),
    }
}

fn print_proof(record: &Record, id: &str) -> anyhow::Result<ExitCode> {
    let finding = record.finding_from(id).map_err(anyhow::Error::msg)?;
    let test = finding.test().with_context(|| format!("{} has no test as its proof", finding.id))?;
    super::output::print(&inert(&test.patch))?;
    remark(&format!("A model wrote this test: read it before you run it, with: {}", inert_line(&test.command)));
    Ok(ExitCode::SUCCESS)
}
