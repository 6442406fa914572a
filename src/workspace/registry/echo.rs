//! Keeps a credential from the workload when a registry repeats it, as one that hands out a ready `.npmrc` does.

use std::io;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

/// A shorter password may be a plain word, which a package can hold by chance.
const SHORTEST_SECRET: usize = 12;

/// The spellings of one credential.
pub struct Spellings(Vec<Vec<u8>>);

impl Spellings {
    pub fn of(authorization: &str) -> Self {
        let sent = authorization.split_whitespace().last().unwrap_or_default();
        let pair = authorization.strip_prefix("Basic ").and_then(|pair| BASE64_STANDARD.decode(pair).ok());
        let pair = String::from_utf8_lossy(pair.as_deref().unwrap_or_default());
        let secret = match pair.split_once(':') {
            // Some registries take the token as the user's name.
            Some((token, "")) | Some((_, token)) => token,
            None => sent,
        };
        let spellings = [sent.trim_end_matches('='), secret, &BASE64_STANDARD_NO_PAD.encode(secret)].map(Vec::from);
        Self(spellings.into_iter().filter(|spelling| spelling.len() >= SHORTEST_SECRET).collect())
    }

    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|secret| memchr::memmem::find(bytes, secret).is_some())
    }

    /// The same body, broken off before the first byte of a secret.
    pub fn withhold_from(self, body: BoxStream<'static, io::Result<Bytes>>) -> BoxStream<'static, io::Result<Bytes>> {
        let longest = self.0.iter().map(Vec::len).max().unwrap_or(0);
        let start = (self, body.fuse(), Vec::new());
        let chunks = stream::try_unfold(start, move |(secrets, mut body, mut waiting)| async move {
            let held_back = match body.try_next().await? {
                Some(chunk) => {
                    waiting.extend_from_slice(&chunk);
                    // The end may be the start of a secret.
                    longest
                }
                None if waiting.is_empty() => return Ok(None),
                None => 0,
            };
            if secrets.are_in(&waiting) {
                return Err(io::Error::other("the registry's answer holds the credential"));
            }
            let rest = waiting.split_off(waiting.len().saturating_sub(held_back));
            Ok(Some((Bytes::from(waiting), (secrets, body, rest))))
        });
        chunks.fuse().boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::registry::RegistryLogin;

    const TOKEN: &str = "QRSTUVWXYZQRSTUVWXYZ";

    /// What gets through, and whether that is all.
    async fn passed(login: &RegistryLogin, body: &str, chunk_bytes: usize) -> (String, bool) {
        let chunks: Vec<_> = body.as_bytes().chunks(chunk_bytes).map(Bytes::copy_from_slice).map(Ok).collect();
        let results: Vec<_> =
            Spellings::of(&login.authorization).withhold_from(stream::iter(chunks).boxed()).collect().await;
        let bytes: Vec<u8> = results.iter().flatten().flatten().copied().collect();
        (String::from_utf8(bytes).unwrap(), results.iter().all(Result::is_ok))
    }

    #[tokio::test]
    async fn no_byte_of_a_secret_passes_however_the_body_is_cut() {
        let start = "some text ".repeat(9);
        for login in [
            RegistryLogin::bearer(TOKEN, ""),
            RegistryLogin::basic("me", TOKEN, ""),
            RegistryLogin::basic(TOKEN, "", ""),
        ] {
            for chunk_bytes in [1, 7, 95, 1000] {
                assert_eq!(passed(&login, &start, chunk_bytes).await, (start.clone(), true));
                let sent = login.authorization.split_once(' ').unwrap().1;
                for secret in [TOKEN, sent, &BASE64_STANDARD.encode(TOKEN)] {
                    let (text, is_whole) = passed(&login, &format!("{start}{secret} more"), chunk_bytes).await;
                    assert!(start.starts_with(&text) && !is_whole, "{text}");
                }
            }
        }
    }
}
