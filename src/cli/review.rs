//! `reviewrun review`: the same reviewers and gate, with no cluster.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::options::{ChangeArgs, RoleArgs, RoundArgs, targets};
use super::output::{print, remark};
use super::{input, rules};
use crate::job::{Conversation, Job};
use crate::local::{self, Options, Progress, Subject};
use crate::render::venue::quoted;
use crate::render::{self, Format, Report};
use crate::review::conclusion::{ReviewerRow, Standing};
use crate::review::text::some_of;
use crate::source::{Source, Target};
use crate::workspace::local::SandboxMode;

/// As much as `source` takes, which refuses more.
const MAX_DIFF_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Repositories, folders or files [default: the repository that you are in]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    change: ChangeArgs,
    /// Review this commit instead of the work tree
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Review a unified diff of the files under PATH; - reads standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["base", "head"])]
    diff: Option<PathBuf>,
    /// Review this pull request's head, honor the waivers and approvals in its comments, and keep a summary there
    #[arg(long, value_name = "N", conflicts_with_all = ["paths", "base", "head", "diff", "only"])]
    pr: Option<u32>,
    /// With --pr: let an author with write access waive and approve their own change
    #[arg(long, requires = "pr")]
    authors_may_decide: bool,
    #[command(flatten)]
    role: RoleArgs,
    #[command(flatten)]
    round: RoundArgs,
}

pub fn main(mut args: Args) -> anyhow::Result<ExitCode> {
    let root = local::root_around(Path::new("."));
    let job = if args.paths.is_empty() && args.diff.is_none() { Job::around(&root)? } else { None };
    let conversation =
        args.pr.map(|number| Conversation::open(&root, job.as_ref(), number, args.authors_may_decide)).transpose()?;
    if let Some(Conversation { pull, .. }) = &conversation {
        args.change.base = Some(fetched(&root, format!("origin/{}", pull.base))?);
        args.head = Some(fetched(&root, pull.head.commit.to_string())?);
    } else if let (None, Some(base)) = (&args.change.base, job.as_ref().and_then(|job| job.base.clone())) {
        args.change.base = Some(fetched(&root, base)?);
    }

    let mut subjects = subjects(&args)?;
    let options = args.round.options(&subjects)?;
    ensure!(
        conversation.is_none() || options.sandbox != SandboxMode::None,
        "with no sandbox, the change's code could read the token that --pr needs; leave one of the two out"
    );
    if let Some(place) = &args.round.explain {
        return rules::explain_line(place, &subjects);
    }
    let several = subjects.len() > 1;
    if subjects.iter().any(|subject| subject.nothing_to_review().is_none()) {
        // Among several repositories, one that nobody touched holds nothing back.
        for subject in subjects.extract_if(.., |subject| subject.nothing_to_review().is_some()) {
            remark(&format!("{} has nothing to review.", label(subject.source.root())));
        }
    }
    let report = |subject: &Subject| {
        let mut options = options.clone();
        if let Some(name) = subject.source.root().file_name().filter(|_| several) {
            options.artifacts = options.artifacts.map(|folder| folder.within(name));
        }
        let repository = several.then(|| label(subject.source.root()));
        let report = match &conversation {
            Some(conversation) => conversation.review(subject, &options, &spinner()?)?,
            None => review(subject, &options)?,
        };
        let venue = report.venue.started_by(&as_typed(), repository.as_deref());
        Ok(Report { repository, venue, ..report })
    };
    let reports = subjects.iter().map(report).collect::<anyhow::Result<Vec<_>>>()?;
    let mut text = args.round.format.render(&reports);
    if let (Some(job), [report]) = (&job, &reports[..]) {
        if let Err(error) = job.leave_reports(&root, report) {
            remark(&format!("warning: {error:#}"));
        }
        if args.round.format == Format::Text {
            text = job.as_plain_text(&text)?;
        }
    }
    print(&text)?;
    Ok(render::verdict(&reports).exit_code().into())
}

/// This command, for the user to repeat.
fn as_typed() -> String {
    let arguments = std::env::args_os().skip(1).map(|argument| quoted(&argument.to_string_lossy()));
    format!("reviewrun {}", arguments.collect::<Vec<_>>().join(" "))
}

/// A job's checkout has only one commit, unless it asks for more.
fn fetched(root: &Path, revision: String) -> anyhow::Result<String> {
    ensure!(
        local::git::commit(root, &revision).is_some(),
        "this checkout lacks {revision}; fetch it (in GitHub Actions, set `fetch-depth: 0`; in GitLab CI, `GIT_DEPTH: 0`), or name another --base"
    );
    Ok(revision)
}

/// One round, with its progress on standard error if that is a terminal.
pub fn review(subject: &Subject, options: &Options) -> anyhow::Result<Report> {
    local::review(subject, options, &spinner()?)
}

fn spinner() -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?;
    Ok(ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear))
}

impl Progress for ProgressBar {
    fn rows(&self, rows: &[ReviewerRow]) {
        let running: Vec<_> = rows.iter().filter(|row| row.outcome == Standing::Running).map(|row| &row.name).collect();
        let settled = rows.iter().filter(|row| row.outcome.is_settled()).count();
        if !self.is_hidden() {
            self.set_message(format!("{settled} of {} done; reviewing: {}", rows.len(), some_of(&running)));
            self.enable_steady_tick(Duration::from_millis(100));
        }
    }

    fn remark(&self, text: &str) {
        self.suspend(|| remark(text));
    }
}

fn subjects(args: &Args) -> anyhow::Result<Vec<Subject>> {
    let has_role = args.role.role.is_some() || args.role.model.is_some();
    let role = has_role.then(|| args.role.policy()).transpose()?;
    let given = args.change.given_policy()?;
    if let Some(diff) = &args.diff {
        ensure!(args.paths.len() <= 1, "--diff takes one PATH at most: the folder that its paths start from");
        let root = args.paths.first().cloned().unwrap_or_else(|| local::root_around(Path::new(".")));
        let source = Source::patch(&input::bytes(diff, MAX_DIFF_BYTES)?, &root)?;
        return Ok(vec![Subject::of(source, given.as_ref())?.with_reviewer(role.as_ref())?]);
    }
    let targets = targets(&args.paths)?;
    let names_a_repository = args.change.base.is_none() || targets.iter().any(|target| target.is_repository);
    ensure!(names_a_repository, "--base needs a git repository; leave it out to review every line of a plain folder");
    let several = targets.len() > 1;
    let open = |target: Target| {
        let name = label(&target.root);
        let subject = Subject::open(target, args.change.base.as_deref(), args.head.as_deref(), given.as_ref());
        let subject = subject.and_then(|subject| subject.with_reviewer(role.as_ref()));
        if several { subject.context(name) } else { subject }
    };
    targets.into_iter().map(open).collect()
}

/// The folder as the user would type it from here.
fn label(root: &Path) -> String {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let shared = here.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let up = here.components().skip(shared).map(|_| std::path::Component::ParentDir);
    let path: PathBuf = up.chain(root.components().skip(shared)).collect();
    if path.as_os_str().is_empty() { ".".to_owned() } else { path.display().to_string() }
}
