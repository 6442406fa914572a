//! Secrets in Base64, as Kubernetes, Docker and CI systems keep whole files.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::{Plausibility, Secret, SecretForm};
use crate::review::search::runs;

/// Room for a name and a value, or for a provider's shortest token.
const SHORTEST_ENCODED: usize = 24;
/// `base64` and `openssl` wrap their lines at 76 and 64 characters.
const WRAPPED_LINE: usize = 60;

pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}

/// The text that a value stands for, if it is text in Base64.
pub fn decode(value: &str) -> Option<String> {
    let symbols = || value.trim_end_matches('=').bytes().filter(|byte| !byte.is_ascii_whitespace());
    let as_text = |symbols: Vec<u8>| {
        let bytes = BASE64_STANDARD_NO_PAD.decode(symbols).ok()?;
        bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).then_some(bytes)
    };
    // The start alone tells text from a picture or a name. The rest may be in any script.
    as_text(symbols().take(12).collect())?;
    String::from_utf8(BASE64_STANDARD_NO_PAD.decode(symbols().collect::<Vec<_>>()).ok()?).ok()
}

/// Each stretch of Base64 that stands for text, and that text.
pub fn texts(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let mut done = 0;
    runs(text, SHORTEST_ENCODED, is_base64).filter_map(move |run| {
        if run.start < done {
            return None;
        }
        decode(&text[run.start..run.start + 12])?;
        let mut end = unwrapped_end(text, &run);
        done = end;
        let decoded = decode(&text[run.start..end]).or_else(|| {
            // The line below was not more of it.
            end = run.start + text[run.start..end].rfind('\n')?;
            decode(&text[run.start..end])
        })?;
        let padding = text[end..].bytes().take(2).take_while(|&byte| byte == b'=').count();
        Some((run.start..end + padding, decoded))
    })
}

fn unwrapped_end(text: &str, run: &Range<usize>) -> usize {
    let (mut end, mut length) = (run.end, run.len());
    while length >= WRAPPED_LINE && length % 4 == 0 && text[end..].starts_with(['\r', '\n']) {
        let next = text[end..].trim_start();
        length = next.bytes().take_while(|&byte| is_base64(byte)).count();
        if length == 0 || next[length..].starts_with([':', ' ', '_']) {
            break;
        }
        end = text.len() - next.len() + length;
    }
    end
}

pub fn find(text: &str) -> Vec<Secret> {
    let secret = |(value, decoded): (Range<usize>, String)| {
        let is_real = |inner: &Secret| inner.standing == Plausibility::Real && inner.form != SecretForm::Setting;
        let inner = super::in_plain_text(&decoded).into_iter().find(is_real)?;
        let what = match inner.form {
            SecretForm::Known(super::private_key::WHAT) => "a private key in Base64",
            _ => "a secret in Base64",
        };
        Some(Secret { label: value.clone(), value, form: SecretForm::Known(what), standing: Plausibility::Real })
    };
    texts(text).filter_map(secret).collect()
}
