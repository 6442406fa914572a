//! Reads the names and modes in a diff's file headers.

use crate::source::git::tree::FileMode;
use crate::source::names;

/// A file's name before and after. `None` where it does not exist.
pub type Names = [Option<String>; 2];

/// The lines that git puts between `diff --git` and `---`.
#[derive(Default)]
pub struct Extended {
    pub mode: Option<FileMode>,
    pub is_copy: bool,
    /// The first digits of the content's id, before and after.
    pub ids: Option<[String; 2]>,
    moved: [Option<Vec<u8>>; 2],
    absent: [bool; 2],
    changes_mode: bool,
    changes_content: bool,
}

impl Extended {
    /// Takes in a line, if it is one of them.
    pub fn take(&mut self, line: &str) -> bool {
        let after = |prefix: &str| line.strip_prefix(prefix);
        let mode = |octal: &str| FileMode::parse(octal.trim().as_bytes());
        if let Some(name) = after("rename from ").or(after("copy from ")) {
            (self.moved[0], self.is_copy) = (unquote(name), line.starts_with("copy"));
        } else if let Some(name) = after("rename to ").or(after("copy to ")) {
            self.moved[1] = unquote(name);
        } else if let Some(octal) = after("new file mode ") {
            (self.mode, self.absent[0]) = (mode(octal), true);
        } else if let Some(octal) = after("new mode ") {
            (self.mode, self.changes_mode) = (mode(octal), true);
        } else if after("deleted file mode ").is_some() {
            self.absent[1] = true;
        } else if let Some(rest) = after("index ") {
            let (ids, octal) = rest.split_once(' ').unwrap_or((rest, ""));
            self.ids = ids.split_once("..").map(|(old, new)| [old, new].map(|id| id.chars().take(7).collect()));
            // The ids of no file and of the empty file.
            let is_empty = |id: &String| ["0000000", "e69de29", "473a0f4"].contains(&id.as_str());
            self.changes_content = !self.ids.as_ref().is_some_and(|ids| ids.iter().all(is_empty));
            self.mode = self.mode.or(mode(octal));
        } else if let Some(share) = after("similarity index ") {
            self.changes_content = share.trim() != "100%";
        } else {
            return after("old mode ").or(after("dissimilarity index ")).is_some();
        }
        true
    }

    /// Whether the header is all that there is to say. If not, and no hunk follows, the diff was cut short.
    pub fn is_whole_without_hunks(&self) -> bool {
        let is_empty_file = self.absent.contains(&true) && self.ids.is_some();
        !self.changes_content && (self.changes_mode || self.moved[1].is_some() || is_empty_file)
    }
}

/// The names of a section, from the rest of its `diff --git` line and of its `---` and `+++` lines.
pub fn names(git_line: Option<&str>, extended: &Extended, marked: Option<[&str; 2]>) -> Option<Names> {
    let is_absent = |side: usize| extended.absent[side] || marked.is_some_and(|marked| marks_absence(marked[side]));
    let both = match (&extended.moved, git_line.and_then(same_name_twice), marked) {
        ([Some(old), Some(new)], ..) => [old.clone(), new.clone()],
        (_, Some(name), _) => [name.clone(), name],
        (_, None, Some(marked)) => {
            let [old, new] = marked.map(|line| unquote(line.split('\t').next().unwrap_or_default()));
            let name = one_name(&old?, &new?);
            [name.clone(), name]
        }
        _ => return None,
    };
    let names = [0, 1].map(|side| (!is_absent(side)).then(|| tidy(&both[side])));
    (names != [None, None] && !names.contains(&Some(String::new()))).then_some(names)
}

/// The names in the line that a plain `diff` prints for binary files.
pub fn of_binary_notice(line: &str) -> Option<Names> {
    let (old, new) = line.strip_prefix("Binary files ")?.strip_suffix(" differ")?.split_once(" and ")?;
    names(None, &Extended::default(), Some([old, new]))
}

/// `diff -N` dates a missing file at the epoch, in local time.
fn marks_absence(line: &str) -> bool {
    let (name, date) = line.split_once('\t').unwrap_or((line, ""));
    let time = jiff::Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", date.trim());
    name.trim_end() == "/dev/null" || time.ok() == Some(jiff::Timestamp::UNIX_EPOCH)
}

/// Names may hold spaces, but unless the file is renamed both are as long, so the line splits in the middle.
fn same_name_twice(line: &str) -> Option<Vec<u8>> {
    let line = line.trim_end();
    let (old, new) = line.split_at_checked(line.len() / 2)?;
    let (old, new) = (unquote(old)?, unquote(new.strip_prefix(' ')?)?);
    if old == new {
        return Some(new);
    }
    below_top(&new).filter(|&name| below_top(&old) == Some(name)).map(<[u8]>::to_vec)
}

/// A plain diff compares `a/x` with `b/x`, `old/x` with `new/x`, or `x.orig` with `x`.
fn one_name(old: &[u8], new: &[u8]) -> Vec<u8> {
    let name = match (old, new) {
        (b"/dev/null", name) => name.strip_prefix(b"b/").unwrap_or(name),
        (name, b"/dev/null") => name.strip_prefix(b"a/").unwrap_or(name),
        _ if old == new => new,
        _ => below_top(new).filter(|&name| below_top(old) == Some(name) || new.starts_with(b"b/")).unwrap_or(new),
    };
    name.to_vec()
}

fn below_top(name: &[u8]) -> Option<&[u8]> {
    crate::source::git::split_once(name, b'/').map(|(_, rest)| rest)
}

/// Drops the parts that would lead out of the root.
fn tidy(name: &[u8]) -> String {
    let parts = name.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b"." | b".."));
    names::to_text(&parts.collect::<Vec<_>>().join(&b'/'))
}

/// Undoes git's quoting, which is that of C.
fn unquote(name: &str) -> Option<Vec<u8>> {
    let name = name.trim_end();
    let Some(quoted) = name.strip_prefix('"') else { return Some(name.into()) };
    let (mut bytes, mut name) = (quoted.strip_suffix('"')?.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        name.push(match byte {
            b'\\' => match bytes.next()? {
                first @ b'0'..=b'3' => {
                    u8::from_str_radix(str::from_utf8(&[first, bytes.next()?, bytes.next()?]).ok()?, 8).ok()?
                }
                letter => {
                    b"abtnvfr".iter().zip(7..).find(|(known, _)| **known == letter).map_or(letter, |(_, code)| code)
                }
            },
            plain => plain,
        });
    }
    Some(name)
}
