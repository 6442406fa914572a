//! Files with and without secrets. Every value is made from a seed, so the repository holds nothing like a live key.
//!
//! A case is a line: `+` if it holds a secret or `-` if not, a file name, and its text with `⏎` for a newline.
//! `«…»` stands for a made-up value: a kind of value from `pattern`, or any regular expression.
//! `«base64»…«/base64»` and `«escaped»…«/escaped»` encode what they enclose.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex_syntax::hir::{Class, Hir, HirKind};
use reviewrun::review::mask::provider;
use serde_json::Value;

/// Each case is made this often, each time with another style of password or key.
const STYLES: usize = 3;
const UUID: &str = "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}";
const CHOSEN: &str = "(Winter|Harbor|Walnut|Falcon|Orange|Copper)(Gate|Road|Lamp|Tide)?[1-9][0-9]{1,3}";

pub struct Sample {
    /// A folder of its own, and the case's file name.
    pub path: String,
    pub text: String,
    pub has_secret: bool,
}

pub struct Maker {
    random: fastrand::Rng,
    made: usize,
}

impl Maker {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), made: 0 }
    }

    pub fn cases(&mut self, table: &str) -> Vec<Sample> {
        let mut samples = Vec::new();
        for case in table.lines().filter(|line| !line.starts_with('#')) {
            let [sign, name, template] = case.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                panic!("bad case: {case}")
            };
            for style in 0..STYLES {
                let text = self.fill(&template.replace('⏎', "\n"), style);
                samples.push(self.sample(name, text, sign == "+"));
            }
        }
        samples
    }

    /// Each provider's first format: in a call, in a sentence, and assigned to a name that says what it is.
    pub fn providers(&mut self) -> Vec<Sample> {
        let mut samples = Vec::new();
        for formats in provider::formats().chunk_by(|one, next| one.what == next.what) {
            let provider = formats[0].what.split(' ').nth(1).expect("a name follows the article");
            let variable = provider.to_uppercase().replace('.', "_");
            let places = [
                ("client.js", "const client = connect(\"@\");".to_owned()),
                ("notes.md", "Use @ for now.".to_owned()),
                (".env", format!("{variable}_API_KEY=@")),
            ];
            for (name, place) in places {
                let secret = self.matching(&formats[0].pattern());
                // A format starts at the host of a webhook.
                let scheme = if secret.contains(".com/") { "https://" } else { "" };
                samples.push(self.sample(name, place.replace('@', &format!("{scheme}{secret}")), true));
            }
        }
        samples
    }

    pub fn matching(&mut self, pattern: &str) -> String {
        let expression = regex_syntax::parse(&format!("(?-u){pattern}")).unwrap();
        String::from_utf8(self.draw(&expression)).unwrap()
    }

    /// Each character of a class is as likely as any other, as in a real key. Some scanners measure that.
    fn draw(&mut self, expression: &Hir) -> Vec<u8> {
        match expression.kind() {
            HirKind::Empty => Vec::new(),
            HirKind::Literal(literal) => literal.0.to_vec(),
            HirKind::Class(Class::Bytes(class)) => {
                let bytes: Vec<_> = class.iter().flat_map(|range| range.start()..=range.end()).collect();
                vec![self.random.choice(bytes).unwrap()]
            }
            HirKind::Repetition(repeated) => {
                let times = self.random.u32(repeated.min..=repeated.max.expect("repetitions are bounded"));
                (0..times).flat_map(|_| self.draw(&repeated.sub)).collect()
            }
            HirKind::Capture(group) => self.draw(&group.sub),
            HirKind::Concat(parts) => parts.iter().flat_map(|part| self.draw(part)).collect(),
            HirKind::Alternation(choices) => {
                let chosen = self.random.choice(choices).unwrap();
                self.draw(chosen)
            }
            other => panic!("cannot make a value for {other:?}"),
        }
    }

    fn sample(&mut self, name: &str, text: String, has_secret: bool) -> Sample {
        self.made += 1;
        Sample { path: format!("{}/{name}", self.made), text: text + "\n", has_secret }
    }

    fn fill(&mut self, template: &str, style: usize) -> String {
        let Some((before, rest)) = template.split_once('«') else { return template.to_owned() };
        let (name, rest) = rest.split_once('»').expect("each « is closed");
        let (value, rest) = match rest.split_once(&format!("«/{name}»")) {
            Some((inner, rest)) if name == "base64" => (BASE64_STANDARD.encode(self.fill(inner, style)), rest),
            Some((inner, rest)) => (self.fill(inner, style).replace('\n', "\\n"), rest),
            None => (self.matching(&pattern(name, style)), rest),
        };
        format!("{before}{value}{}", self.fill(rest, style))
    }
}

fn pattern(name: &str, style: usize) -> String {
    match (name, style) {
        ("password" | "plain", 0) => "[A-Za-z0-9]{16,24}".to_owned(),
        ("password", 1) => format!("{CHOSEN}[!#@]"),
        ("password", _) => "[A-Za-z0-9][A-Za-z0-9!#%&*+=?@^_-]{15,19}".to_owned(),
        // For places in which punctuation would need escapes.
        ("plain", 1) => CHOSEN.to_owned(),
        ("plain", _) => "[a-z0-9]{20}".to_owned(),
        ("key", 0) => "[A-Za-z0-9]{32,40}".to_owned(),
        ("key", 1) => "[0-9a-f]{32}".to_owned(),
        ("key", _) | ("uuid", _) => UUID.to_owned(),
        ("private key", _) => {
            let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
            format!("{begin}\nMIIE[A-Za-z0-9+/]{{60}}\n([A-Za-z0-9+/]{{64}}\n){{12}}{end}")
        }
        _ => name.to_owned(),
    }
}

pub fn write(folder: &Path, samples: &[Sample]) {
    for sample in samples {
        let path = folder.join(&sample.path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, &sample.text).unwrap();
    }
}

/// The files in which a JSON report of `reviewrun review` has a secret.
pub fn reported(report: &Value) -> BTreeSet<String> {
    let secrets = report["findings"].as_array().unwrap().iter().filter(|it| it["rule"] == "hardcoded-secret");
    secrets.map(|finding| finding["file"].as_str().unwrap().to_owned()).collect()
}
