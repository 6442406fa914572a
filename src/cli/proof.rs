//! `reviewrun proof`: a finding's test, as a patch.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};

use super::dispute::FindingArgs;
use super::output::{print, remark};
use crate::local::decide::BranchLedger;
use crate::review::finding::failure::CHANGED_BEHAVIOR;
use crate::review::finding::judgement::ProofTest;
use crate::review::finding::{Finding, NEW_CRASH, NEW_HANG, UNTESTED_BEHAVIOR};
use crate::review::policy::TestRule;
use crate::review::text::{inert, inert_line};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: FindingArgs,
    /// For a difference in behavior that is meant: print the test of the head's result, not that of the base's
    #[arg(long)]
    accept: bool,
}

pub fn run(Args { target: FindingArgs { id, run, cluster }, accept }: Args) -> anyhow::Result<ExitCode> {
    let Some(name) = cluster.target(run)? else {
        let record = BranchLedger::read(Path::new("."))?.ledger.record;
        return print_test(record.finding_from(&id).map_err(anyhow::Error::msg)?, accept);
    };
    cluster.run(async |cluster| {
        let ledger = cluster.history(&name).await?;
        let latest = ledger.record.spec.ledger.finding_from(&id).map_err(anyhow::Error::msg)?;
        print_test(ledger.finding_of_run(&latest.id).unwrap_or(latest), accept)
    })
}

fn print_test(finding: &Finding, accept: bool) -> anyhow::Result<ExitCode> {
    if let Some(test) = test_without_patch(finding).filter(|_| !accept) {
        print(&format!("{}\n", inert(test)))?;
        remark("This is no patch, so add the test by hand. A patch is not kept if it is very long or holds a secret.");
        return Ok(ExitCode::SUCCESS);
    }
    let (test, about) = choose(finding, accept)?;
    print(&inert(&test.patch))?;
    remark(&format!("{about} Run it with: {}", inert_line(&test.command)));
    Ok(ExitCode::SUCCESS)
}

/// The text of a `behavior` finding's test, if that is all that was kept of it.
fn test_without_patch(finding: &Finding) -> Option<&str> {
    let is_behaviors = [NEW_CRASH, NEW_HANG, UNTESTED_BEHAVIOR, CHANGED_BEHAVIOR].contains(&finding.rule.as_str());
    if is_behaviors && finding.tests.is_none() { finding.proof.as_deref() } else { None }
}

/// The test, and what its reader should know of it.
fn choose(finding: &Finding, accept: bool) -> anyhow::Result<(&ProofTest, &'static str)> {
    let id = &finding.id;
    match (&finding.tests, accept) {
        (Some(tests), false) if finding.rule == TestRule::UntestedChange.id() => {
            Ok((&tests.keep, "This test passes on the head, and fails with the edit that no other test notices."))
        }
        (Some(tests), false) => {
            Ok((&tests.keep, "This test passes on the base, and fails until the code is repaired."))
        }
        (Some(tests), true) => {
            let test = tests
                .accept
                .as_ref()
                .with_context(|| format!("no test can pin what the head does in {id}; repair or waive it"))?;
            Ok((test, "This test passes on the head and fails on the base. Commit it if that result is meant."))
        }
        (None, false) => {
            let test = finding.test().with_context(|| format!("{id} has no test as its proof"))?;
            Ok((test, "A model wrote this test: read it before you run it."))
        }
        (None, true) => {
            bail!("{id} has no test of the head's result; --accept is for the differences that `behavior` finds")
        }
    }
}
