//! From a log to its error, and to the frame in this repository. It needs no model.

mod log;
mod parse;

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use crate::review::mask::{Masker, mask};
use crate::review::text::decode;
use crate::reviewers::agent::prompt::numbered;

/// A frame under one of these is a library's or the runtime's, whatever its file is called.
const FOREIGN: [&str; 9] = [
    "node_modules/",
    "node:",
    "/lib/python",
    "/rustc/",
    "/.cargo/",
    "/cargo/registry/",
    "/pkg/mod/",
    "/go/src/runtime/",
    "/local/go/",
];
const CONTEXT_LINES: usize = 5;
const SHOWN_FRAMES: usize = 30;
/// So many of a message's words tell it from another.
const TELLING_WORDS: usize = 12;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Frame {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, Default)]
struct StackTrace {
    kind: String,
    message: String,
    frames: Vec<Frame>,
}

/// A logged error, with secrets masked.
#[derive(Debug, Serialize)]
pub struct LoggedError {
    /// Its kind and message.
    pub error: String,
    /// The innermost frame in this repository, by its path here.
    pub frame: Option<Frame>,
    /// The numbered lines around that frame.
    pub context: String,
    /// Innermost first, as the log has them.
    pub stack: Vec<Frame>,
    #[serde(skip)]
    kind: String,
}

impl LoggedError {
    /// The log's last error that passes through the repository, or else its last with a stack, or else its last.
    pub fn in_log(log: &str, root: &Path, masker: &Masker) -> Option<Self> {
        let files =
            ignore::WalkBuilder::new(root).hidden(false).filter_entry(|entry| entry.file_name() != ".git").build();
        let files = files.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let paths: Vec<_> =
            files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned())).collect();
        let mut failure = Self::among(&masker.mask_values(log), &paths)?;
        if let Some(Frame { file, line }) = &failure.frame {
            let bytes = std::fs::read(root.join(file)).unwrap_or_default();
            let first = (*line as usize).saturating_sub(CONTEXT_LINES);
            failure.context = numbered(&masker.mask_values(&decode(&bytes)), first, 2 * CONTEXT_LINES + 1);
        }
        Some(failure)
    }

    fn among(log: &str, paths: &[String]) -> Option<Self> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        paths.iter().for_each(|path| by_name.entry(file_name(path)).or_default().push(path.as_str()));
        let own = |frame: &Frame| {
            let namesakes = by_name.get(file_name(&frame.file))?;
            Some(Frame { file: local_path(&frame.file, namesakes)?.to_owned(), line: frame.line })
        };
        let traces = parse::traces(&log::lines(log));
        let located = traces.iter().rev().find_map(|trace| Some((Some(trace.frames.iter().find_map(own)?), trace)));
        let (frame, trace) =
            located.or_else(|| Some((None, traces.iter().max_by_key(|trace| !trace.frames.is_empty())?)))?;
        let parts: Vec<_> = [trace.kind.as_str(), &trace.message].into_iter().filter(|part| !part.is_empty()).collect();
        Some(Self {
            error: mask(&parts.join(": ")),
            frame,
            context: String::new(),
            stack: trace.frames.iter().take(SHOWN_FRAMES).cloned().collect(),
            kind: trace.kind.clone(),
        })
    }

    /// Whether the text has the error's kind and message. Numbers may differ, and so may a test runner's quoting.
    pub fn is_named_in(&self, text: &str) -> bool {
        let message = self.error.strip_prefix(&self.kind).unwrap_or(&self.error);
        let message: Vec<_> = words(message.split("****").next().unwrap_or_default()).take(TELLING_WORDS).collect();
        let kind = self.kind.rsplit('.').next().unwrap_or_default();
        text.contains(kind) && words(text).collect::<Vec<_>>().join(" ").contains(&message.join(" "))
    }

    /// Whether a test's output has the same error, from the same file.
    pub fn recurs_in(&self, output: &str) -> bool {
        self.is_named_in(output) && self.frame.as_ref().is_none_or(|frame| output.contains(file_name(&frame.file)))
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && !word.contains(|c: char| c.is_ascii_digit()))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A Python project runs from `site-packages` once it is installed. There its modules keep their whole package path,
/// which tells them from a library's files of the same name.
fn installed_module<'a>(installed: &str, namesakes: &[&'a str]) -> Option<&'a str> {
    let is_it = |path: &str| {
        let Some(root) = path.strip_suffix(installed) else { return false };
        let is_source_root = root.is_empty() || root == "src/" || root.ends_with("/src/");
        let is_in_a_package = installed.contains('/') && root.ends_with('/');
        let is_a_copy = ["-packages/", "vendor", "third_party/"].iter().any(|folder| root.contains(folder));
        (is_source_root || is_in_a_package) && !is_a_copy
    };
    namesakes.iter().copied().filter(|path| is_it(path)).min_by_key(|path| path.len())
}

