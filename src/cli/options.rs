//! The groups of options that several commands take, and what each opens.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};

use super::output::{Plain, remark};
use crate::local::artifacts::ArtifactFolder;
use crate::local::{self, Options, Subject};
use crate::model::{Budget, Direct, FallbackLog, Model};
use crate::render::Format;
use crate::repair::bench::TIME_LIMIT;
use crate::review::mask::Masker;
use crate::review::policy::{AgentConfig, ModelConfig, Policy, Reviewer};
use crate::review::text::nearest;
use crate::reviewers::secrets;
use crate::source::{Target, discover};
use crate::workspace::local::SandboxMode;

pub const NO_MODEL: &str = "name a model with --model or REVIEWRUN_MODEL, as anthropic:NAME or openai:NAME";

/// What the paths name. With none, the repository that the user is in.
pub fn targets(paths: &[PathBuf]) -> anyhow::Result<Vec<Target>> {
    let here = [local::root_around(Path::new("."))];
    Ok(discover(if paths.is_empty() { &here } else { paths })?)
}

#[derive(clap::Args)]
pub struct ChangeArgs {
    /// The branch or commit to compare with [default: the default branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Use this policy instead of .reviewrun.yaml
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl ChangeArgs {
    /// With its name.
    pub fn given_policy(&self) -> anyhow::Result<Option<(Policy, String)>> {
        let read = |path: &Path| Ok((super::policy::read(path)?, format!("--policy {}", path.display())));
        self.policy.as_deref().map(read).transpose()
    }

    /// The work tree. The reviewer of `role` is added to the policy's.
    pub fn open(&self, paths: &[PathBuf], role: Option<(Policy, String)>) -> anyhow::Result<Subject> {
        let given = self.given_policy()?;
        let Ok([target]) = <[_; 1]>::try_from(targets(paths)?) else {
            bail!("this works on one repository at a time; name one, or run it there");
        };
        Subject::open(target, self.base.as_deref(), None, given.as_ref())?.with_reviewer(role.as_ref())
    }

    /// For work on a change, of which there must be one.
    pub fn open_change(&self) -> anyhow::Result<Subject> {
        let subject = self.open(&[], None)?;
        subject.nothing_to_review().map_or(Ok(subject), |why| Err(anyhow!("{why}; name another --base")))
    }

    /// For work on the code as it stands, which needs no base branch.
    pub fn open_code(self) -> anyhow::Result<Subject> {
        match self.open(&[], None) {
            Err(error) if self.base.is_none() && error.is::<crate::source::Error>() => {
                Self { base: Some("HEAD".to_owned()), ..self }.open(&[], None)
            }
            opened => opened,
        }
    }
}

#[derive(clap::Args)]
pub struct ModelArgs {
    /// anthropic:NAME or openai:NAME [default: $REVIEWRUN_MODEL, or else the policy's first model]
    #[arg(long, value_name = "API:NAME")]
    pub model: Option<ModelConfig>,
    /// The tokens that the model may use in all. Reviewers have budgets of their own
    #[arg(long, value_name = "N", default_value_t = 2_000_000)]
    max_tokens: u32,
}

/// These commands have hours to work in, which nobody wants to spend waiting for a server.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(120);

/// A model, its budget, and the secrets to keep from it. Dropping it says what was spent.
pub struct Account {
    config: ModelConfig,
    budget: Budget,
    masker: Masker,
    fallbacks: FallbackLog,
}

impl Account {
    pub fn model(&self) -> Model<'_> {
        Model {
            config: &self.config,
            transport: &Direct,
            budget: &self.budget,
            masker: &self.masker,
            fallbacks: &self.fallbacks,
            patience: OUTAGE_PATIENCE,
        }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.fallbacks.notes().iter().for_each(|note| remark(note));
        if !self.budget.spent().is_empty() {
            remark(&format!("It used {}.", self.budget.spent()));
        }
    }
}

impl ModelArgs {
    pub fn account(&self, subject: &Subject) -> anyhow::Result<Option<Account>> {
        let Subject { policy, source, .. } = subject;
        let of_policy = || policy.reviewers.iter().flat_map(|reviewer| reviewer.models()).next().cloned();
        let Some(config) = named_model(self.model.as_ref())?.or_else(of_policy) else { return Ok(None) };
        let budget = Budget::new(self.max_tokens, Instant::now() + TIME_LIMIT);
        Ok(Some(Account {
            config,
            budget,
            masker: secrets::for_helper(policy, source)?,
            fallbacks: FallbackLog::default(),
        }))
    }

    pub fn require(&self, subject: &Subject) -> anyhow::Result<Account> {
        self.account(subject)?.context(NO_MODEL)
    }
}

/// The model of `--model`, or else of the variable.
fn named_model(given: Option<&ModelConfig>) -> anyhow::Result<Option<ModelConfig>> {
    match std::env::var("REVIEWRUN_MODEL") {
        Ok(name) if given.is_none() && !name.is_empty() => {
            name.parse().map(Some).map_err(|why| anyhow!("REVIEWRUN_MODEL: {why}"))
        }
        _ => Ok(given.cloned()),
    }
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
        let artifacts = self.artifacts.as_deref().map(ArtifactFolder::open).transpose()?;
        Ok(Options { only: self.only.clone(), fresh: self.fresh, sandbox: self.sandbox.mode(), artifacts })
    }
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

#[derive(clap::Args)]
pub struct RoleArgs {
    /// Have a model review in this role, such as general or security, beside the policy's reviewers
    #[arg(long, conflicts_with = "policy")]
    pub role: Option<String>,
    /// The model for that role: anthropic:NAME or openai:NAME [default: $REVIEWRUN_MODEL]
    #[arg(long, value_name = "API:NAME", conflicts_with = "policy")]
    pub model: Option<ModelConfig>,
}

impl RoleArgs {
    /// A policy of that one reviewer, and the options that ask for it.
    pub fn policy(&self) -> anyhow::Result<(Policy, String)> {
        let model = named_model(self.model.as_ref())?;
        let model = model.context("give --model, or set REVIEWRUN_MODEL, as anthropic:NAME or openai:NAME")?;
        let agent = AgentConfig { role: self.role.as_deref().map(str::to_lowercase), model, ..AgentConfig::default() };
        let name = agent.role().to_owned();
        let api = format!("{:?}", agent.model.api).to_lowercase();
        let options = format!("--role {name} --model {api}:{}", agent.model.name);
        let reviewer = Reviewer { name, agent: Some(agent), ..Reviewer::default() };
        Ok((Policy { reviewers: vec![reviewer], ..Policy::default() }, options))
    }
}

#[derive(clap::Args)]
pub struct SandboxArgs {
    /// Where commands run
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    sandbox: SandboxMode,
    /// Run the change's code with all your rights
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
}

impl SandboxArgs {
    pub fn mode(&self) -> SandboxMode {
        if self.no_sandbox { SandboxMode::None } else { self.sandbox }
    }
}

/// What every helper that works with a model takes.
#[derive(clap::Args)]
pub struct Common {
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Plain,
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    pub model: ModelArgs,
}
