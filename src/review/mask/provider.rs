//! Secrets that their provider gives a recognizable format.

use super::{Form, Secret, Standing, value};
use crate::review::search::Search;

const JWT: &str = "a JSON Web Token";

static FORMATS: [(&str, Search); 22] = [
    ("an AWS access key", Search::new(&["AKIA", "ASIA"], r"\bA[KS]IA[A-Z0-9]{16}\b")),
    (
        "a GitHub token",
        Search::new(
            &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
            r"ghs_\d+_[\w.-]{20,}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
        ),
    ),
    ("a GitLab token", Search::new(&["glpat-", "glrt-", "gldt-"], r"gl(?:pat|rt|dt)-[\w.-]{20,}")),
    ("a Slack token", Search::new(&["xox", "xapp-"], r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}")),
    ("a Slack webhook", Search::new(&["hooks.slack"], r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}")),
    ("a Stripe key", Search::new(&["k_live_", "k_test_"], r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}")),
    ("a webhook secret", Search::new(&["whsec_"], r"whsec_[A-Za-z0-9+/=]{24,}")),
    ("an Anthropic key", Search::new(&["sk-ant-"], r"sk-ant-[\w-]{20,}")),
    ("an API key", Search::new(&["sk-"], r"\bsk-(?:(?:proj|svcacct|admin|live|or-v1)-[\w-]{16,}|[A-Za-z0-9]{20,})")),
    ("a Google API key", Search::new(&["AIza"], r"AIza[\w-]{35}\b")),
    ("a Google OAuth secret", Search::new(&["GOCSPX-", "ya29."], r"GOCSPX-[\w-]{24,}|\bya29\.[\w.-]{30,}")),
    ("an npm token", Search::new(&["npm_"], r"\bnpm_[A-Za-z0-9]{36,}")),
    ("a PyPI token", Search::new(&["pypi-AgE"], r"pypi-AgE[\w-]{50,}")),
    ("a Hugging Face token", Search::new(&["hf_"], r"\bhf_[A-Za-z0-9]{34,}")),
    ("a SendGrid key", Search::new(&["SG."], r"\bSG\.[\w-]{22}\.[\w-]{43}")),
    ("a Docker Hub token", Search::new(&["dckr_"], r"dckr_[po]at_[\w-]{27,}")),
    ("a DigitalOcean token", Search::new(&["_v1_"], r"\bdo[opr]_v1_[a-f0-9]{64}")),
    ("a Shopify token", Search::new(&["shp"], r"\bshp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}")),
    ("a Vault token", Search::new(&["hvs.", "hvb."], r"\bhv[sb]\.[\w-]{24,}")),
    ("an age key", Search::new(&["AGE-SECRET"], r"AGE-SECRET-KEY-1[A-Z0-9]{58}")),
    ("an Azure storage key", Search::new(&["AccountKey="], r"AccountKey=[A-Za-z0-9+/]{86}==")),
    (JWT, Search::new(&[".eyJ"], r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}")),
];

pub fn find(text: &str) -> Vec<Secret> {
    let found = FORMATS.iter().flat_map(|(what, format)| format.ranges(text).map(move |range| (*what, range)));
    let secret = |(what, range): (_, std::ops::Range<usize>)| {
        let standing = match &text[range.clone()] {
            token if value::is_placeholder(token) => Standing::Placeholder,
            // Most in source are expired samples. One assigned to a secret-like name is reported as that.
            _ if what == JWT => Standing::Doubtful,
            _ => Standing::Real,
        };
        Secret { label: range.clone(), value: range, form: Form::Known(what), standing }
    };
    found.map(secret).collect()
}
