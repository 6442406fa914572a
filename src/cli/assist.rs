//! What the commands that work with a model share: the change, the model and its budget, and their input.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, anyhow, bail, ensure};
use serde::Serialize;

use super::output::{Plain, print, remark};
use crate::local::{self, Subject};
use crate::model::{Budget, Direct, Model};
use crate::render::json;
use crate::repair::bench::TIME_LIMIT;
use crate::review::policy::{ModelConfig, Policy};
use crate::review::text::{decode, inert};
use crate::source::discover;

pub const NO_MODEL: &str = "name a model with --model or REVIEWRUN_MODEL, as anthropic:NAME or openai:NAME";
const INPUT_MIB: u64 = 64;

#[derive(Default, clap::Args)]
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

    /// The work tree. `given` is a policy that the caller made.
    pub fn open(&self, paths: &[PathBuf], given: Option<(Policy, String)>) -> anyhow::Result<Subject> {
        let given = self.given_policy()?.or(given);
        let here = [local::root_around(Path::new("."))];
        let Ok([target]) = <[_; 1]>::try_from(discover(if paths.is_empty() { &here } else { paths })?) else {
            bail!("this works on one repository at a time; name one, or run it there");
        };
        Subject::open(target, self.base.as_deref(), None, given.as_ref())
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

/// A model and its budget. Dropping it says what was spent.
pub struct Account(ModelConfig, Budget);

impl Account {
    pub fn model(&self) -> Model<'_> {
        Model { config: &self.0, transport: &Direct, budget: &self.1 }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        if !self.1.spent().is_empty() {
            remark(&format!("It used {}.", self.1.spent()));
        }
    }
}

impl ModelArgs {
    pub fn account(&self, policy: &Policy) -> anyhow::Result<Option<Account>> {
        let variable = std::env::var("REVIEWRUN_MODEL").ok().filter(|name| self.model.is_none() && !name.is_empty());
        let variable =
            variable.map(|name| name.parse().map_err(|why| anyhow!("REVIEWRUN_MODEL: {why}"))).transpose()?;
        let of_policy = || policy.reviewers.iter().flat_map(|reviewer| reviewer.models()).next().cloned();
        let config = self.model.clone().or(variable).or_else(of_policy);
        Ok(config.map(|config| Account(config, Budget::new(self.max_tokens, Instant::now() + TIME_LIMIT))))
    }

    pub fn require(&self, policy: &Policy) -> anyhow::Result<Account> {
        self.account(policy)?.context(NO_MODEL)
    }
}

/// A file's text, or standard input's for `-`.
pub fn read_input(path: &Path) -> anyhow::Result<String> {
    let (mut bytes, limit) = (Vec::new(), INPUT_MIB << 20);
    let read = match path.to_str() {
        Some("-") => io::stdin().take(limit + 1).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= limit, "the input is over {INPUT_MIB} MiB; give only the part that matters");
    Ok(decode(&bytes).into_owned())
}

pub fn show(format: Plain, value: &impl Serialize, text: &str) -> io::Result<()> {
    print(&if format == Plain::Json { json::text(value) } else { inert(text.trim_end()) + "\n" })
}
