//! `reviewrun review`: the same reviewers and gate, with no cluster.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::assist::ChangeArgs;
use super::output::{print, print_line, remark};
use crate::local::artifacts::Folder;
use crate::local::{self, Options, Progress, Subject};
use crate::render::{self, Format, Report};
use crate::review::conclusion::{ReviewerRow, Standing};
use crate::review::policy::{AgentConfig, ModelConfig, Policy, Reviewer};
use crate::review::scope::Scope;
use crate::review::text::{nearest, some_of};
use crate::reviewers::rules;
use crate::source::{Source, discover};
use crate::workspace::local::Mode;

/// Just more than `source` takes, so that it is the one to refuse.
const MAX_DIFF_BYTES: u64 = (256 << 20) + 1;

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
    #[command(flatten)]
    role: RoleArgs,
    #[command(flatten)]
    round: RoundArgs,
}

/// What `review` and `fix` both take.
#[derive(clap::Args)]
pub struct RoundArgs {
    /// Run only this reviewer; repeat it for more
    #[arg(long, value_name = "REVIEWER", value_delimiter = ',')]
    only: Vec<String>,
    /// Run every reviewer again, even if its inputs have not changed
    #[arg(long)]
    fresh: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// Say why each rule did or did not fire on one line, instead of reviewing
    #[arg(long, value_name = "FILE:LINE", conflicts_with = "format")]
    pub explain: Option<String>,
    /// Write the reviewers' full logs and their artifacts to this folder
    #[arg(long, value_name = "DIR")]
    artifacts: Option<PathBuf>,
    #[command(flatten)]
    pub sandbox: SandboxArgs,
}

impl RoundArgs {
    pub fn options(&self, subjects: &[Subject]) -> anyhow::Result<Options> {
        check_names(&self.only, subjects)?;
        let artifacts = self.artifacts.as_deref().map(Folder::open).transpose()?;
        Ok(Options { only: self.only.clone(), fresh: self.fresh, sandbox: self.sandbox.mode(), artifacts })
    }
}

#[derive(clap::Args)]
pub struct RoleArgs {
    /// Have a model review in this role, such as general or security, with no policy
    #[arg(long, conflicts_with = "policy")]
    pub role: Option<String>,
    /// The model for that role: anthropic:NAME or openai:NAME [default: $REVIEWRUN_MODEL]
    #[arg(long, value_name = "API:NAME", conflicts_with = "policy")]
    pub model: Option<ModelConfig>,
}

impl RoleArgs {
    /// A policy of that one reviewer, and its name.
    pub fn policy(&self) -> anyhow::Result<(Policy, String)> {
        let model = self.model.clone().or_else(|| std::env::var("REVIEWRUN_MODEL").ok()?.parse().ok());
        let model = model.context("give --model, or set REVIEWRUN_MODEL, as anthropic:NAME or openai:NAME")?;
        let agent = AgentConfig { role: self.role.as_deref().map(str::to_lowercase), model, ..AgentConfig::default() };
        let name = agent.role().to_owned();
        let reviewer = Reviewer { name: name.clone(), agent: Some(agent), ..Reviewer::default() };
        Ok((Policy { reviewers: vec![reviewer], ..Policy::default() }, format!("--role {name}")))
    }
}

#[derive(clap::Args)]
pub struct SandboxArgs {
    /// Where commands run
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    sandbox: Mode,
    /// Run the change's code with all your rights
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
}

impl SandboxArgs {
    pub fn mode(&self) -> Mode {
        if self.no_sandbox { Mode::None } else { self.sandbox }
    }
}

pub fn main(args: Args) -> anyhow::Result<ExitCode> {
    let mut subjects = subjects(&args)?;
    let options = args.round.options(&subjects)?;
    if let Some(place) = &args.round.explain {
        return explain(place, &subjects);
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
        Ok(Report { repository, ..review(subject, &options)? })
    };
    let reports = subjects.iter().map(report).collect::<anyhow::Result<Vec<_>>>()?;
    print(&args.round.format.render(&reports))?;
    Ok(render::verdict(&reports).exit_code().into())
}

