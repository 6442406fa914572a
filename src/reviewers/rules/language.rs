//! The languages that rules understand, and which part of which file is written in one.

use std::borrow::Cow;
use std::fmt;

use ast_grep_language::SupportLang;

use crate::review::languages;
use crate::review::search::{Search, is_among};
use crate::review::text::blanked;
use crate::review::text::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleLanguage {
    JavaScript,
    TypeScript,
    Python,
    Go,
    Rust,
    Java,
}

use RuleLanguage::{Go, Java, JavaScript, Python, Rust, TypeScript};

/// What is never closed runs to the end, so that the search does not start over for each opening.
static SCRIPT_BLOCK: Search = Search::new(&[], r"(?is)<!--.*?(?:-->|\z)|<script\b([^>]*)>(.*?)(?:</script|\z)");
static NOT_SCRIPT: Search =
    Search::new(&[], r#"(?i)\btype=["']?[\w/+-]*(?:json|template|html|map|shader|plain|rules)"#);
static TYPED_SCRIPT: Search = Search::new(&["lang="], r#"lang=["']?(?:ts|typescript)"#);

impl RuleLanguage {
    pub const ALL: &[Self] = &[JavaScript, TypeScript, Python, Go, Rust, Java];
    pub const SCRIPTS: &[Self] = &[JavaScript, TypeScript];

    fn row(self) -> &'static languages::Language {
        match self {
            JavaScript => &languages::JAVASCRIPT,
            TypeScript => &languages::TYPESCRIPT,
            Python => &languages::PYTHON,
            Go => &languages::GO,
            Rust => &languages::RUST,
            Java => &languages::JAVA,
        }
    }

    fn whose(is_wanted: impl Fn(&languages::Language) -> bool) -> Option<Self> {
        Self::ALL.iter().copied().find(|language| is_wanted(language.row()))
    }

    /// By its name or an extension, in any letter case.
    pub fn named(name: &str) -> Result<Self, String> {
        let lower = name.trim().to_ascii_lowercase();
        Self::whose(|row| row.name == lower || row.has_extension(&lower)).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|language| language.row().name).collect();
            let nearest = nearest(name, names.iter().copied()).unwrap_or_default();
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

impl fmt::Display for RuleLanguage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.row().name)
    }
}

/// The code in a file.
pub struct FileCode<'a> {
    pub language: RuleLanguage,
    pub grammar: SupportLang,
    /// As long as the file. Markup around script blocks is blanked out.
    pub text: Cow<'a, str>,
}

impl<'a> FileCode<'a> {
    pub fn of(extension: &str, text: &'a str) -> Option<Self> {
        if is_among(extension, "vue svelte html htm") {
            return Self::in_script_blocks(text);
        }
        let by_extension = RuleLanguage::whose(|row| row.has_extension(extension));
        let language = by_extension.or_else(|| interpreter(text))?;
        let grammar = if extension == "tsx" { SupportLang::Tsx } else { language.grammars()[0] };
        Some(Self { language, grammar, text: Cow::Borrowed(text) })
    }

    fn in_script_blocks(text: &str) -> Option<Self> {
        let (mut code, mut language) = (String::new(), JavaScript);
        for block in SCRIPT_BLOCK.captures(text) {
            let (Some(attributes), Some(script)) = (block.get(1), block.get(2)) else { continue };
            if TYPED_SCRIPT.is_in(&text[attributes.range()]) {
                language = TypeScript;
            }
            if !NOT_SCRIPT.is_in(&text[attributes.range()]) {
                code += &blanked(&text[code.len()..script.start()]);
                code += &text[script.range()];
            }
        }
        if code.is_empty() {
            return None;
        }
        code += &blanked(&text[code.len()..]);
        Some(Self { language, grammar: language.grammars()[0], text: Cow::Owned(code) })
    }
}

fn interpreter(text: &str) -> Option<RuleLanguage> {
    text.strip_prefix("#!")?.lines().next()?.split(['/', ' ', '\t']).find_map(|word| {
        let language = languages::Language::run_by(word)?;
        RuleLanguage::whose(|row| row == language)
    })
}
