//! One source file with its probes: where they stand, and the text that has them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use super::sites::{self, CALL, GO_ZERO, Wrap};
use super::target::ProbeTarget;
use crate::review::languages::{self, Language};
use crate::reviewers::syntax::{Node, Tree};
use crate::reviewers::tests::{Grammar, test_items};

const GO_IMPORTS: &str = r#"; import (reviewrun_os "os"; reviewrun_reflect "reflect"; reviewrun_strconv "strconv"; reviewrun_atomic "sync/atomic"; reviewrun_syscall "syscall")"#;
const RUST_LINTS: &str = "#![allow(warnings, unused, unused_qualifications, unused_results, unused_extern_crates, \
                          arithmetic_overflow, unconditional_panic, unused_comparisons, let_underscore_drop)] ";

pub struct ProbedFile {
    pub path: String,
    pub grammar: Grammar,
    /// As it was written.
    pub text: String,
    tree: Tree,
    line_starts: Vec<usize>,
    /// The probe that is hit when the file loads. The others follow it.
    pub first_probe: u32,
    /// Those that tell what runs, outer ones first.
    pub probes: Vec<Probe>,
    /// Those that switch mutants on.
    pub switches: Vec<Probe>,
    /// For each line, the innermost probe whose code holds it.
    holders: Vec<Option<u32>>,
    /// The nodes that can run, in the functions and top-level statements that are targeted.
    open_nodes: Vec<u32>,
}

pub struct Probe {
    pub number: u32,
    /// Where its code starts.
    pub line: u32,
    /// The index of its code in the tree.
    node: u32,
    wrap: Wrap,
}

