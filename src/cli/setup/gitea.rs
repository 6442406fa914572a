//! `reviewrun gitea setup`. The account administers the repository, so this can also change its settings.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;

use super::{BindingArgs, report};
use crate::api::conditions::READY;
use crate::cli::output::{print, remark};
use crate::forge::gitea::Gitea;
use crate::forge::{Address, Error, Forge, Pace};
use crate::review::policy::OWN_CHECK;
use crate::review::pull::ForgeKind;
use crate::review::text::some_of;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Bind a repository, and have Gitea require the check
    Setup(Setup),
}

#[derive(clap::Args)]
pub struct Setup {
    /// A file that holds the token of the account that reports. Without it, this prints how to make one
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Have the gated branches' protection require the check. A branch with no protection then takes no direct push
    #[arg(long, requires = "token_file", conflicts_with = "observe")]
    protect: bool,
    /// The strong gate: approve each Pass. With --protect, merges need that approval too
    #[arg(long, conflicts_with = "observe")]
    approve_passes: bool,
    /// Add a webhook to this URL: where Gitea can reach the Service reviewrun-webhooks, ending in /gitea
    #[arg(long, requires = "webhook_secret_file", value_name = "URL")]
    webhook_url: Option<String>,
    #[command(flatten)]
    binding: BindingArgs,
}

pub fn run(Command::Setup(setup): Command) -> anyhow::Result<ExitCode> {
    let args = &setup.binding;
    let address = Address::parse(ForgeKind::Gitea, &args.url)?;
    let secrets = args.secrets(setup.token_file.as_deref())?;
    let Some(token) = secrets.get("token") else {
        print(&how_to_make_the_account(&address))?;
        return Ok(ExitCode::SUCCESS);
    };
    args.cluster.run(async |cluster| {
        let gitea = Gitea::with_token(&address, token, Pace::default()).await.map_err(Error::for_a_user)?;
        gitea.check_rights_to_gate()?;
        let mut spec = args.spec(&address);
        spec["approvePasses"] = json!(setup.approve_passes);
        args.store_credential(&cluster, &address, secrets.clone()).await?;
        let mut binding = args.bind(&cluster, &address, spec.clone()).await?;

        if let Some((url, secret)) = setup.webhook_url.as_ref().zip(secrets.get("webhookSecret")) {
            gitea.set_webhook(url, secret).await.context("the repository is bound, but has no webhook")?;
        }
        // A check that nothing reports would stop every merge.
        if setup.protect && super::has(&binding, READY) {
            setup.protect(&gitea).await.context("the repository is bound, but its protection is unfinished")?;
            binding = args.bind(&cluster, &address, spec).await?;
            binding = super::await_required(&cluster, binding).await;
        }
        let hidden = gitea.hidden_teams().await?;
        if !hidden.is_empty() {
            remark(&format!(
                "warning: {} cannot see who is in {}, so their commands and approvals will not count. Add it to those teams, or to Owners.",
                gitea.account(),
                some_of(&hidden)
            ));
        }
        report(&binding, &cluster, "With --protect, this command changes the branches' protection for you.")
    })
}

impl Setup {
    async fn protect(&self, gitea: &Gitea) -> anyhow::Result<()> {
        let mut branches = self.binding.branches.clone();
        if branches.is_empty() {
            branches.push(gitea.default_branch().await?);
        }
        for branch in &branches {
            gitea.protect(branch, OWN_CHECK, self.approve_passes).await?;
        }
        Ok(())
    }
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
