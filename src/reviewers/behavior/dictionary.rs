//! What the code around a hunk spells out: its literals, texts that its patterns match, and the fields that it reads.

use std::collections::BTreeSet;

use super::hunks::FileSide;
use super::patterns;
use super::sides::{BOTH, BySide};
use super::tokens::Token;
use super::value::Value;
use crate::review::search::is_among;

const MOST_LITERALS: usize = 300;
const MOST_USED_DEFINITIONS: usize = 40;
/// A longer text with spaces is a message.
const LONGEST_PHRASE: usize = 24;
const OPTION_HOLDERS: &str = "opts options opt option config settings kwargs params props flags";

#[derive(Default)]
pub struct Literals {
    pub texts: Vec<String>,
    pub numbers: Vec<f64>,
}

#[derive(Default)]
pub struct Dictionary {
    /// Those of the edited lines, of the code around them, and of their file.
    pub tiers: [Literals; 3],
    /// What the base reads from an object of options, the nearest first, each with a value if its use shows one.
    pub options: Vec<(String, Option<Value>)>,
    /// What the code around the hunk reads from other objects.
    pub fields: Vec<(String, Option<Value>)>,
    /// The types that the base's edited lines test for, and the head's do not.
    pub types: Vec<String>,
    /// Whether only one side's edited lines ask for an object's own class, in Python.
    pub minds_subclasses: bool,
}

impl Dictionary {
    pub fn of(edited: &BySide<Vec<&Token>>, near: &BySide<Vec<&Token>>, file: &BySide<FileSide>) -> Self {
        let mut dictionary = Self::default();
        let [own, around, whole] = &mut dictionary.tiers;
        for side in BOTH {
            let is_shared = |token: &&Token| edited[side.other()].iter().take(500).any(|it| it.text == token.text);
            let literals = edited[side].iter().copied().filter(|token| token.literal.is_some()).take(MOST_LITERALS);
            own.learn(literals.clone());
            // What only one side has is the likeliest edge.
            own.learn(literals.filter(|token| !is_shared(token)));
            own.learn(used_by(&edited[side], &file[side]).into_iter().take(40));
            around.learn(near[side].iter().copied());
            around.learn(used_by(&near[side], &file[side]));
        }
        whole.learn(&file.base.tokens);
        let is_option = |read: &KeyRead| is_among(&read.holder.trim_matches('_').to_lowercase(), OPTION_HOLDERS);
        let (options, fields): (Vec<_>, Vec<_>) = reads(&near.base).into_iter().partition(is_option);
        let in_file = reads(&file.base.tokens.iter().collect::<Vec<_>>()).into_iter().filter(is_option);
        let edited_options = reads(&edited.base).into_iter().filter(is_option);
        dictionary.options = distinct(edited_options.chain(options).chain(in_file));
        dictionary.fields = distinct(fields.into_iter().filter(|read| !is_among(read.holder, "self this Math")));
        dictionary.types = tested_types(&edited.base).difference(&tested_types(&edited.head)).cloned().collect();
        dictionary.minds_subclasses = asks_for_own_class(&edited.base) != asks_for_own_class(&edited.head);
        dictionary
    }
}

fn asks_for_own_class(tokens: &[&Token]) -> bool {
    let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
    texts.windows(2).any(|pair| matches!(pair, ["type", "("] | ["cls", "("] | [".", "__class__"]))
}

/// Those in each `isinstance(value, …)`, `typeof value === "…"` and `Array.isArray(value)`.
fn tested_types(tokens: &[&Token]) -> BTreeSet<String> {
    let mut types = BTreeSet::new();
    for (index, token) in tokens.iter().enumerate() {
        let later = tokens[index + 1..].iter().take(16);
        match token.text {
            "isinstance" => {
                let named = later.skip(2).take_while(|token| token.text != ")");
                types.extend(named.map(|token| token.text.to_owned()).filter(|name| name.len() > 1));
            }
            "typeof" => {
                let compared = later.skip_while(|token| !token.text.contains('=')).nth(1);
                types.extend(compared.map(|token| token.text.trim_matches(['"', '\'']).to_owned()));
            }
            "isArray" => _ = types.insert("list".to_owned()),
            _ => {}
        }
    }
    types
}

