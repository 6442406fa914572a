//! `reviewrun github setup`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;

use super::{BindingArgs, Secrets, read, report};
use crate::cli::output::print;
use crate::forge::Address;
use crate::review::pull::ForgeKind;

const PERMISSIONS: [(&str, &str); 8] = [
    ("checks", "write"),
    ("pull_requests", "write"),
    ("issues", "write"),
    ("contents", "read"),
    ("statuses", "read"),
    ("actions", "read"),
    ("merge_queues", "read"),
    ("members", "read"),
];
const EVENTS: [&str; 7] =
    ["pull_request", "pull_request_review", "issue_comment", "check_run", "check_suite", "status", "merge_group"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Bind a repository, and say what is left to do at GitHub
    Setup(Setup),
}

#[derive(clap::Args)]
pub struct Setup {
    /// The GitHub App's ID. With no App and no token, this prints how to make the App
    #[arg(long, requires = "private_key", value_name = "ID")]
    app_id: Option<u64>,
    /// The App's .pem file
    #[arg(long, requires = "app_id", value_name = "FILE")]
    private_key: Option<PathBuf>,
    /// A file that holds a token, to report commit statuses with no App
    #[arg(long, conflicts_with = "app_id", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Where GitHub can reach the Service reviewrun-webhooks, ending in /github
    #[arg(long, value_name = "URL")]
    webhook_url: Option<String>,
    #[command(flatten)]
    binding: BindingArgs,
}

pub fn run(Command::Setup(setup): Command) -> anyhow::Result<ExitCode> {
    let args = &setup.binding;
    let address = Address::parse(ForgeKind::GitHub, &args.url)?;
    let secrets = setup.secrets()?;
    if setup.app_id.is_none() && setup.token_file.is_none() {
        print(&setup.how_to_make_the_app(&address)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    args.cluster.run(async |cluster| {
        args.store_credential(&cluster, &address, secrets).await?;
        let binding = args.bind(&cluster, &address, args.spec(&address)).await?;
        report(&binding, &cluster, "GitHub offers a check once it has passed on a pull request.")
    })
}

impl Setup {
    fn secrets(&self) -> anyhow::Result<Secrets> {
        let mut secrets = self.binding.secrets(self.token_file.as_deref())?;
        if let Some((id, path)) = self.app_id.zip(self.private_key.as_deref()) {
            let key = read(path)?;
            ensure!(
                key.starts_with("-----BEGIN"),
                "--private-key is not a .pem file; generate one on the App's settings page"
            );
            secrets.extend([("appId", id.to_string()), ("privateKey", key)]);
        }
        Ok(secrets)
    }

    fn how_to_make_the_app(&self, address: &Address) -> anyhow::Result<String> {
        let mut form = url::Url::parse(&format!("{}/organizations/{}/settings/apps/new", address.site, address.owner))?;
        form.query_pairs_mut()
            .extend_pairs([("name", format!("reviewrun-{}", address.owner)), ("url", address.url())])
            .extend_pairs([("public", "false"), ("webhook_active", &self.webhook_url.is_some().to_string())])
            .extend_pairs(self.webhook_url.iter().map(|url| ("webhook_url", url)))
            .extend_pairs(PERMISSIONS)
            .extend_pairs(self.webhook_url.iter().flat_map(|_| EVENTS).map(|event| ("events[]", event)));
        let secret = if self.webhook_url.is_some() { " --webhook-secret-file FILE" } else { "" };
        Ok(format!(
            "1. Create the App. This form is filled in; for a personal account, leave /organizations/{owner} out:\n   {form}\n\
             2. On its page, note the App ID and generate a private key.\n\
             3. Under Install App, install it on {owner}/{name}.\n\
             4. Run: reviewrun github setup {url} --app-id ID --private-key FILE{secret}\n",
            owner = address.owner,
            name = address.name,
            url = address.url(),
        ))
    }
}
