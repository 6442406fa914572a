//! Credentials in a URL or an Authorization header.

use super::{Form, Secret, Standing, value};
use crate::review::search::{Search, after};

static USERINFO: Search = Search::new(&["://"], r#"://(?:[^\s/:"'`<>]*:([^\s/"'`]+)|([\w.~%-]{16,}))@"#);
static AUTHORIZATION: Search = Search::new(
    &["uthorization", "UTHORIZATION", "Bearer "],
    r#"(?x)
      (?i:authorization) [\\"'\]]* \x20* [:=,] [\x20\\"'`\[]*
      (?i:bearer|basic|token|apikey|negotiate|bot) \x20+ ([\w.~+/=:-]+)
    | (?: (?i:authorization): | Bearer ) \x20 ([\w.~+/=-]{16,})"#,
);
static SAMPLE_HOST: Search =
    Search::new(&[], r"^(?:localhost|127\.|\[::1|host(?:name)?\b[^.-]|[\w.-]*\b(?:example|invalid|test)\b)");
/// Shorter header values are samples such as `user:pass` in Base64.
const SHORTEST_HEADER: usize = 20;

pub fn find(text: &str) -> Vec<Secret> {
    let in_url = find_by(&USERINFO, text, "a password in a URL", |secret| {
        let is_user_only = text[..secret.value.start].ends_with("://");
        is_user_only || SAMPLE_HOST.is_in(after(text, secret.label.end, 100))
    });
    let in_header = find_by(&AUTHORIZATION, text, "a credential for an Authorization header", |secret| {
        secret.value.len() < SHORTEST_HEADER
    });
    in_url.chain(in_header).collect()
}

/// The secret is whichever group took part in the match.
fn find_by<'a>(
    search: &'static Search,
    text: &'a str,
    what: &'static str,
    is_doubtful: impl Fn(&Secret) -> bool + 'a,
) -> impl Iterator<Item = Secret> + 'a {
    search.captures(text).filter_map(move |found| {
        let value = found.iter().skip(1).flatten().next()?.range();
        let standing = value::standing(&text[value.clone()]);
        let mut secret = Secret { value, label: found.get_match().range(), form: Form::Known(what), standing };
        if standing == Standing::Real && is_doubtful(&secret) {
            secret.standing = Standing::Doubtful;
        }
        Some(secret)
    })
}