impl Literals {
    fn learn<'a>(&mut self, tokens: impl IntoIterator<Item = &'a Token<'a>>) {
        let mut seen = BTreeSet::new();
        let new = tokens.into_iter().filter(|token| token.literal.is_some() && seen.insert(token.text));
        for literal in new.take(MOST_LITERALS).filter_map(|token| token.literal.as_ref()) {
            self.numbers.extend(literal.number());
            let Value::Text(text) = literal else { continue };
            let matching = patterns::samples(text);
            let is_prose = text.len() > LONGEST_PHRASE && (text.contains(' ') || !matching.is_empty());
            if !is_prose && !text.is_empty() {
                self.texts.push(text.clone());
            }
            self.texts.extend(matching);
        }
    }
}

/// The literals of the constants and functions that these tokens name.
fn used_by<'a>(tokens: &[&Token], code: &'a FileSide) -> Vec<&'a Token<'a>> {
    let words: BTreeSet<_> = tokens.iter().map(|token| token.text).collect();
    let is_used = |name: &&str| !name.is_empty() && words.contains(name.rsplit('.').next().unwrap_or_default());
    let own = tokens.first().map(|token| token.owner.name.as_str());
    let used = code.names().filter(is_used).filter(|name| Some(*name) != own).take(MOST_USED_DEFINITIONS);
    used.flat_map(|name| code.definition(name).into_iter().filter(|token| token.literal.is_some()).take(30)).collect()
}

struct KeyRead<'a> {
    holder: &'a str,
    key: &'a str,
    value: Option<Value>,
}

fn distinct<'a>(reads: impl Iterator<Item = KeyRead<'a>>) -> Vec<(String, Option<Value>)> {
    let mut found: Vec<(String, Option<Value>)> = Vec::new();
    for KeyRead { key, value, .. } in reads.take(MOST_LITERALS) {
        if !found.iter().any(|known| known.0 == key && (known.1 == value || value.is_none())) {
            found.push((key.to_owned(), value));
        }
    }
    found
}

/// Each `holder.key`, `holder["key"]` and `holder.get("key")`.
fn reads<'a>(tokens: &[&Token<'a>]) -> Vec<KeyRead<'a>> {
    let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
    let is_text = |index: usize| tokens.get(index).is_some_and(|token| matches!(token.literal, Some(Value::Text(_))));
    let read = |at: usize| {
        let (key, next) = match (text(at + 1), text(at + 2), text(at + 3)) {
            (".", "get" | "pop", "(") if is_text(at + 4) => (at + 4, at + 5 + usize::from(text(at + 5) == ")")),
            ("[", _, "]") if is_text(at + 2) => (at + 2, at + 4),
            ("." | "?.", key, after) if after != "(" && key != "length" => (at + 2, at + 3),
            _ => return None,
        };
        let literal = |index: usize| tokens.get(index)?.literal.clone();
        let is_tested = is_among(text(at.wrapping_sub(1)), "if elif ! not && || and or")
            || text(at.wrapping_sub(2)) == "if"
            || is_among(text(next), "? && and");
        let value = match text(next) {
            _ if text(at.wrapping_sub(1)) == "typeof" => None,
            "==" | "===" | "!=" | "!==" | "??" | "||" if literal(next + 1).is_some() => literal(next + 1),
            "*" | "/" | "-" | "<" | ">" | "<=" | ">=" => Some(Value::Int(2)),
            "." if text(next + 2) == "(" => Some(Value::text("a")),
            ")" | ":" | "?" | "&&" | "||" | "and" | "or" if is_tested => Some(Value::Bool(true)),
            _ => literal(next),
        };
        Some(KeyRead { holder: text(at), key: text(key), value })
    };
    (0..tokens.len()).filter_map(read).collect()
}
