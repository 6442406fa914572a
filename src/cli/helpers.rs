//! `reviewrun test-gen`, `describe`, `triage` and `explain --pr`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;

use super::cluster::ClusterArgs;
use super::input;
use super::options::{Common, ModelArgs, NO_MODEL, SandboxArgs};
use super::output::{print, remark, show};
use crate::local::decide::BranchLedger;
use crate::local::{self, Subject};
use crate::render::layout::Excerpt;
use crate::render::{explain, short_head};
use crate::repair::bench::RepairBench;
use crate::repair::pull::PullRequest;
use crate::repair::test_gen::Rejected;
use crate::repair::{checkpoint, describe, test_gen, triage};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text::{inert, inert_line};
use crate::review::verdict::Verdict;
use crate::source::Source;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write tests for the changed code, and keep those that pass
    TestGen {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// Write a pull request description from the code
    Describe(Common),
    /// Sort a feature request: build it, design it, or take it to the team
    Triage {
        /// A file that holds the request; - reads standard input
        #[arg(default_value = "-")]
        request: PathBuf,
        #[command(flatten)]
        common: Common,
    },
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    unless_unfinished(match command {
        Command::TestGen { common, sandbox } => test_gen(&common, &sandbox),
        Command::Describe(common) => describe(&common),
        Command::Triage { request, common } => triage(&request, common),
    })
}

/// A model or a sandbox that fails is no fault of the input.
fn unless_unfinished(result: anyhow::Result<ExitCode>) -> anyhow::Result<ExitCode> {
    match result.as_ref().err().and_then(|error| error.downcast_ref::<Cause>()) {
        Some(cause) if cause.reason != Reason::InvalidPolicy => {
            remark(&format!("error: {cause}"));
            Ok(Verdict::Inconclusive.exit_code().into())
        }
        _ => result,
    }
}

fn test_gen(args: &Common, sandbox: &SandboxArgs) -> anyhow::Result<ExitCode> {
    let subject = args.change.open_change()?;
    let account = args.model.require(&subject)?;
    checkpoint::branch(subject.source.root())?;
    let generated = test_gen::generate(account.model(), &RepairBench::new(&subject, sandbox.mode())?)?;
    let kept = generated.tests.iter().map(|kept| {
        let base = if kept.fails_on_base { "fails on the base" } else { "passes on the base too" };
        format!("Wrote {}: it passes, and {base}. Run it with: {}", kept.test.path, kept.test.command)
    });
    let rejected = generated.rejected.iter().flat_map(rejection);
    let none = generated.tests.is_empty().then(|| "No test ran and passed, so none was kept.".to_owned());
    let suspicions = generated.suspicions.iter().map(|text| format!("The model suspects: {text}"));
    let lines: Vec<_> = kept.chain(rejected).chain(none).chain(suspicions).map(|line| inert_line(&line)).collect();
    show(args.format, &generated, &lines.join("\n"))?;
    Ok(if generated.tests.is_empty() { Verdict::Inconclusive.exit_code().into() } else { ExitCode::SUCCESS })
}

fn rejection(Rejected { path, reason }: &Rejected) -> Vec<String> {
    let (why, output) = reason.split_once('\n').unwrap_or((reason, ""));
    let output = Excerpt::of(output).map(|excerpt| excerpt.shown).unwrap_or_default();
    let mut lines = vec![format!("Did not keep {path}: {why}")];
    lines.extend(output.lines().map(|line| format!("  | {line}")));
    lines
}

fn describe(args: &Common) -> anyhow::Result<ExitCode> {
    let subject = args.change.open_change()?;
    let description = describe::describe(args.model.require(&subject)?.model(), &subject.source, "")?;
    show(args.format, &description, &format!("{}\n\n{}", description.heading(), description.markdown()))?;
    Ok(ExitCode::SUCCESS)
}

fn triage(request: &Path, args: Common) -> anyhow::Result<ExitCode> {
    let request = input::text(request)?;
    ensure!(!request.trim().is_empty(), "the request is empty");
    let subject = args.change.open_code()?;
    let triage = triage::triage(args.model.require(&subject)?.model(), &subject.source, &request)?;
    let list = |label: &str, items: &[String]| {
        items.iter().map(|item| format!("  {label}: {}\n", inert_line(item))).collect::<String>()
    };
    let (reasons, questions) = (list("Why", &triage.reasons), list("Open", &triage.questions));
    let design = triage.design.as_deref().unwrap_or_default();
    show(args.format, &triage, &format!("{}\n{reasons}{questions}\n{design}", triage.decision.words()))?;
    Ok(ExitCode::SUCCESS)
}

/// The gate's word on the pull request, its ledgers in the cluster and on this machine, and a model's summary.
pub fn explain_pull(number: u32, model: &ModelArgs, cluster: &ClusterArgs) -> anyhow::Result<ExitCode> {
    let root = local::root_around(Path::new("."));
    let request = PullRequest::open(&root, number)?;
    let head = &request.pull.head;
    let said = request.readiness(&head.commit)?.map_or("No verdict yet.".to_owned(), |readiness| readiness.text);
    let mut record =
        format!("Pull request {number} is at {}. Its check says:\n{}\n", short_head(&head.commit), inert(&said));
    if cluster.are_given() {
        record += &format!("\n{}", cluster.run(async |cluster| cluster.explain(&request.address()).await)?);
    }
    if let Some(branch) = BranchLedger::read(&root).ok().filter(|branch| branch.name() == head.branch) {
        let name = format!("On this machine, {}", branch.name());
        record += &format!("\n{}", explain::render(&name, &branch.ledger.record, &branch.ledger.waivers));
    }
    print(&record)?;
    request.fetch_head()?;
    let subject = Subject::of(Source::revision(&root, Some(&request.base()), &head.commit)?, None)?;
    let Some(account) = model.account(&subject)? else {
        remark(&format!("For a summary of the code, {NO_MODEL}."));
        return Ok(ExitCode::SUCCESS);
    };
    unless_unfinished(describe::describe(account.model(), &subject.source, &record).and_then(|description| {
        print(&format!("\n{}", description.markdown()))?;
        Ok(ExitCode::SUCCESS)
    }))
}
