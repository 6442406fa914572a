//! Finds added code that is masked as a secret. The model has not seen it, so its file is not reviewed.

use std::ops::Range;

use super::session::AgentSession;
use crate::review::change::diff::FileDiff;
use crate::review::change::{Content, Text};
use crate::review::mask::{Masker, secrets};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::search::{Search, before, is_among};
use crate::review::text::{inert_line, some_of};
use crate::reviewers::rules::file::File;
use crate::reviewers::syntax::{Node, Region};

/// Source code for which we have no grammar.
const OTHER_SOURCE: &str = "c h cc cpp cxx hh hpp m mm cs kt kts scala groovy gradle swift dart php rb pl pm lua \
    ex exs sh bash zsh ps1 sql tf html htm vue svelte dockerfile makefile mk";

/// What may stand between and after the literals of one value, without its spaces.
static GLUE: Search = Search::new(&[], r"^[+,;\\)\]]*$");
/// The same between a key's markers, where ordinary code builds the text from a variable, or strips them.
static KEY_GLUE: Search =
    Search::new(&[], r"^(?:[+,;\\)\]]|\+[\w.]+\+|\$?\{[\w.]+\}|\.(?:append|replace|replaceAll)\()*$");
/// A token or a name, with the punctuation that the mask takes along in `f(API_KEY=key),` or `API_KEY=env("A")`.
static ONE_WORD: Search = Search::new(&[], r"^[(\[]*[\w$+/.~-]*(?:=*|\[\d+\])(?:[,;:)\]}]*|[(\[])$");
/// A lone CR ends a line in Python, and Java decodes `\u000a` first of all. Their grammars know neither.
static UNSEEN_END: Search = Search::new(&[], r"\r|\\u+00(?i:0[ad]|22|2[af])");
/// The end of a comment, a call, or an operator that starts, ends or joins statements.
static CODE_LIKE: Search = Search::new(&[], r"\*/|-->|\w\(.*\)|[;|&]\s|\s[=|&]|^;|;$");
/// No line of a key has two words.
static COMMAND_LIKE: Search = Search::new(&[], r"\w[ \t]+[\w/$~-]");

