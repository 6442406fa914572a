//! TLS connections that trust any certificate.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::{Search, after};
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "disabled-tls",
    severity: Severity::Warning,
    languages: RuleLanguage::ALL,
    what: "A TLS certificate or host name check that is turned off",
    why: "Anyone on the network path can read and change the traffic.",
    suggestion: "Leave the check on, and trust your own certificate authority if the server has a private one.",
    example_file: "app.py",
    bad: "requests.get(url, verify=False)",
    good: r#"requests.get(url, verify="ca.pem")"#,
    check,
};

const MESSAGE: &str = "TLS verification is turned off";

static SCRIPT: Search = Search::new(
    &["rejectUnauthorized", "strictSSL", "NODE_TLS"],
    r#"(?x)
      \b(?:rejectUnauthorized|strictSSL) \s*[:=]\s* false\b
    | [{,]\s* ["']rejectUnauthorized["'] \s*:\s* false
    | (?: \bNODE_TLS_REJECT_UNAUTHORIZED | \[["']NODE_TLS_REJECT_UNAUTHORIZED["']\] ) \s*[:=]\s* ["'`]?0"#,
);
static PYTHON: Search = Search::new(
    &["verify", "check_hostname", "CERT_NONE"],
    r#"(?x)
      \b(?:verify|verify_ssl|ssl_verify|verify_certs|check_hostname) \s*=\s* False\b
    | \b(?:verify_mode|cert_reqs) \s*=\s* ["']?(?:ssl\.)?CERT_NONE
    | \b_create_unverified_context\b"#,
);
static GO: Search = Search::new(&["InsecureSkipVerify"], r"\bInsecureSkipVerify\s*[:=]\s*true\b");
static RUST: Search = Search::new(
    &["danger_accept", "SslVerifyMode"],
    r"\b(?:tls_)?danger_accept_invalid_(?:certs|hostnames)\(\s*true|\bset_verify\(\s*SslVerifyMode::NONE",
);
static JAVA: Search = Search::new(
    &["Verifier", "VERIFIER", "Trust"],
    r#"(?x)
      \b(?:NoopHostnameVerifier|TrustAllStrategy|InsecureTrustManagerFactory) (?:\.INSTANCE|\()
    | \bALLOW_ALL_HOSTNAME_VERIFIER \s*\)
    | \b\w*[hH]ostnameVerifier\( \s*\([\w\s,]*\)\s* -> \s*true
    | \bcheckServerTrusted\([^()]*\) [\w\s]* \{\s*\}"#,
);

fn check(scan: &Scan) {
    match scan.file.language() {
        Some(RuleLanguage::JavaScript | RuleLanguage::TypeScript) => scan.report_code(&SCRIPT, MESSAGE),
        Some(RuleLanguage::Python) => {
            for (setting, name) in scan.added_code(&PYTHON) {
                let call = name.lineage().nth(3).map_or("", |call| after(call.text(), 0, 20));
                let is_other = name.text() == "verify" && (call.starts_with("jwt.") || call.starts_with("def "));
                scan.report_unless(is_other.then_some("this `verify` is not about TLS"), setting, MESSAGE);
            }
        }
        Some(RuleLanguage::Go) => scan.report_code(&GO, MESSAGE),
        Some(RuleLanguage::Rust) => scan.report_code(&RUST, MESSAGE),
        Some(RuleLanguage::Java) => scan.report_code(&JAVA, MESSAGE),
        None => {}
    }
}
