//! Reads a policy file, as people really save it.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_saphyr::granit_parser::Parser;
use serde_saphyr::{Error as YamlError, MessageFormatter, UserMessageFormatter};

use super::{Policy, PolicyError};
use crate::review::text;

/// The largest policy file that is read.
pub const MAX_FILE_BYTES: usize = 256 * 1024;
const MAX_DEPTH: usize = 32;
/// Bounds what aliases can expand to.
const MAX_NODES: usize = 50_000;

/// Tells a Kubernetes manifest from a bare policy.
#[derive(Deserialize)]
struct Header {
    kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "the other keys are named so that a mistyped `spec` is an error")]
struct Manifest<Spec> {
    api_version: Option<IgnoredAny>,
    kind: IgnoredAny,
    metadata: Option<IgnoredAny>,
    status: Option<IgnoredAny>,
    spec: Option<Spec>,
}

impl Policy {
    /// Reads YAML or JSON: a policy, or a `ReviewPolicy` manifest. It is not yet checked: see [`Self::check`].
    pub fn parse(bytes: &[u8], file_name: &str) -> Result<Self, PolicyError> {
        read(bytes, file_name)
    }
}

pub(super) fn read<Spec: DeserializeOwned>(bytes: &[u8], file_name: &str) -> Result<Spec, PolicyError> {
    read_as("ReviewPolicy", bytes, file_name)
}

/// A file that says nothing is an error: it was more likely cut short or commented out than meant to ask for the default.
fn read_as<Spec: DeserializeOwned>(manifest_kind: &str, bytes: &[u8], file_name: &str) -> Result<Spec, PolicyError> {
    let refuse = |problem: String| Err(PolicyError::new(file_name, problem));
    if bytes.len() > MAX_FILE_BYTES {
        return refuse(format!(
            "a policy file can hold {} KiB at most; split it with `include`",
            MAX_FILE_BYTES / 1024
        ));
    }
    let text = text::decode(bytes);
    if text.contains('\0') {
        return refuse("it is not UTF-8 text; save it as UTF-8".to_owned());
    }
    if let Some(line) = first_tag(&text) {
        let problem = "YAML takes a leading `!` for a tag and drops it; put the value in quotes";
        return Err(PolicyError::new(format!("{file_name}, line {line}"), problem));
    }
    let spec = match document::<Header>(&text, file_name)?.and_then(|header| header.kind).as_deref() {
        None => document(&text, file_name)?,
        Some(kind) if kind == manifest_kind => {
            document::<Manifest<Spec>>(&text, file_name)?.and_then(|manifest| manifest.spec)
        }
        Some(kind) => return refuse(format!("its kind is `{kind}`; give a policy or a ReviewPolicy manifest")),
    };
    let remedy = "list its `reviewers`, or remove the file to run only the built-in rules";
    spec.ok_or_else(|| PolicyError::new(file_name, format!("the policy is empty; {remedy}")))
}

/// The spec of a manifest of this kind. `None` for any other file.
pub fn manifest_of_kind<Spec: DeserializeOwned>(
    kind: &str,
    bytes: &[u8],
    file_name: &str,
) -> Result<Option<Spec>, PolicyError> {
    let header = document::<Header>(&text::decode(bytes), file_name).ok().flatten();
    let is_wanted = header.is_some_and(|header| header.kind.as_deref() == Some(kind));
    is_wanted.then(|| read_as(kind, bytes, file_name)).transpose()
}

/// The line of the first tag. Unquoted, `run: ! grep TODO` would run with its meaning reversed.
fn first_tag(text: &str) -> Option<usize> {
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    events.find(|(event, _)| event.tag().is_some()).map(|(_, span)| span.start.line())
}

fn document<T: DeserializeOwned>(text: &str, file_name: &str) -> Result<Option<T>, PolicyError> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_total_scalar_bytes: 4 * MAX_FILE_BYTES,
        },
    };
    let mut documents: Vec<T> =
        serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| explain(&error, file_name))?;
    if documents.len() > 1 {
        return Err(PolicyError::new(file_name, "it holds several documents, separated by `---`; keep one"));
    }
    Ok(documents.pop())
}

fn too_complex() -> String {
    format!(
        "it nests deeper than {MAX_DEPTH} levels, or its values and aliases come to more than a policy needs; simplify it"
    )
}

