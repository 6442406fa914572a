//! `reviewrun gitea setup` and `reviewrun gitlab setup`. With an administrator's token they also change the repository's settings.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;

use super::{BindingArgs, report};
use crate::api::conditions::READY;
use crate::cli::output::{print, remark};
use crate::forge::gitea::Gitea;
use crate::forge::gitlab::GitLab;
use crate::forge::{self, Address, Administer, Error, Pace};
use crate::review::policy::OWN_CHECK;
use crate::review::pull::ForgeKind;
use crate::review::text::some_of;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Bind a repository, and have the forge require the check
    Setup(Setup),
}

#[derive(clap::Args)]
pub struct Setup {
    /// A file that holds the token of the account that reports. Without it, this prints how to make one
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Have merges into the gated branches need the check. At Gitea, a branch with no protection then takes no direct push
    #[arg(long, requires = "token_file", conflicts_with = "observe")]
    protect: bool,
    /// The strong gate: approve each Pass. With --protect, merges need that approval too
    #[arg(long, conflicts_with = "observe")]
    approve_passes: bool,
    /// Add a webhook to this URL: where the forge can reach the Service reviewrun-webhooks, ending in /gitea or /gitlab
    #[arg(long, requires = "webhook_secret_file", value_name = "URL")]
    webhook_url: Option<String>,
    #[command(flatten)]
    binding: BindingArgs,
}

/// What the command needs to know of a kind of forge.
pub trait Kind: Administer + Sized {
    const KIND: ForgeKind;
    async fn sign_in(address: &Address, token: &str) -> forge::Result<Self>;
    fn how_to_make_the_account(address: &Address) -> String;
}

pub fn run<F: Kind>(Command::Setup(setup): Command) -> anyhow::Result<ExitCode> {
    let args = &setup.binding;
    let address = Address::parse(F::KIND, &args.url)?;
    let secrets = args.secrets(setup.token_file.as_deref())?;
    let Some(token) = secrets.get("token") else {
        print(&F::how_to_make_the_account(&address))?;
        return Ok(ExitCode::SUCCESS);
    };
    args.cluster.run(async |cluster| {
        let forge = F::sign_in(&address, token).await.map_err(Error::for_a_user)?;
        forge.check_rights_to_gate()?;
        let mut spec = args.spec(&address);
        spec["approvePasses"] = json!(setup.approve_passes);
        args.store_credential(&cluster, &address, secrets.clone()).await?;
        let mut binding = args.bind(&cluster, &address, spec.clone()).await?;

        if let Some((url, secret)) = setup.webhook_url.as_ref().zip(secrets.get("webhookSecret")) {
            forge.set_webhook(url, secret).await.context("the repository is bound, but has no webhook")?;
        }
        // A check that nothing reports would stop every merge.
        if setup.protect && binding.is(READY) {
            setup.protect(&forge).await.context("the repository is bound, but its protection is unfinished")?;
            binding = args.bind(&cluster, &address, spec).await?;
            binding = super::await_required(&cluster, binding).await;
        }
        let hidden = forge.hidden_teams().await?;
        if !hidden.is_empty() {
            remark(&format!(
                "warning: {} cannot see who is in {}, so their commands and approvals will not count. Add it to those teams, or to Owners.",
                forge.account(),
                some_of(&hidden)
            ));
        }
        report(&binding, &cluster, "With --protect, this command changes the branches' protection for you.")
    })
}

impl Setup {
    async fn protect(&self, forge: &dyn Administer) -> anyhow::Result<()> {
        let mut branches = self.binding.branches.clone();
        if branches.is_empty() {
            branches.push(forge.default_branch().await?);
        }
        for branch in &branches {
            forge.protect(branch, OWN_CHECK, self.approve_passes).await?;
        }
        Ok(())
    }
}

impl Kind for Gitea {
    const KIND: ForgeKind = ForgeKind::Gitea;

    async fn sign_in(address: &Address, token: &str) -> forge::Result<Self> {
        Self::with_token(address, token, Pace::default()).await
    }

    fn how_to_make_the_account(address: &Address) -> String {
        format!(
            "1. Make an account for the gate alone, and give it Administrator access at {url}/settings/collaboration\n\
             2. If people write through teams, add the account to those teams, or to Owners. Gitea hides their members from others.\n\
             3. As that account, make a token at {site}/user/settings/applications\n   \
                It needs to write repository and issue, and to read user and organization.\n\
             4. Run: reviewrun gitea setup {url} --token-file FILE --protect --approve-passes\n",
            url = address.url(),
            site = address.site,
        )
    }
}

impl Kind for GitLab {
    const KIND: ForgeKind = ForgeKind::GitLab;

    async fn sign_in(address: &Address, token: &str) -> forge::Result<Self> {
        Self::with_token(address, token, Pace::default()).await
    }

    fn how_to_make_the_account(address: &Address) -> String {
        format!(
            "1. Make an access token at {url}/-/settings/access_tokens with the role Maintainer and the scope api.\n   \
                A personal token will do, of an account for the gate alone.\n\
             2. Run: reviewrun gitlab setup {url} --token-file FILE --protect --approve-passes\n   \
                In the Free tier, leave --approve-passes out: it has no required approvals.\n",
            url = address.url(),
        )
    }
}
