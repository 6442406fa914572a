//! Secrets that no name marks, but their place: in a URL, a header, a command, a statement or a login's arguments.

use super::look::Look;
use super::{Plausibility, Secret, SecretForm, value};
use crate::review::search::{Search, after};

struct SecretPlace {
    what: &'static str,
    /// The secret is whichever group takes part in the match. One named `doubtful` is hidden and never reported.
    search: Search,
    least: Look,
    /// Whether any value there is hidden, however it looks.
    hides_all: bool,
}

const IN_URL: &str = "a password in a URL";
const IN_COMMAND: &str = "a password in a command";

static PLACES: [SecretPlace; 12] = [
    SecretPlace {
        what: IN_URL,
        search: Search::new(
            &["://", r":\/\/"],
            r#":\\?/\\?/(?:[^\s/:"'`<>]*:([^\s/"'`]+)|(?P<doubtful>[\w.~%-]{16,}))@"#,
        ),
        least: Look::Phrase,
        hides_all: true,
    },
    SecretPlace {
        what: IN_URL,
        search: Search::new(
            &["@tcp(", "oracle:", "sqlplus ", "&sig="],
            r#"\w:([^\s:"'`]+)@tcp\(|(?:oracle:\w+:|sqlplus (?:-\w+ )?)\w+/([^\s"'`]+)@|&sig=([\w%+/=]{40,})"#,
        ),
        least: Look::Word,
        hides_all: false,
    },
    SecretPlace {
        what: "a credential for an Authorization header",
        search: Search::new(
            &["uthorization", "UTHORIZATION", "Bearer "],
            r#"(?x)
              (?i:authorization) [\\"'\]]* (?: \x20* [:=,] >? | \x20 ) [\x20\\"'`\[]*
              (?i:bearer|basic|token|apikey|api-key|negotiate|bot|ssws) \x20+
              (?: ([\w.~+/=:-]{20,}) | (?P<doubtful>[\w.~+/=:-]+) )
            | (?: (?i:authorization) ["']?:\x20["']? | Bearer\x20 ) (?: ([\w.~+/=-]{20,}) | (?P<short>[\w.~+/=-]{16,}) )"#,
        ),
        least: Look::Word,
        hides_all: true,
    },
    SecretPlace {
        what: "a session's cookie",
        search: Search::new(
            &["Cookie: "],
            r"Cookie: (?:[\w.-]+=[^\s;]*; )*[\w.-]*(?i:sess|sid)[\w.-]*=([\w.%+/=-]{20,})",
        ),
        least: Look::Random,
        hides_all: false,
    },
    SecretPlace {
        what: IN_COMMAND,
        search: Search::new(
            &["curl "],
            r#"\s(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])["']?(?:[\w.@$\{\}-]*:([^\s"'`]+)|([\w-]{20,}):)"#,
        ),
        least: Look::Phrase,
        hides_all: false,
    },
    SecretPlace {
        what: IN_COMMAND,
        search: Search::new(
            &[" -p", " -P ", " -a ", " -w "],
            r#"(?x) \b(?:
                (?:mysql|mariadb)\w* \x20 (?:[^\n|;]*?\x20)? -p
              | (?:sshpass|mongo\w*|login) \x20 (?:[^\n|;]*?\x20)? -p\x20?
              | (?:sqlcmd|bcp|mosquitto_\w+|ipmitool|zip|unzip) \x20 (?:[^\n|;]*?\x20)? -P\x20
              | (?:redis|valkey)-cli \x20 (?:[^\n|;]*?\x20)? -a\x20
              | ldap\w+ \x20 (?:[^\n|;]*?\x20)? -w\x20
            ) ["']? ([^\s"'`]+)"#,
        ),
        least: Look::Word,
        hides_all: false,
    },
    SecretPlace {
        what: IN_COMMAND,
        search: Search::new(
            &["passwd", "-stdin", " pass:", "SecureString", "add_user ", "vault login "],
            r#"(?x)
              echo \x20 (?:-n\x20)? ["']? (?:\w+:)? ([^\s"'`]+) ["']? \x20?\| [^\n|]* (?:chpasswd|-stdin)
            | htpasswd \x20 -\w*b\w* (?:\x20[^\s"']+){1,2} \x20 ["']? ([^\s"'`>|]+)
            | (?:add_user\x20\S+|vault\x20login) \x20 ["']? ([^\s"'`]+)
            | -pass\w* \x20 pass: ([^\s"'`]+)
            | ConvertTo-SecureString \x20 (?:-String\x20)? ["'] ([^\s"']+)"#,
        ),
        least: Look::Word,
        hides_all: false,
    },
    SecretPlace {
        what: "a password in an SQL statement",
        search: Search::new(
            &["IDENTIFIED ", "identified ", "PASSWORD '", "password '"],
            r#"(?i)(?:identified (?:with \w+ )?by|(?:with|login|encrypted) password) \\?["']?([^\s"'\\;]+)"#,
        ),
        least: Look::Phrase,
        hides_all: false,
    },
    SecretPlace {
        what: "a password in a settings file",
        search: Search::new(
            &["machine ", "requirepass ", "masterauth ", "\npassword ", ":5432:", ":*:"],
            r#"(?mx)
              \blogin \s+ \S+ \s+ password \s+ (\S+)
            | ^ (?:requirepass|masterauth|password) \x20+ "?([^\s"]+)"? \r?$
            | ^ [\w.*-]+ : (?:\d{4,5}|\*) : [\w*-]+ : [\w.@*-]+ : (\S+) \r?$"#,
        ),
        least: Look::Word,
        hides_all: false,
    },
    SecretPlace {
        what: "a password in a call",
        search: Search::new(
            &["Auth(", "auth=(", "Credential(", "Credentials(", "getConnection(", ".login(", "mysqli", "PDO("],
            r#"(?x)
              (?: (?:Basic|Digest|Plain)Auth | auth= | Credentials? | getConnection | \.login | mysqli\w* | PDO ) \(
              (?: \s* (?:"[^"\n]*"|'[^'\n]*'|[\w$.]+) , ){1,2}? \s* ["']([^\s"':]{8,})["']"#,
        ),
        least: Look::Mixed,
        hides_all: false,
    },
    SecretPlace {
        what: "a secret in a call",
        search: Search::new(
            &["jwt.", "createHmac(", "connect(\"", "connect('", "FTP(", "Fernet("],
            r#"(?x)
              (?: (?: jwt\.(?:sign|verify|encode|decode) | createHmac ) \( (?:\{[^{}]*\}|[^,()\n]+) ,
                | (?: connect | FTP ) \( (?: \s* ["'][^"'\n]*["'] , ){2}
                | Fernet \(
              ) \s* b?["']([^\s"']{8,})["']"#,
        ),
        least: Look::Mixed,
        hides_all: false,
    },
    SecretPlace {
        what: "a private key",
        search: Search::new(&["Private-Lines: "], r"Private-Lines: \d+\r?\n([\w+/=]{40,})"),
        least: Look::Random,
        hides_all: false,
    },
];

static SAMPLE_HOST: Search =
    Search::new(&[], r"^(?:localhost|127\.|\[::1|host(?:name)?\b[^.-]|[\w.-]*\b(?:example|invalid|test)\b)");

pub fn find(text: &str) -> Vec<Secret> {
    PLACES.iter().flat_map(|place| place.find(text)).collect()
}

impl SecretPlace {
    fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Secret> + 'a {
        self.search.captures(text).filter_map(move |found| {
            let value = found.iter().skip(1).flatten().next()?.range();
            let label = found.get_match().range();
            // A short header is a sample, such as `user:pass` in Base64.
            let is_doubtful = found.name("doubtful").or(found.name("short")).is_some()
                || self.what == IN_URL && SAMPLE_HOST.is_in(after(text, label.end, 100));
            let standing = match value::standing(&text[value.clone()], self.least) {
                Plausibility::Real if is_doubtful => Plausibility::Doubtful,
                Plausibility::Real => Plausibility::Real,
                standing if self.hides_all => standing,
                _ => return None,
            };
            Some(Secret { value, label, form: SecretForm::Known(self.what), standing })
        })
    }
}
