//! Gives a new test the quotes, semicolons and indentation of its file, since a linter may check those.

use ast_grep_language::SupportLang;

use crate::reviewers::syntax::{Node, Tree};

pub struct Layout {
    has_single_quotes: bool,
    has_semicolons: bool,
    indentation: String,
}

impl Layout {
    pub fn of(text: &str) -> Self {
        let ending_in = |end| text.lines().filter(|line| line.trim_end().ends_with(end)).count();
        let indented = text.lines().find(|line| line.starts_with([' ', '\t']) && !line.trim_start().starts_with('*'));
        Self {
            has_single_quotes: text.matches('\'').count() > text.matches('"').count(),
            has_semicolons: ending_in(");") >= ending_in(")"),
            indentation: indented.map_or("  ", |line| &line[..line.len() - line.trim_start().len()]).to_owned(),
        }
    }

    /// `code` has double quotes, semicolons and two spaces.
    pub fn apply(&self, code: &str) -> String {
        let code = if self.has_single_quotes { with_single_quotes(code) } else { code.to_owned() };
        let line = |line: &str| {
            let rest = line.trim_start_matches(' ');
            let indentation = self.indentation.repeat((line.len() - rest.len()) / 2);
            indentation + if self.has_semicolons { rest } else { rest.trim_end_matches(';') }
        };
        code.lines().map(line).collect::<Vec<_>>().join("\n")
    }
}

/// A string with a single quote in it stays as it is.
fn with_single_quotes(code: &str) -> String {
    let mut rewritten = code.to_owned();
    let Some(tree) = Tree::parse(code, SupportLang::JavaScript) else { return rewritten };
    let is_plain = |node: &Node| node.is_string() && node.text().starts_with('"') && !node.text().contains('\'');
    for string in tree.nodes(code).filter(is_plain).collect::<Vec<_>>().into_iter().rev() {
        let inner = &string.text()[1..string.text().len() - 1];
        rewritten.replace_range(string.range(), &format!("'{}'", inner.replace("\\\"", "\"")));
    }
    rewritten
}