/// One round, with its progress on standard error if that is a terminal.
pub fn review(subject: &Subject, options: &Options) -> anyhow::Result<Report> {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?;
    let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    local::review(subject, options, &spinner)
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
    let given = args.change.given_policy()?.or(has_role.then(|| args.role.policy()).transpose()?);
    if let Some(diff) = &args.diff {
        ensure!(args.paths.len() <= 1, "--diff takes one PATH at most: the folder that its paths start from");
        let root = args.paths.first().cloned().unwrap_or_else(|| local::root_around(Path::new(".")));
        return Ok(vec![Subject::of(Source::patch(&read_diff(diff)?, &root)?, given.as_ref())?]);
    }
    let here = [local::root_around(Path::new("."))];
    let targets = discover(if args.paths.is_empty() { &here } else { &args.paths })?;
    let names_a_repository = args.change.base.is_none() || targets.iter().any(|target| target.is_repository);
    ensure!(names_a_repository, "--base needs a git repository; leave it out to review every line of a plain folder");
    let several = targets.len() > 1;
    let open = |target: crate::source::Target| {
        let name = label(&target.root);
        let subject = Subject::open(target, args.change.base.as_deref(), args.head.as_deref(), given.as_ref());
        if several { subject.context(name) } else { subject }
    };
    targets.into_iter().map(open).collect()
}

fn read_diff(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => io::stdin().take(MAX_DIFF_BYTES).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(MAX_DIFF_BYTES).read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// The folder as the user would type it from here.
fn label(root: &Path) -> String {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let shared = here.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let up = here.components().skip(shared).map(|_| std::path::Component::ParentDir);
    let path: PathBuf = up.chain(root.components().skip(shared)).collect();
    if path.as_os_str().is_empty() { ".".to_owned() } else { path.display().to_string() }
}

fn check_names(only: &[String], subjects: &[Subject]) -> anyhow::Result<()> {
    let names = || subjects.iter().flat_map(|subject| &subject.policy.reviewers).map(|reviewer| reviewer.name.as_str());
    match only.iter().find(|wanted| names().all(|name| name != *wanted)) {
        Some(wrong) => bail!(
            "--only: no reviewer is named `{wrong}`; did you mean `{}`?",
            nearest(wrong, names()).unwrap_or_default()
        ),
        None => Ok(()),
    }
}

pub fn explain(place: &str, subjects: &[Subject]) -> anyhow::Result<ExitCode> {
    let parsed = place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
    let (name, line) = parsed.context("--explain takes FILE:LINE, such as src/app.js:12")?;
    let on_disk = Path::new(name).canonicalize().ok();
    let mut files =
        subjects.iter().flat_map(|subject| subject.source.manifest().files.iter().map(move |file| (subject, file)));
    let from_here = files.clone().find(|(subject, file)| Some(subject.source.root().join(&file.path)) == on_disk);
    let Some((subject, file)) = from_here.or_else(|| files.find(|(_, file)| file.path == name)) else {
        ensure!(on_disk.is_some(), "there is no file {name}");
        print_line(&format!("No rule ran on {name}: it is not part of the change."))?;
        return Ok(ExitCode::SUCCESS);
    };
    let policy = &subject.policy;
    if policy.reviewers.iter().all(|reviewer| reviewer.rules.is_none()) {
        print_line("No rule ran: the policy has no `rules` reviewer.")?;
    }
    for (reviewer, config) in policy.reviewers.iter().filter_map(|reviewer| Some((reviewer, reviewer.rules.as_ref()?)))
    {
        print_line(&format!("{}:{line}, reviewer {}", file.path, reviewer.name))?;
        let selected = Scope::of(reviewer, &policy.gate).select(std::slice::from_ref(file));
        let reasons = match subject.source.read(&selected)?.files.first() {
            Some(file) => rules::explain(reviewer, config, file, line),
            None => vec!["no rule ran: its `paths` or `gate.ignorePaths` leave this file out".to_owned()],
        };
        reasons.iter().try_for_each(|reason| print_line(&format!("  {reason}")))?;
    }
    Ok(ExitCode::SUCCESS)
}
