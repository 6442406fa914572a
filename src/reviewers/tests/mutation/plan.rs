//! Chooses one mutant for each added line that is worth one.

use std::collections::{BTreeMap, BTreeSet};

use super::operators::{self, Mutation};
use super::{Mutant, arid, quoted, switches};
use crate::review::change::Text;
use crate::reviewers::probes::ProbedFile;
use crate::reviewers::probes::sites::{Wrap, is_function, is_one_of};
use crate::reviewers::syntax::Node;

#[derive(Default)]
pub struct MutationPlan {
    /// By the numbers of their switches.
    pub mutants: BTreeMap<u32, Mutant>,
    /// The added lines of functions that have a statement or a mutant, and are not arid. With their files.
    pub eligible: BTreeSet<(String, u32)>,
}

impl MutationPlan {
    /// Adds the switches to the file.
    pub fn add(&mut self, file: &mut ProbedFile, change: &Text, next_probe: &mut u32) {
        let fertile = fertile_nodes(file);
        let indexes: BTreeSet<_> = fertile.iter().map(|node| node.index).collect();
        let statements = file.probes.iter().filter(|probe| {
            let code = file.code_of(probe);
            indexes.contains(&code.index) && !is_only_structure(code)
        });
        let mut lines: BTreeSet<_> = statements.map(|probe| probe.line).collect();

        let mut best = BTreeMap::<u32, (Mutation, Wrap)>::new();
        for edit in fertile.iter().flat_map(|&node| operators::edits(file.grammar, node)) {
            let line = file.line_of(edit.bytes.start);
            if !change.adds(line, line) || best.get(&line).is_some_and(|(other, _)| other.kind <= edit.kind) {
                continue;
            }
            if let Some(switch) = switches::switch_for(file.grammar, &edit) {
                best.insert(line, (edit, switch));
            }
        }
        lines.extend(best.keys());
        self.eligible
            .extend(lines.into_iter().filter(|&line| change.adds(line, line)).map(|line| (file.path.clone(), line)));

        let chosen =
            best.into_iter().map(|(line, (edit, switch))| (edit.code.index, switch, mutant(file, line, &edit)));
        for (node, switch, mutant) in chosen.collect::<Vec<_>>() {
            self.mutants.insert(file.add_switch(node, switch, next_probe), mutant);
        }
    }
}

/// Those in the body of a function that are not arid.
fn fertile_nodes(file: &ProbedFile) -> Vec<Node<'_>> {
    let (mut arid_until, mut body) = (0, 0..0);
    let mut fertile = Vec::new();
    for node in file.nodes() {
        let bytes = node.range();
        if bytes.start < arid_until {
            continue;
        }
        if arid::is_arid(node) {
            arid_until = bytes.end;
        } else if body.contains(&bytes.start) {
            fertile.push(node);
        } else if is_function(node) {
            body = node.field("body").map_or(0..0, Node::range);
        }
    }
    fertile
}

/// It does nothing by itself: it opens a block, or declares a name with no value.
fn is_only_structure(statement: Node) -> bool {
    let has_no_value = is_one_of(statement, "lexical_declaration variable_declaration var_declaration let_declaration")
        && !statement.text().contains('=');
    let inner = statement.operands().next().filter(|_| statement.kind() == "expression_statement").unwrap_or(statement);
    let is_a_switch = is_one_of(inner, "match_expression match_statement switch_statement expression_switch_statement");
    let subject = inner.field("value").or(inner.field("subject"));
    let only_chooses = is_a_switch && subject.is_none_or(|subject| !subject.text().contains("()"));
    has_no_value || only_chooses || is_one_of(inner, "try_statement labeled_statement do_statement loop_expression")
}

fn mutant(file: &ProbedFile, line: u32, edit: &Mutation) -> Mutant {
    let text = &file.text;
    let start = text[..edit.bytes.start].rfind('\n').map_or(0, |at| at + 1);
    let rest_of_line = |from: usize| text[from..].lines().next().unwrap_or_default();
    let after = [&text[start..edit.bytes.start], &edit.replacement, rest_of_line(edit.bytes.end)].concat();
    let old = quoted(&text[edit.bytes.clone()]);
    let words = match (&edit.words, edit.replacement.as_str()) {
        (Some(words), _) => words.clone(),
        (None, "") => format!("{old} is removed"),
        (None, new) => format!("{old} becomes {}", quoted(new)),
    };
    Mutant {
        path: file.path.clone(),
        line,
        before: rest_of_line(start).trim_end().to_owned(),
        after: after.lines().next().unwrap_or_default().trim_end().to_owned(),
        sentence: format!("no test fails if {words} here"),
    }
}
