//! Finds a binding's credential, and signs in to its forge.

use std::sync::Arc;

use kube::ResourceExt;

use super::Hub;
use super::trouble::Result;
use crate::api::ReviewRepository;
use crate::forge::{self, Address, Forge};
use crate::review::outcome::Cause;
use crate::review::pull::ForgeKind;
use crate::review::reason::Reason;

/// It lasts until its credential changes.
pub struct Session {
    credential_version: String,
    forge: Arc<dyn Forge>,
}

pub fn address(binding: &ReviewRepository) -> std::result::Result<Address, Cause> {
    Address::parse(binding.spec.forge, &binding.spec.url)
}

pub async fn sign_in(hub: &Hub, binding: &ReviewRepository, session: &mut Option<Session>) -> Result<Arc<dyn Forge>> {
    let address = address(binding)?;
    let credential = hub.credential(binding);
    let Some((credential, login)) = credential.as_ref().and_then(|found| Some((found, found.forge_login()?))) else {
        let remedy = format!("Run `reviewrun {} setup`.", address.forge.lowercase());
        return Err(no_credential(&address, &remedy).into());
    };
    refuse_duplicate(hub, binding, &address)?;
    if let Some(session) = session.as_ref().filter(|session| session.credential_version == credential.version) {
        return Ok(session.forge.clone());
    }
    let forge = forge::open(&address, login, hub.pace(credential, &address)).await?;
    forge.check_rights_to_gate()?;
    *session = Some(Session { credential_version: credential.version.clone(), forge: forge.clone() });
    Ok(forge)
}

pub fn no_credential(address: &Address, remedy: &str) -> Cause {
    let or_an_app = if address.forge == ForgeKind::GitHub { ", or an appId and a privateKey," } else { "" };
    let message =
        format!("No credential with a token{or_an_app} names both {} and this namespace. {remedy}", address.url());
    Cause::new(Reason::NoCredential, message)
}

/// Two bindings under one check name could not give a shared head its worst verdict.
fn refuse_duplicate(hub: &Hub, binding: &ReviewRepository, own: &Address) -> Result<()> {
    let age = |binding: &ReviewRepository| (binding.creation_timestamp(), binding.uid());
    let name = own.name.to_lowercase();
    let elders = hub.bindings.state_filter(|other| {
        // There can be thousands, so a URL is parsed only if it has the name in it.
        let may_be_same = other.spec.mode == binding.spec.mode && other.spec.url.to_lowercase().contains(&name);
        let is_same = may_be_same && address(other).is_ok_and(|other| other.is(own));
        is_same && age(other) < age(binding) && hub.credential(other).is_some()
    });
    let Some(elder) = elders.first() else { return Ok(()) };
    let message = format!(
        "The ReviewRepository {}/{} already reports on this repository in this mode. Add the branches there.",
        elder.namespace().unwrap_or_default(),
        elder.name_any()
    );
    Err(Cause::new(Reason::Duplicate, message).into())
}
