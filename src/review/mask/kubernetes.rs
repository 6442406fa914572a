//! Manifests in YAML. A Secret's values are secret under any name, and a SealedSecret's are ciphertext.

use std::ops::Range;

use super::look::Look;
use super::{Plausibility, Secret, SecretForm, encoded, name, value};
use crate::review::search::Search;

static SECRET_KIND: Search = Search::new(&["kind: Secret"], r"(?m)^kind: Secret\r?$");
static DATA: Search = Search::new(&[], r"(?m)^(?:data|stringData):\r?\n(?: .*\n?|\r?\n)+");
static ENTRY: Search = Search::new(&[], r#"(?m)^ +([\w.-]+): +["']?([^\s"']+)["']?\r?$"#);
static ENCRYPTED_DATA: Search = Search::new(&["encryptedData:"], r"(?m)^  encryptedData:\r?\n(?:   .*\n?)+");

pub fn find(text: &str) -> Vec<Secret> {
    let mut secrets = Vec::new();
    if !SECRET_KIND.is_in(text) {
        return secrets;
    }
    let mut start = 0;
    for document in text.split_inclusive("\n---") {
        if SECRET_KIND.is_in(document) {
            let blocks = DATA.ranges(document).map(|block| start + block.start..start + block.end);
            secrets.extend(blocks.flat_map(|block| entries(text, block)));
        }
        start += document.len();
    }
    secrets
}

fn entries(text: &str, block: Range<usize>) -> impl Iterator<Item = Secret> {
    ENTRY.captures(&text[block.clone()]).filter_map(move |entry| {
        let group = |index| entry.get(index).map(|it| block.start + it.start()..block.start + it.end());
        let (label, value) = (group(1)?, group(2)?);
        let decoded = encoded::decode(&text[value.clone()]);
        let plain = decoded.as_deref().unwrap_or(&text[value.clone()]).trim_end();
        let is_real =
            value::standing(plain, Look::Mixed) == Plausibility::Real && !name::is_attribute(&text[label.clone()]);
        let form = SecretForm::Known("a Kubernetes Secret's value");
        is_real.then_some(Secret { value, label, form, standing: Plausibility::Real })
    })
}

/// Ciphertext is hidden, and not reported. The secrets are in order.
pub fn excuse_ciphertext(text: &str, secrets: &mut [Secret]) {
    for block in ENCRYPTED_DATA.ranges(text) {
        let first = secrets.partition_point(|secret| secret.value.start < block.start);
        for secret in secrets[first..].iter_mut().take_while(|secret| secret.value.start < block.end) {
            // `kubeseal` writes nothing shorter, so this is a value that somebody forgot to seal.
            if secret.standing == Plausibility::Real && secret.value.len() >= 100 {
                secret.standing = Plausibility::Doubtful;
            }
        }
    }
}
