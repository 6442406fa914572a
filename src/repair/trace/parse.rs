//! Finds the stack traces of Node, Python, Rust, Go and Java among a log's lines.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Frame, StackTrace};

/// A frame this many lines after the last belongs to another trace.
const GAP: usize = 20;
const LINE_BYTES: usize = 2000;

fn compiled<const N: usize>(patterns: [&str; N]) -> [Regex; N] {
    patterns.map(|pattern| Regex::new(pattern).expect("the pattern compiles"))
}

static FRAMES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    compiled([
        r#"File "(?<file>[^"]+)", line (?<line>[0-9]+)"#,
        r"at (?:\S*/)?(?<package>(?:[a-z_][a-z0-9_]*\.)*)[^\s(]+\((?<file>[^\s:()]+\.(?:java|kt|scala)):(?<line>[0-9]+)\)",
        r"(?:^| |\t)at [^()]*\((?<file>.+?):(?<line>[0-9]+)(?::[0-9]+)?\)[ {,]*$",
        r"(?:^| |\t)at (?:async )?(?<file>[^ ]+\.[a-z]+):(?<line>[0-9]+)(?::[0-9]+)?[ {,]*$",
        r"^[ \t]*(?<file>[^ \t]+\.go):(?<line>[0-9]+)(?: \+0x.*)?$",
    ])
});
static ERRORS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    compiled([
        r"(?<kind>panic)ked at '(?<message>.*)', (?<file>[^ ]+):(?<line>[0-9]+):[0-9]+",
        r"(?<kind>panic)ked at (?<file>[^ ]+):(?<line>[0-9]+):[0-9]+:$",
        r"(?:^|[ \t])(?<kind>panic|fatal error)(?: serving [^ ]+)?: (?<message>.*?)(?: \[recovered.*)?$",
        r"(?<kind>[A-Za-z0-9_.$]*(?:Error|Exception))(?: \[[A-Z_]+\])?(?:: *(?<message>.*))?$",
    ])
});
/// Python names the error last, and by any name.
static RAISED: LazyLock<[Regex; 1]> =
    LazyLock::new(|| compiled([r"^(?<kind>[A-Za-z_][A-Za-z0-9_.]*)(?:: (?<message>.*))?$"]));

fn first<'a>(patterns: &[Regex], line: &'a str) -> Option<Captures<'a>> {
    patterns.iter().find(|pattern| pattern.is_match(line))?.captures(line)
}

fn part(found: &Captures, name: &str) -> String {
    found.name(name).map_or("", |part| part.as_str()).trim().to_owned()
}

fn frame(found: &Captures) -> Option<Frame> {
    let file = part(found, "package").replace('.', "/") + &part(found, "file").replace('\\', "/");
    Some(Frame { file, line: part(found, "line").parse().ok()? })
}

fn error(found: &Captures) -> StackTrace {
    StackTrace {
        kind: part(found, "kind"),
        message: part(found, "message"),
        frames: frame(found).into_iter().collect(),
    }
}

/// In the log's order, each with its innermost frame first.
pub fn traces(lines: &[String]) -> Vec<StackTrace> {
    let lines: Vec<_> = lines.iter().map(|line| &line[..line.floor_char_boundary(LINE_BYTES)]).collect();
    let (mut traces, mut python, mut last_seen) = (Vec::<StackTrace>::new(), None::<Vec<Frame>>, 0);
    for (index, &line) in lines.iter().enumerate() {
        let at = first(&*FRAMES, line).filter(|_| !line.contains("panicked at "));
        if line.ends_with("Traceback (most recent call last):") {
            python = Some(vec![]);
        } else if let Some(frames) = python.as_mut().filter(|_| index - last_seen <= GAP) {
            match (at, first(&*RAISED, line)) {
                (Some(at), _) => frames.extend(frame(&at)),
                (None, Some(raised)) => {
                    traces.push(StackTrace { frames: frames.drain(..).rev().collect(), ..error(&raised) });
                    python = None;
                }
                (None, None) => continue,
            }
        } else {
            python = None;
            let before = at.as_ref().and_then(|at| at.get(0)).map_or(line, |at| &line[..at.start()]);
            if let Some(found) = first(&*ERRORS, before) {
                let mut trace = error(&found);
                if found.name("message").is_none() && !trace.frames.is_empty() {
                    trace.message = lines.get(index + 1).map_or("", |next| next.trim()).to_owned();
                }
                traces.push(trace);
            } else if at.is_none() {
                continue;
            } else if traces.is_empty() || index - last_seen > GAP {
                // Go puts a function's name on a line of its own, above its frame.
                let above = index.saturating_sub(if line.contains(".go:") { 2 } else { 1 });
                traces.push(StackTrace { message: lines[above].trim().to_owned(), ..StackTrace::default() });
            }
            if let Some(trace) = traces.last_mut() {
                trace.frames.extend(at.as_ref().and_then(frame));
            }
        }
        last_seen = index;
    }
    traces
}