impl ProbedFile {
    /// Takes its numbers from `next_probe`. The error completes "it was not measured, as".
    pub fn new(target: &ProbeTarget, text: String, next_probe: &mut u32) -> Result<Self, &'static str> {
        let grammar = Grammar::of(&target.path).ok_or("its language is not known")?;
        let tree = Tree::parse(&text, grammar.syntax(&target.path)).ok_or("it is too large")?;
        if tree.parsed.root_node().has_error() {
            return Err("its syntax is not understood");
        }
        let line_starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let first_probe = take_number(next_probe);
        // Nothing runs when a Rust file loads.
        let holders = vec![(grammar != Grammar::Rust).then_some(first_probe); line_starts.len() + 1];
        let path = target.path.clone();
        let (probes, switches, open_nodes) = Default::default();
        let mut file =
            Self { path, grammar, text, tree, line_starts, first_probe, probes, switches, holders, open_nodes };
        file.open_nodes = file.find_open_nodes(target);
        let with_probe = |node: Node| Some((node.index, sites::probe_for(grammar, node)?));
        let sites: Vec<_> = file.nodes().filter_map(with_probe).collect();
        file.probes = sites.into_iter().map(|(node, wrap)| file.probe(node, wrap, next_probe)).collect();
        file.holders = file.find_holders();
        Ok(file)
    }

    fn probe(&self, node: u32, wrap: Wrap, next_probe: &mut u32) -> Probe {
        let line = self.line_of(self.node(node).range().start);
        Probe { number: take_number(next_probe), line, node, wrap }
    }

    /// `node` is the index of the code that it wraps. Gives its number.
    pub fn add_switch(&mut self, node: u32, wrap: Wrap, next_probe: &mut u32) -> u32 {
        let switch = self.probe(node, wrap, next_probe);
        let number = switch.number;
        self.switches.push(switch);
        number
    }

    /// Takes out the switch that most likely causes a compiler's error on this line. `false` if there is none.
    pub fn drop_switch_for(&mut self, line: u32) -> bool {
        let is_near = |switch: &&Probe| self.line_of(switch.wrap.bytes.start) <= line;
        let Some(nearest) = self.switches.iter().filter(is_near).map(|switch| switch.number).max() else {
            return false;
        };
        self.switches.retain(|switch| switch.number != nearest);
        true
    }

    fn node(&self, index: u32) -> Node<'_> {
        self.tree.root(&self.text).to(index)
    }

    pub fn code_of(&self, probe: &Probe) -> Node<'_> {
        self.node(probe.node)
    }

    /// Those that can run, in the targeted parts, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.open_nodes.iter().map(|&index| self.node(index))
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub fn lines_of(&self, node: Node) -> (u32, u32) {
        let Range { start, end } = node.range();
        (self.line_of(start), self.line_of(end.saturating_sub(1).max(start)))
    }

    /// The probes that stand for any of these lines.
    pub fn on_lines(&self, first: u32, last: u32) -> BTreeSet<u32> {
        let holders = self.holders.iter().take((last as usize).saturating_add(1)).skip(first as usize).flatten();
        let start = self.probes.partition_point(|probe| probe.line < first);
        let starting = self.probes[start..].iter().take_while(|probe| probe.line <= last);
        holders.copied().chain(starting.map(|probe| probe.number)).collect()
    }

    fn find_open_nodes(&self, target: &ProbeTarget) -> Vec<u32> {
        let tests = if self.grammar == Grammar::Rust { test_items(&self.text) } else { Vec::new() };
        let (mut closed_until, mut function_until) = (0, 0);
        let mut open = Vec::new();
        for node in self.tree.nodes(&self.text).skip(1) {
            let Range { start, end } = node.range();
            if start < closed_until {
                continue;
            }
            let (first, last) = self.lines_of(node);
            let is_wanted = start < function_until || target.overlaps(first, last);
            let is_test = tests.iter().any(|test| test.contains(&start));
            if !is_wanted || is_test || sites::is_closed(self.grammar, node) {
                closed_until = end;
                continue;
            }
            if sites::is_function(node) {
                function_until = function_until.max(end);
            }
            open.push(node.index);
        }
        open
    }

    fn find_holders(&self) -> Vec<Option<u32>> {
        let mut holders = self.holders.clone();
        let mut last_started = 0;
        let mut probes = self.probes.iter().peekable();
        for node in self.nodes() {
            let own = probes.next_if(|probe| probe.node == node.index);
            // A function's signature runs when its first statement does.
            let is_inside = |probe: &&Probe| node.range().contains(&self.code_of(probe).range().start);
            let first_inside = probes.peek().copied().filter(|probe| sites::is_function(node) && is_inside(probe));
            let Some(probe) = own.or(first_inside) else { continue };
            let (first, last) = self.lines_of(node);
            // A line belongs to the first code that starts on it.
            let from = if first == last_started { first + 1 } else { first };
            (from..=last).for_each(|line| holders[line as usize] = Some(probe.number));
            last_started = first;
        }
        holders
    }

    /// The text with its probes. They write to `folder`, and their numbers are below `probe_end`.
    pub fn rewritten(&self, folder: &str, probe_end: u32) -> String {
        let mut text = String::new();
        let mut done = 0;
        for (offset, inserted) in self.insertions() {
            text += &self.text[done..offset];
            text += &inserted;
            done = offset;
        }
        let runtime = match self.grammar {
            Grammar::Python => "_reviewrun(FIRST_PROBE)\n",
            Grammar::Script => include_str!("runtime/file.js.in"),
            Grammar::Go => include_str!("runtime/file.go.in"),
            Grammar::Rust => include_str!("runtime/file.rs.in"),
        };
        let runtime = runtime
            .replace("FIRST_PROBE", &self.first_probe.to_string())
            .replace("PROBE_COUNT", &(probe_end - self.first_probe).to_string())
            .replace("PROBES_FOLDER", &format!("{folder:?}"));
        format!("{text}{}\n{runtime}", &self.text[done..])
    }

    /// By their offsets, in order.
    fn insertions(&self) -> Vec<(usize, String)> {
        let mut probes: Vec<_> = self.probes.iter().chain(&self.switches).collect();
        probes.sort_by_key(|probe| (probe.wrap.bytes.start, Reverse(probe.wrap.bytes.end), probe.number));
        let mut insertions = Vec::from_iter(self.heading());
        let mut open: Vec<(usize, String)> = Vec::new();
        for probe in probes {
            let Wrap { bytes, before, after } = &probe.wrap;
            while let Some(closed) = open.pop_if(|(end, _)| *end <= bytes.start) {
                insertions.push(closed);
            }
            insertions.push((bytes.start, self.filled(before, probe)));
            open.push((bytes.end, self.filled(after, probe)));
        }
        insertions.extend(open.into_iter().rev());
        insertions.sort_by_key(|(offset, _)| *offset);
        insertions
    }

    fn filled(&self, template: &str, probe: &Probe) -> String {
        let (file, number) = (self.first_probe, probe.number);
        let call = match self.grammar {
            Grammar::Python => format!("_reviewrun({number})"),
            Grammar::Script => format!(" __reviewrun({number})"),
            Grammar::Go => format!("_reviewrun{file}({number})"),
            Grammar::Rust => {
                let modules = self.code_of(probe).lineage().filter(|outer| outer.kind() == "mod_item").count();
                format!("self::{}reviewrun_probes_{file}::hit({number})", "super::".repeat(modules))
            }
        };
        template.replace(CALL, &call).replace(GO_ZERO, &format!("_reviewrun{file}_zero"))
    }

    /// What the probes need at the top of the file.
    fn heading(&self) -> Option<(usize, String)> {
        let mut items = self.tree.root(&self.text).children();
        match self.grammar {
            Grammar::Python => None,
            Grammar::Script if Language::of(&self.path) != Some(&languages::TYPESCRIPT) => None,
            // A mutant can undo the narrowing of a type. This comment needs a line of its own.
            Grammar::Script => {
                let first = items.find(|item| item.kind() != "hash_bang_line")?;
                Some((first.range().start, "// @ts-nocheck\n".to_owned()))
            }
            Grammar::Go => {
                Some((items.find(|item| item.kind() == "package_clause")?.range().end, GO_IMPORTS.to_owned()))
            }
            Grammar::Rust => {
                let is_outer_doc = |item: &Node| item.field("outer").is_some();
                let is_heading =
                    |item: &Node| sites::is_one_of(*item, "inner_attribute_item shebang") || item.is_comment();
                let first = items.find(|item| !is_heading(item) || is_outer_doc(item))?;
                Some((first.range().start, RUST_LINTS.to_owned()))
            }
        }
    }
}

fn take_number(next: &mut u32) -> u32 {
    *next += 1;
    *next - 1
}
