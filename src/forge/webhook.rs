//! A webhook delivery: its signature, and the little that is taken from its word.

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Address;

/// Gitea sends GitHub's headers too.
pub const SIGNATURE_HEADER: &str = "x-hub-signature-256";
/// GitLab signs nothing, and sends the secret itself.
pub const TOKEN_HEADER: &str = "x-gitlab-token";
pub const DELIVERY_HEADER: &str = "x-github-delivery";

/// Compares in constant time.
pub fn is_signed(body: &[u8], header: &str, secret: &str) -> bool {
    let claimed = header.strip_prefix("sha256=").and_then(|hex| hex::decode(hex).ok());
    let (Some(claimed), Ok(mac)) = (claimed, Hmac::<Sha256>::new_from_slice(secret.as_bytes())) else { return false };
    !secret.is_empty() && mac.chain_update(body).verify_slice(&claimed).is_ok()
}

/// Compares digests, whose timing tells nothing of the secret.
pub fn is_token(header: &str, secret: &str) -> bool {
    !secret.is_empty() && Sha256::digest(header) == Sha256::digest(secret)
}

/// Deliveries are lost, repeated and reordered, so one is only a hint to read the forge again.
#[derive(Deserialize)]
pub struct Delivery {
    action: Option<String>,
    repository: Option<Repository>,
    project: Option<Repository>,
    check_run: Option<Check>,
    check_suite: Option<Check>,
}

#[derive(Deserialize)]
struct Repository {
    #[serde(alias = "web_url")]
    html_url: Option<String>,
}

#[derive(Deserialize)]
struct Check {
    head_sha: String,
    name: Option<String>,
}

impl Delivery {
    pub fn is_about(&self, address: &Address) -> bool {
        let url = self.project.iter().chain(&self.repository).find_map(|repository| repository.html_url.as_ref());
        let named = url.and_then(|url| Address::parse(address.forge, url).ok());
        named.is_some_and(|named| named.is(address))
    }

    /// The commit on which someone pressed Re-run for this check. No poll can see that.
    pub fn rerun(&self, check_name: &str) -> Option<&str> {
        let check = self.check_run.as_ref().or(self.check_suite.as_ref())?;
        let is_ours = check.name.as_ref().is_none_or(|name| name == check_name);
        (is_ours && self.action.as_deref() == Some("rerequested")).then_some(&check.head_sha)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_signature_of_the_whole_body_is_accepted() {
        let header = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let secret = "It's a Secret to Everybody";
        assert!(is_signed(b"Hello, World!", header, secret));
        assert!(!is_signed(b"Hello, World?", header, secret));
        assert!(!is_signed(b"Hello, World!", header, "another"));
        assert!(["", "sha256=", &header[..40], &header[7..]].iter().all(|bad| !is_signed(
            b"Hello, World!",
            bad,
            secret
        )));
        let under_no_secret = "sha256=b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad";
        assert!(!is_signed(b"", under_no_secret, ""));
    }

    #[test]
    fn only_the_whole_secret_is_its_token() {
        let cases = [("secret", "secret"), ("secre", "secret"), ("", "secret"), ("", "")];
        assert_eq!(cases.map(|(header, secret)| is_token(header, secret)), [true, false, false, false]);
    }
}
