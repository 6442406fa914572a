//! Keys, tokens and passwords written into a file.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::mask::{Plausibility, SecretForm};
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "hardcoded-secret",
    severity: Severity::Critical,
    languages: &[],
    what: "A key, token or password written into a file",
    why: "Everyone who can read the repository or its history can use it, even after the line is removed.",
    suggestion: "Read it from the environment or a secret store, and revoke this one if it was ever pushed.",
    example_file: "app.js",
    bad: concat!("const API_KEY = \"sk-", "live-1234567890abcdef\";"),
    good: "const API_KEY = process.env.API_KEY;",
    check,
};

fn check(scan: &Scan) {
    for secret in scan.file.secrets() {
        let (label, value) = (secret.label.clone(), secret.value.clone());
        match (secret.standing, secret.form) {
            (Plausibility::Placeholder, _) => scan.dismiss(&value, "the value is a placeholder"),
            (Plausibility::Doubtful, _) => {
                scan.dismiss(&value, "the value is too short or too plain to be taken for a secret")
            }
            (Plausibility::Real, SecretForm::Known(what)) => {
                scan.report(&[label, value], &format!("{what} is written into the file"))
            }
            (Plausibility::Real, _) if secret.is_literal(scan.file.path) => {
                scan.report(&[value, label], "a secret is written into the file")
            }
            (Plausibility::Real | Plausibility::Reference, _) => scan.dismiss(&value, "the value is not a literal"),
        }
    }
}