/// The program ran from some other folder, so one of the two paths ends in the other.
fn local_path<'a>(logged: &str, namesakes: &[&'a str]) -> Option<&'a str> {
    if let Some((_, installed)) = logged.rsplit_once("-packages/") {
        return installed_module(installed, namesakes);
    }
    if FOREIGN.iter().any(|folder| logged.contains(folder)) {
        return None;
    }
    let logged = Path::new(logged.trim_start_matches("./"));
    let within = namesakes.iter().filter(|path| logged.ends_with(path)).max_by_key(|path| path.len());
    within.or_else(|| namesakes.iter().filter(|path| Path::new(path).ends_with(logged)).min()).copied()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CASES: [(&str, &str, &str); 7] = [
        (
            "TypeError: x is not a function\n    at f (/app/node_modules/a/web/format.js:9:1)\n    at rows (file:///app/web/format.js:3:12)\n",
            "TypeError: x is not a function",
            "web/format.js:3",
        ),
        ("12:00 ERROR TypeError: no rows at web/format.js:3\nbye\n", "TypeError: no rows", "web/format.js:3"),
        (
            "Traceback (most recent call last):\n  File \"/srv/main.py\", line 9, in <module>\n    run()\n  File \"/srv/shop/cart.py\", line 4, in total\n    raise Empty('cart')\nshop.Empty: cart\n",
            "shop.Empty: cart",
            "shop/cart.py:4",
        ),
        (
            "thread 'main' (7) panicked at src/lib.rs:2:5:\nattempt to divide by zero\nstack backtrace:\n   0: rust_begin_unwind\n             at /rustc/abc/library/std/src/lib.rs:665:5\n",
            "panic: attempt to divide by zero",
            "src/lib.rs:2",
        ),
        ("thread 'main' panicked at 'no cart', src/lib.rs:2:5\nnote: more\n", "panic: no cart", "src/lib.rs:2"),
        (
            "panic: runtime error: index out of range [3] with length 3\n\ngoroutine 1 [running]:\nmain.pick(...)\n\t/build/cmd/pick.go:8 +0x1d\n",
            "panic: runtime error: index out of range [3] with length 3",
            "cmd/pick.go:8",
        ),
        (
            "Exception in thread \"main\" java.lang.RuntimeException: failed\n\tat com.acme.Cart.run(Cart.java:30)\nCaused by: java.lang.NullPointerException: no item\n\tat java.base/java.util.Objects.requireNonNull(Objects.java:233)\n\tat com.acme.Cart.total(Cart.java:12)\n\t... 1 more\n",
            "java.lang.NullPointerException: no item",
            "src/main/java/com/acme/Cart.java:12",
        ),
    ];

    #[test]
    fn a_projects_own_package_is_found_under_site_packages_and_a_librarys_is_not() {
        let cases = [
            ("shop/cart.py", "src/shop/cart.py", true),
            ("shop/cart.py", "shop/cart.py", true),
            ("shop/cart.py", "services/api/shop/cart.py", true),
            ("cart.py", "cart.py", true),
            ("requests/models.py", "models.py", false),
            ("requests/models.py", "shop/models.py", false),
            ("six.py", "shop/six.py", false),
            ("shop/cart.py", "myshop/cart.py", false),
            ("shop/cart.py", "venv/lib/python3.12/site-packages/shop/cart.py", false),
        ];
        for (installed, path, is_own) in cases {
            let logged = format!("/usr/local/lib/python3.12/site-packages/{installed}");
            assert_eq!(local_path(&logged, &[path]).is_some(), is_own, "{installed} as {path}");
        }
    }

    #[test]
    fn each_language_is_read_in_each_kind_of_log() {
        let paths = [
            "web/format.js",
            "format.js",
            "main.py",
            "shop/cart.py",
            "src/lib.rs",
            "cmd/pick.go",
            "src/main/java/com/acme/Cart.java",
        ];
        for (trace, error, place) in CASES {
            let each = |wrap: fn(&str) -> String| trace.lines().map(|line| wrap(line) + "\n").collect::<String>();
            let logs = [
                format!("starting\n{trace}Error: a later one, with no stack\n"),
                trace.replace('\n', "\r\n"),
                trace.replace('\n', "\r"),
                each(|line| format!("2031-03-01T12:00:00.1Z stderr F {line}")),
                each(|line| json!({"log": format!("{line}\n"), "stream": "stderr"}).to_string()),
                format!("{}\n{}\n", json!({"msg": "up"}), json!({"msg": "failed", "err": {"stack": trace}})),
                format!("{:#}", json!([{"exc_info": trace, "message": "failed"}])),
            ];
            for log in logs {
                let failure = LoggedError::among(&log, &paths.map(String::from)).expect(&log);
                let found = failure.frame.as_ref().map(|frame| format!("{}:{}", frame.file, frame.line));
                assert_eq!((failure.error.as_str(), found.as_deref()), (error, Some(place)), "{log}");
                assert!(failure.recurs_in(&trace.replace('3', "4")) && !failure.recurs_in("AssertionError: format.js"));
            }
        }
    }
}
