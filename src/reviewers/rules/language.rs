//! The languages that rules understand, and which part of which file is written in one.

use std::borrow::Cow;
use std::fmt;

use ast_grep_language::SupportLang;

use crate::review::search::{Search, is_among};
use crate::review::text::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    JavaScript,
    TypeScript,
    Python,
    Go,
    Rust,
    Java,
}

use Language::{Go, Java, JavaScript, Python, Rust, TypeScript};

/// Each language's name, extensions, and the programs that a `#!` line may name.
const KNOWN: [(Language, &str, &str, &str); 6] = [
    (JavaScript, "javascript", "js jsx mjs cjs", "node nodejs"),
    (TypeScript, "typescript", "ts tsx mts cts", "ts-node tsx deno bun"),
    (Python, "python", "py pyi pyw", "python pypy uv"),
    (Go, "go", "go", ""),
    (Rust, "rust", "rs", "rust-script"),
    (Java, "java", "java", "java"),
];

/// What is never closed runs to the end, so that the search does not start over for each opening.
static SCRIPT_BLOCK: Search = Search::new(&[], r"(?is)<!--.*?(?:-->|\z)|<script\b([^>]*)>(.*?)(?:</script|\z)");
static NOT_SCRIPT: Search =
    Search::new(&[], r#"(?i)\btype=["']?[\w/+-]*(?:json|template|html|map|shader|plain|rules)"#);
static TYPED_SCRIPT: Search = Search::new(&["lang="], r#"lang=["']?(?:ts|typescript)"#);

impl Language {
    pub const ALL: &[Self] = &[JavaScript, TypeScript, Python, Go, Rust, Java];
    pub const SCRIPTS: &[Self] = &[JavaScript, TypeScript];

    /// By its name or an extension, in any letter case.
    pub fn named(name: &str) -> Result<Self, String> {
        let lower = name.trim().to_ascii_lowercase();
        let known = KNOWN.iter().find(|(_, name, extensions, _)| *name == lower || is_among(&lower, extensions));
        known.map(|known| known.0).ok_or_else(|| {
            let names = KNOWN.map(|known| known.1);
            let nearest = nearest(name, names).unwrap_or_default();
            format!("unknown language `{name}`; did you mean `{nearest}`? The languages are {}", names.join(", "))
        })
    }

    /// The grammars that its files may need, the usual one first.
    pub fn grammars(self) -> &'static [SupportLang] {
        match self {
            JavaScript => &[SupportLang::JavaScript],
            TypeScript => &[SupportLang::TypeScript, SupportLang::Tsx],
            Python => &[SupportLang::Python],
            Go => &[SupportLang::Go],
            Rust => &[SupportLang::Rust],
            Java => &[SupportLang::Java],
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(KNOWN[*self as usize].1)
    }
}

/// The code in a file.
pub struct Code<'a> {
    pub language: Language,
    pub grammar: SupportLang,
    /// As long as the file. Markup around script blocks is blanked out.
    pub text: Cow<'a, str>,
}

impl<'a> Code<'a> {
    pub fn of(extension: &str, text: &'a str) -> Option<Self> {
        if is_among(extension, "vue svelte html htm") {
            return Self::in_script_blocks(text);
        }
        let by_extension = KNOWN.iter().find(|known| is_among(extension, known.2)).map(|known| known.0);
        let language = by_extension.or_else(|| interpreter(text))?;
        let grammar = if extension == "tsx" { SupportLang::Tsx } else { language.grammars()[0] };
        Some(Self { language, grammar, text: Cow::Borrowed(text) })
    }

    fn in_script_blocks(text: &str) -> Option<Self> {
        let (mut code, mut language) = (String::new(), JavaScript);
        let blank =
            |markup: &str| markup.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect::<String>();
        for block in SCRIPT_BLOCK.captures(text) {
            let (Some(attributes), Some(script)) = (block.get(1), block.get(2)) else { continue };
            if TYPED_SCRIPT.is_in(&text[attributes.range()]) {
                language = TypeScript;
            }
            if !NOT_SCRIPT.is_in(&text[attributes.range()]) {
                code += &blank(&text[code.len()..script.start()]);
                code += &text[script.range()];
            }
        }
        if code.is_empty() {
            return None;
        }
        code += &blank(&text[code.len()..]);
        Some(Self { language, grammar: language.grammars()[0], text: Cow::Owned(code) })
    }
}

fn interpreter(text: &str) -> Option<Language> {
    text.strip_prefix("#!")?.lines().next()?.split(['/', ' ', '\t']).find_map(|word| {
        let program = word.trim_end_matches(|version: char| version.is_ascii_digit() || version == '.');
        KNOWN.iter().find(|known| is_among(program, known.3)).map(|known| known.0)
    })
}