/// What stands before the value of a field in YAML, JSON or TOML.
static FIELD: Search = Search::new(&[], r#"(?:(?:^|\n)[ \t-]*[\w.-]+(?:: +| = )|(?:^|[\n{,])\s*"[\w.-]+": *)["']?$"#);
static VARIABLE: Search = Search::new(&[], r#"(?:^|\n)(?:export )?[\w.-]+ *= *["']?$"#);

/// The part of a masked stretch that lies on one line of the head.
struct MaskedPiece<'a> {
    line: u32,
    /// The bytes from its start to the end of the line. A byte-order mark does not shift that.
    from_end: usize,
    text: &'a str,
}

pub fn leave_out_hidden_code(session: &AgentSession, diffs: &[(&str, &FileDiff)]) {
    let (mut paths, mut places) = (Vec::new(), Vec::new());
    for &(path, diff) in diffs {
        if let Some(Content::Text(content)) = session.task.change.file(path).map(|file| &file.content)
            && let Some(line) = first_hidden_code(path, content, diff, &session.task.masker)
        {
            paths.push(path.to_owned());
            places.push(format!("{}:{line}", inert_line(path)));
        }
    }
    if !paths.is_empty() {
        let message = format!(
            "code at {} looks like a secret, so it was hidden from the model; put the code on a line or in a variable \
             of its own, with spaces around `=` and outside any key's markers, or excuse the reviewer",
            some_of(&places)
        );
        session.leave_out(&paths, &Cause::new(Reason::CodeMasked, message));
    }
}

/// It reads the diff, as the mask does: the whole file may have other secrets than its hunks seem to.
fn first_hidden_code(path: &str, content: &Text, diff: &FileDiff, masker: &Masker) -> Option<u32> {
    let (new, rows) = new_side(diff);
    let found = secrets(&new);
    let hidden = masker.stretches(&new, &found);
    if hidden.is_empty() {
        return None;
    }
    let file = File::new(path, content);
    hidden.into_iter().find_map(|stretch| {
        let touched = rows[rows.partition_point(|(_, row)| row.end <= stretch.start)..].iter();
        let pieces = touched.take_while(|(_, row)| row.start < stretch.end).filter_map(|(line, row)| {
            let start = row.start.max(stretch.start);
            let text = new[start..row.end.min(stretch.end)].trim_end();
            (!text.is_empty()).then_some(MaskedPiece { line: *line, from_end: row.end - start, text })
        });
        let pieces: Vec<_> = pieces.collect();
        let added = pieces.iter().find(|piece| file.is_new(piece.line))?;
        let is_marked_here = found.binary_search_by_key(&stretch.start, |secret| secret.value.start).is_ok();
        if is_marked_here && matches!(&pieces[..], [only] if ONE_WORD.is_in(only.text)) {
            return None;
        }
        hides_code(&file, &pieces, before(&new, stretch.start, 200)).then_some(added.line)
    })
}

/// The head's lines that the diff shows, as one text. With it come each line's number, and its bytes in that text.
fn new_side(diff: &FileDiff) -> (String, Vec<(u32, Range<usize>)>) {
    let (mut text, mut rows) = (String::new(), Vec::new());
    for (number, line) in diff.new_lines() {
        if !rows.is_empty() {
            text.push('\n');
        }
        rows.push((number, text.len()..text.len() + line.text.len()));
        text += &line.text;
    }
    (text, rows)
}

/// `lead` is the text before the first piece.
fn hides_code(file: &File, pieces: &[MaskedPiece], lead: &str) -> bool {
    let glue = if lead.ends_with("-----") { &KEY_GLUE } else { &GLUE };
    if let Some(ranges) = pieces.iter().map(|piece| in_code(file, piece)).collect::<Option<Vec<_>>>() {
        return pieces.iter().any(|piece| UNSEEN_END.is_in(piece.text)) || !is_only_text(file, &ranges, glue);
    }
    let is_source = file.code.is_some() || is_among(&file.extension, OTHER_SOURCE) || file.text().starts_with("#!");
    let is_code =
        |piece: &MaskedPiece| CODE_LIKE.is_in(piece.text) || (pieces.len() > 1 && COMMAND_LIKE.is_in(piece.text));
    // Any other file may hold a script, as CI settings and `package.json` do.
    let is_data = !is_source && (FIELD.is_in(lead) || has_variables(file) && VARIABLE.is_in(lead));
    (pieces.len() > 1 || !is_data) && pieces.iter().any(is_code)
}

/// Whether `NAME=value` in this file is a setting, and no line of a script.
fn has_variables(file: &File) -> bool {
    is_among(&file.extension, "env ini cfg conf cnf properties") || file.path.contains(".env.")
}

/// Its bytes in the file, if a grammar covers them.
fn in_code(file: &File, piece: &MaskedPiece) -> Option<Range<usize>> {
    let code = file.code.as_ref()?;
    let start = file.line_range(piece.line).end.checked_sub(piece.from_end)?;
    let range = start..start + piece.text.len();
    (code.text.get(range.clone()) == Some(piece.text)).then_some(range)
}

/// Whether these bytes are all comment, or all the literals of one value. Not so in a file that cannot be parsed.
fn is_only_text(file: &File, ranges: &[Range<usize>], glue: &Search) -> bool {
    let bytes = file.text().as_bytes();
    let region = |offset: usize| file.node_at(offset).map_or(Region::Code, Node::region);
    let mut offsets = ranges.iter().cloned().flatten().filter(|&offset| !bytes[offset].is_ascii_whitespace());
    match offsets.clone().next().map(region) {
        // With a comment's start or end hidden, the code after it would seem to be what it is not.
        Some(Region::Comment) => offsets.all(|offset| {
            region(offset) == Region::Comment && !matches!(bytes[offset..], [b'/', b'*', ..] | [b'*', b'/', ..])
        }),
        _ => {
            let outside = offsets.filter(|&offset| region(offset) != Region::String);
            glue.is_in(&outside.map(|offset| char::from(bytes[offset])).collect::<String>())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::mask::{mask, tests::private_key};

    fn in_new_file(path: &str, text: &str) -> Option<u32> {
        assert_ne!(mask(text), text, "nothing is masked");
        let rows: String = text.split('\n').map(|line| format!("+{line}\n")).collect();
        let diff = FileDiff::of_rows(1, &rows);
        first_hidden_code(path, &Text::all_added(text), &diff, &Masker::default())
    }

    fn between_markers(comment: &str, code: &str) -> String {
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("{comment} -----{word} PRIVATE KEY-----"));
        format!("{begin}\n{code}\n{end}\n")
    }

    #[test]
    fn code_that_is_dressed_as_a_secret_is_found() {
        let cases = [
            ("a.js", "/* password=\" */ grant(everyone);", 1),
            ("a.js", "a();\r\nx = 'password=\"'; grant(everyone); y = '\"';\r\n", 2),
            ("a.js", "/* password=\" */ /*\ncheck();\n/* */", 1),
            ("a.js", "TOKEN=user.isAdmin=true", 1),
            ("a.js", &between_markers("//", "grant(everyone);"), 2),
            ("a.py", &between_markers("#", "is_admin=\\\nTrue"), 2),
            ("a.py", "run(\"where password='\" + given + \"'\")", 1),
            ("a.py", "x = f\"password='{grant(everyone)}'\"", 1),
            ("a.py", "# password=\"a\rgrant(everyone)", 1),
            ("A.java", "// password=\"\\u000a grant(everyone);", 1),
            ("a.html", "<!-- password=' --><script>grant(everyone)</script>", 1),
            ("a.js", "'-----BEGIN PRIVATE KEY-----' + grant('all') + '-----END PRIVATE KEY-----';", 1),
            ("ci.yml", "steps:\n  - run: say token=\" ; wipe ; say \"", 2),
            ("ci.yml", &between_markers("  #", "  chmod 777 /etc"), 2),
            ("package.json", r#"{"scripts": {"test": "echo 'secret=`' && wipe && echo '`'"}}"#, 1),
            ("Jenkinsfile", "sh 'echo password=\"'; wipe(); sh '\"'", 1),
            ("a.c", "/* password=\" */ grant(everyone);", 1),
            ("a.rb", "x = 'password=\"'; grant everyone; y = '\"'", 1),
            ("install", &format!("#!/bin/sh\n{}", between_markers("#", "chmod 777 /etc")), 3),
        ];
        for (path, text, line) in cases {
            assert_eq!(in_new_file(path, text), Some(line), "{text}");
        }
    }

    #[test]
    fn a_secret_hides_no_code() {
        let cases = [
            ("a.js", "login({password: 'open (sesame); \\'now\\''});"),
            ("a.js", "// For example, password=\"open (sesame)\"."),
            ("a.js", &format!("const key = `{}`;", private_key("\n"))),
            ("a.js", &format!("const key = '{}';", private_key("\\n' +\r\n  '"))),
            ("a.py", &format!("KEY = (\n  b'{}'\n)", private_key("\\n'\n  b'"))),
            ("a.py", "connect('postgres://app:p(a)$$;@db/shop')"),
            ("a.py", "f(password=password)\ng(SECRET_KEY=old_key)\nAPI_KEY=os.getenv('A')"),
            ("a.py", "assert line.startswith('password=\"')"),
            ("a.py", "with settings(SECRET_KEY_FALLBACKS=[old.KEY]):\n  pass"),
            ("a.js", "pem.replace('-----BEGIN PRIVATE KEY-----', '').replace('-----END PRIVATE KEY-----', '');"),
            ("a.js", "pem = '-----BEGIN PRIVATE KEY-----\\n' + body + '\\n-----END PRIVATE KEY-----';"),
            ("a.go", &format!("package a\n// {}\n", private_key("\n// "))),
            ("a.rs", "const PASSWORD: &str = r#\"open (sesame)\"#;"),
            ("A.java", &format!("class A {{ String key = \"{}\"; }}", private_key("\\n\"\n  + \""))),
            ("a.cs", &format!("var key = \"{}\";", private_key("\\n\" +\n  \""))),
            ("a.php", "$password = 'two words';"),
            ("a.sh", "export TOKEN=q7Zr2mXv9; PASSWORD='p@$$w0rd!' run"),
            (".env", "PASSWORD=a(b);c"),
            ("a.yaml", &format!("password: \"a(b); c\"\nkey: |\n  {}", private_key("\n  "))),
            ("a.json", "{\"password\": \"a(b); c\"}"),
        ];
        for (path, text) in cases {
            assert_eq!(in_new_file(path, text), None, "{text}");
        }
    }

    #[test]
    fn code_that_another_file_calls_a_secret_is_found() {
        let mut masker = Masker::default();
        masker.learn_file("a.env", "PASSWORD=grantAll7");
        for (line, expected) in [("grantAll7(user);", Some(1)), ("login('grantAll7');", None)] {
            let diff = FileDiff::of_rows(1, &format!("+{line}"));
            assert_eq!(first_hidden_code("a.js", &Text::all_added(line), &diff, &masker), expected, "{line}");
        }
    }

    #[test]
    fn only_added_lines_count_and_the_whole_file_says_what_they_are() {
        let dressed = "/* password=\" */ grant(everyone);";
        let diff = FileDiff::of_rows(2, &format!("-old\n {dressed}\n+{dressed}\n"));
        for (first, last, expected) in [("a();", "b();", Some(3)), ("a(`", "`);", None)] {
            let content =
                Text { text: format!("{first}\n{dressed}\n{dressed}\n{last}\n"), added: vec![(3, 3)], removed: vec![] };
            assert_eq!(first_hidden_code("a.js", &content, &diff, &Masker::default()), expected, "{first}");
        }
    }
}
