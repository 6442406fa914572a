//! Recognizes secrets, and hides them in any text that leaves a reviewer.
//!
//! The `hardcoded-secret` rule shares these recognizers. The mask also hides what is too doubtful to report.

mod assignment;
mod diff;
mod encoded;
mod kubernetes;
mod look;
mod masker;
mod name;
mod place;
mod private_key;
pub mod provider;
mod syntax;
#[cfg(test)]
pub mod tests;
mod value;

use std::ops::Range;

pub use self::diff::side;
pub use self::masker::{MaskedJson, Masker};
use super::search::is_among;

/// What stands in for a secret, whatever its length.
pub const MASK: &str = "********";
/// No real secret is shorter.
pub const SHORTEST: usize = 8;

const SETTINGS: &str = "env envrc yaml yml properties ini cfg conf cnf config toml xml npmrc pypirc netrc credentials \
    dockerfile service gitconfig s3cfg boto tfvars http";
/// Files in which `NAME=value` may assign one variable to another.
const CODE: &str = "js jsx mjs cjs ts tsx mts cts py pyi go rs java kt rb php c cc cpp h cs swift vue svelte html";

/// Something that is, or stands in the place of, a secret.
#[derive(Clone, Debug)]
pub struct Secret {
    pub value: Range<usize>,
    /// What marks it as a secret, such as the name that it is assigned to.
    pub label: Range<usize>,
    pub form: SecretForm,
    pub standing: Plausibility,
}

impl Secret {
    /// Whether, in the file at this path, the value stands for itself and is not a variable's name.
    pub fn is_literal(&self, path: &str) -> bool {
        match self.form {
            SecretForm::Known(_) | SecretForm::Literal => true,
            SecretForm::Variable => !is_among(&extension(path), CODE),
            SecretForm::Setting => is_settings(path),
        }
    }
}

/// Whether it is a file in which a value needs no quotes.
pub fn is_settings(path: &str) -> bool {
    is_among(&extension(path), SETTINGS) || path.contains(".env.")
}

fn extension(path: &str) -> String {
    path.rsplit(['.', '/']).next().unwrap_or_default().to_ascii_lowercase()
}

/// How a secret was recognized.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SecretForm {
    /// By its own shape or place. The text says what it is, such as "a GitHub token".
    Known(&'static str),
    /// Assigned to a secret-like name, and surely no code: a string, a command's option, or random text.
    Literal,
    /// With no quotes, as in a shell's `NAME=value`. It is a literal in any file but code.
    Variable,
    /// `name: value` or `name = value`, which is a literal only in a settings file.
    Setting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plausibility {
    Real,
    /// Too short or too plain to tell from a label.
    Doubtful,
    /// Says of itself that it is not real.
    Placeholder,
    /// Names where the secret comes from. It is the only kind that is left visible.
    Reference,
}

/// Every secret in the text, in order. They may overlap.
pub fn secrets(text: &str) -> Vec<Secret> {
    let mut secrets = in_plain_text(text);
    secrets.extend(encoded::find(text));
    secrets.sort_by_key(|secret| secret.value.start);
    kubernetes::excuse_ciphertext(text, &mut secrets);
    secrets
}

fn in_plain_text(text: &str) -> Vec<Secret> {
    let recognizers = [provider::find, private_key::find, place::find, assignment::find, kubernetes::find];
    recognizers.iter().flat_map(|find| find(text)).collect()
}

/// What to hide of the text in which `secrets` were found.
fn hidden(secrets: &[Secret]) -> impl Iterator<Item = Range<usize>> {
    secrets.iter().filter(|secret| secret.standing != Plausibility::Reference).map(|secret| secret.value.clone())
}

/// The text with the secrets hidden that it gives away by itself. No line moves. A [`Masker`] knows more.
pub fn mask(text: &str) -> String {
    Masker::default().mask(text)
}

/// Each line as a quote. The text is masked whole, since what marks a secret may stand on another line.
pub fn quotes(text: &str) -> Vec<String> {
    mask(text).lines().map(|line| line.trim_end().to_owned()).collect()
}

/// The text with these stretches hidden. They are sorted by their start, and may overlap.
pub fn cover(text: &str, stretches: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut covered, mut done) = (String::with_capacity(text.len()), 0);
    for stretch in stretches {
        if stretch.end <= done {
            continue;
        }
        covered.push_str(&text[done..stretch.start.max(done)]);
        for line in text[stretch.start.max(done)..stretch.end].split_inclusive('\n') {
            if !line.trim().is_empty() && !covered.ends_with(MASK) {
                covered.push_str(MASK);
            }
            covered.push_str(&line[line.trim_end_matches(['\r', '\n']).len()..]);
        }
        done = stretch.end;
    }
    covered + &text[done..]
}