fn explain(error: &YamlError, file_name: &str) -> PolicyError {
    let unknown = |what: &str, name: &str, valid: &[&str]| {
        let nearest = text::nearest(name, valid.iter().copied()).unwrap_or_default();
        format!("unknown {what} `{name}`; did you mean `{nearest}`? The {what}s here are: {}", valid.join(", "))
    };
    let problem = match error.original_error() {
        YamlError::SerdeUnknownField { field, expected, .. } => unknown("key", field, expected),
        YamlError::SerdeUnknownVariant { variant, expected, .. } => {
            // The other spellings are aliases.
            let names: Vec<_> = expected.iter().copied().filter(|name| !name.starts_with(char::is_uppercase)).collect();
            unknown("value", variant, if names.is_empty() { expected } else { &names })
        }
        YamlError::Budget { .. } => too_complex(),
        YamlError::Unexpected { expected: "sequence start", .. } => "a list belongs here, as in `[a, b]`".to_owned(),
        YamlError::Unexpected { expected: "mapping start", .. } => {
            "keys with values belong here, as in `command: {run: npm test}`".to_owned()
        }
        YamlError::NullIntoString { .. } => "a value is missing here; for empty text write \"\"".to_owned(),
        YamlError::UnknownAnchor { .. } => "YAML takes a leading `*` for an alias; put the value in quotes".to_owned(),
        other => match UserMessageFormatter.format_message(other).into_owned() {
            // The scanner reads ahead, and can meet its own limit before the budget's.
            message if message.contains("recursion limit") => too_complex(),
            message => message,
        },
    };
    match error.location() {
        Some(at) => PolicyError::new(format!("{file_name}, line {}", at.line()), problem),
        None => PolicyError::new(file_name, problem),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "reviewers:\n  - name: tests\n    command:\n      run: |\n        npm ci\n        npm test\n";

    fn parse(text: impl AsRef<[u8]>) -> Result<Policy, String> {
        Policy::parse(text.as_ref(), "p.yaml").map_err(|error| error.to_string())
    }

    #[test]
    fn every_way_to_save_it_gives_the_same_policy() {
        let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let indented: String = CLEAN.lines().map(|line| format!("  {line}\n")).collect();
        let forms = [
            format!("\u{feff}{CLEAN}").into_bytes(),
            CLEAN.replace('\n', "\r\n").into_bytes(),
            format!("\n# Ours.\n---\n{CLEAN}\n\n---\n").into_bytes(),
            format!("{CLEAN}gate:\n  # blockOn: [warning]\ninclude:\n").into_bytes(),
            format!("apiVersion: v\nkind: ReviewPolicy\nmetadata: {{name: p}}\nspec:\n{indented}").into_bytes(),
            b"{\n\t\"reviewers\": [{\"name\": \"tests\", \"command\": {\"run\": \"npm ci\\nnpm test\\n\"}}]\n}"
                .to_vec(),
            utf16,
        ];
        let clean = parse(CLEAN).unwrap();
        assert_eq!(clean.reviewers[0].command.as_ref().unwrap().run, "npm ci\nnpm test\n");
        for form in forms {
            assert_eq!(parse(&form).as_ref(), Ok(&clean), "{}", String::from_utf8_lossy(&form));
        }
    }

    #[test]
    fn a_file_that_says_nothing_is_an_error() {
        for text in ["", "\u{feff}\r\n", "# Nothing yet.\n", "---\n", "null", "kind: ReviewPolicy\nspec:\n"] {
            assert!(parse(text).unwrap_err().contains("the policy is empty"), "{text:?}");
        }
    }

    #[test]
    fn the_default_can_be_asked_for() {
        for text in ["{}", "reviewers:\n  - name: rules\n    rules:\n"] {
            assert_eq!(parse(text), Ok(Policy::default()), "{text:?}");
        }
    }

    #[test]
    fn numbers_and_booleans_keep_their_spelling_where_text_is_meant() {
        let workspace = "    workspace: {env: {CI: true, V: 1.10, N: 007}, resources: {cpu: 2}}\n";
        let workspace = parse(format!("{CLEAN}{workspace}")).unwrap().reviewers.remove(0).workspace.unwrap();
        assert_eq!(workspace.env.values().collect::<Vec<_>>(), ["true", "007", "1.10"]);
        assert_eq!(workspace.resources.unwrap().cpu.unwrap(), "2");
    }

    #[test]
    fn a_wrong_file_is_refused_with_its_place_and_cause() {
        let cases = [
            (format!("{CLEAN}    timout: 5m\n"), "p.yaml, line 7: unknown key `timout`; did you mean `timeout`?"),
            ("gate:\n  blockOn: [critcal]\n".to_owned(), "line 2: unknown value `critcal`; did you mean `critical`?"),
            ("kind: ReviewPolicy\nspecs: {}\n".to_owned(), "did you mean `spec`?"),
            (
                "reviewers:\n- name: a\n  command:\n    run: ! grep TODO a\n".to_owned(),
                "line 4: YAML takes a leading `!`",
            ),
            ("include: [*.yaml]".to_owned(), "put the value in quotes"),
            ("include: a.yaml".to_owned(), "a list belongs here"),
            ("reviewers: [{name: a, command: npm test}]".to_owned(), "keys with values belong here"),
            ("kind: ReviewRun\n".to_owned(), "its kind is `ReviewRun`"),
            ("gate: {}\ngate: {}\n".to_owned(), "line 2: duplicate"),
            (format!("{CLEAN}---\n{CLEAN}"), "several documents"),
        ];
        for (text, expected) in cases {
            let error = parse(text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
