//! Users' own rules: a regular expression on each added line, or a syntax pattern.

use std::collections::HashSet;

use ast_grep_core::matcher::PatternNode;
use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{AstGrep, Pattern};
use ast_grep_language::SupportLang;
use regex::Regex;

use super::language::RuleLanguage;
use super::scan::Scan;
use crate::review::policy::CustomRule;

/// Comparing two uses of one `$NAME` recurses as deep as the code is nested.
const DEEPEST: usize = 500;
/// How far into a match its own words are sought.
const NODES_SEARCHED: usize = 500;
const ERROR_KIND: u16 = u16::MAX;

pub enum Matcher {
    Regex(Regex),
    Patterns { by_grammar: Vec<(SupportLang, Pattern)>, repeats_a_name: bool },
}

impl Matcher {
    pub fn new(rule: &CustomRule, languages: &[RuleLanguage]) -> Result<Self, String> {
        match (&rule.pattern, &rule.regex) {
            // A YAML block leaves a newline at the end, which no line holds.
            (None, Some(regex)) => match Regex::new(regex.trim_end_matches(['\r', '\n'])) {
                Ok(regex) => Ok(Self::Regex(regex)),
                Err(error) => Err(format!("its `regex` is not valid: {error}")),
            },
            (Some(_), None) if languages.is_empty() => {
                Err("`pattern` needs `languages`, such as `languages: [javascript]`".to_owned())
            }
            (Some(pattern), None) => Self::patterns(pattern.trim(), languages),
            (Some(_), Some(_)) => Err("it has both `pattern` and `regex`; keep one".to_owned()),
            (None, None) => Err("it needs a `pattern` or a `regex`".to_owned()),
        }
    }

    fn patterns(source: &str, languages: &[RuleLanguage]) -> Result<Self, String> {
        let mut by_grammar = Vec::new();
        for language in languages {
            // JSX is valid in only one of TypeScript's grammars, and `<T>x` in only the other.
            let valid = language.grammars().iter().filter_map(|&grammar| Some((grammar, compile(source, grammar)?)));
            let before = by_grammar.len();
            by_grammar.extend(valid);
            if by_grammar.len() == before {
                return Err(format!("its `pattern` is not one {language} expression or statement: {source}"));
            }
        }
        let names = source.split('$').skip(1).filter_map(|rest| rest.split(|end: char| !end.is_alphanumeric()).next());
        let mut seen = HashSet::new();
        let repeats_a_name = names.filter(|name| !name.is_empty()).any(|name| !seen.insert(name));
        Ok(Self::Patterns { by_grammar, repeats_a_name })
    }

    pub fn check(&self, scan: &Scan, message: &str) {
        match self {
            Self::Regex(regex) => {
                for (number, line) in scan.file.content.added_lines() {
                    if let Some(found) = regex.find(line) {
                        let start = scan.file.line_range(number).start + found.start();
                        let bytes = start..start + found.len();
                        scan.report(&[bytes], message);
                    }
                }
            }
            Self::Patterns { by_grammar, repeats_a_name } => {
                let grammar = scan.file.code.as_ref().map(|code| code.grammar);
                if let Some((grammar, pattern)) = by_grammar.iter().find(|(known, _)| Some(*known) == grammar) {
                    check_pattern(scan, pattern, *grammar, *repeats_a_name, message);
                }
            }
        }
    }
}

fn compile(source: &str, grammar: SupportLang) -> Option<Pattern> {
    // Outside a function, Go reads `a.b(c)` as a type conversion.
    let as_go_call = (grammar == SupportLang::Go)
        .then(|| Pattern::contextual(&format!("func _() {{ {source} }}"), "call_expression", grammar).ok())
        .flatten()
        .filter(|_| is_one_call(source));
    let pattern = as_go_call.or_else(|| Pattern::try_new(source, grammar).ok())?;
    let is_broken = |node: &&PatternNode| match node {
        PatternNode::Terminal { kind_id, .. } | PatternNode::Internal { kind_id, .. } => *kind_id == ERROR_KIND,
        PatternNode::MetaVar { .. } => false,
    };
    (!nodes(&pattern).iter().any(is_broken)).then_some(pattern)
}

fn is_one_call(source: &str) -> bool {
    let callee = source.split('(').next().unwrap_or_default();
    source.ends_with(')') && !callee.contains([' ', '=', '!'])
}

fn nodes(pattern: &Pattern) -> Vec<&PatternNode> {
    let (mut nodes, mut next) = (vec![&pattern.node], 0);
    while let Some(node) = nodes.get(next) {
        if let PatternNode::Internal { children, .. } = node {
            nodes.extend(children);
        }
        next += 1;
    }
    nodes
}

fn check_pattern(scan: &Scan, pattern: &Pattern, grammar: SupportLang, repeats_a_name: bool, message: &str) {
    let own_word = |node| match node {
        &PatternNode::Terminal { ref text, is_named: true, .. } => Some(text.as_str()),
        _ => None,
    };
    let own_words: Vec<_> = nodes(pattern).into_iter().filter_map(own_word).collect();
    if !own_words.iter().all(|word| scan.code().contains(word)) {
        return;
    }
    let Some(tree) = scan.file.tree() else { return };
    if repeats_a_name && tree.depth > DEEPEST {
        return scan
            .give_up(format!("nested deeper than {DEEPEST} levels, the limit for a pattern that repeats a $NAME"));
    }
    let root = AstGrep::doc(StrDoc { src: scan.code().to_owned(), lang: grammar, tree: tree.parsed.clone() });
    for found in root.root().find_all(pattern) {
        // What a wildcard stands for does not make the match: a line added to a matched function is no finding.
        let start = found.range().start;
        let leaves = found.dfs().take(NODES_SEARCHED).filter(|node| node.is_leaf());
        let words = leaves.filter(|leaf| own_words.contains(&&*leaf.text())).map(|leaf| leaf.range());
        scan.report(&std::iter::once(start..start).chain(words).collect::<Vec<_>>(), message);
    }
}
