//! Finds every place in a file that gives a variable a value.

use std::collections::HashMap;
use std::ops::Range;

use super::language::RuleLanguage;
use crate::review::search::is_among;
use crate::reviewers::syntax::Node;

const DECLARATIONS: &str = "variable_declarator let_declaration const_item static_item var_spec const_spec \
    short_var_declaration for_statement for_in_statement for_in_clause for_expression enhanced_for_statement \
    range_clause let_condition";
const ASSIGNMENTS: &str = "assignment assignment_expression assignment_statement augmented_assignment \
    augmented_assignment_expression compound_assignment_expr named_expression";
/// These give a name a value that the file does not show.
const HIDDEN_SOURCES: &str = "catch_clause import_specifier import_clause namespace_import aliased_import dotted_name \
    receive_statement type_switch_statement instanceof_expression";
const FUNCTIONS: &str = "function_definition function_declaration function_expression function_item arrow_function \
    generator_function generator_function_declaration method_definition method_declaration constructor_declaration \
    func_literal closure_expression lambda lambda_expression";
const MEMBERS: &str = "attribute member_expression subscript subscript_expression index_expression array_access";
const MUTATORS: &str = "append extend insert push unshift splice add update set setdefault";
/// How far up a pattern or a function is sought.
const LEVELS: usize = 64;

#[derive(Clone, Copy)]
pub enum ValueSource<'a> {
    /// This expression, or a part or an element of it.
    Value(Node<'a>),
    /// A declaration with no value.
    Unset,
    /// A parameter, an import or the like.
    Unknown,
}

pub struct NameBinding<'a> {
    pub source: ValueSource<'a>,
    pub declared_type: Option<&'a str>,
    pub is_declaration: bool,
    /// The function that it stands in. `None` if it may affect a use anywhere in the file.
    scope: Option<Range<usize>>,
}

pub struct Bindings<'a>(HashMap<&'a str, Vec<NameBinding<'a>>>);

impl<'a> Bindings<'a> {
    pub fn of(root: Node<'a>, language: RuleLanguage) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            pending.extend(node.children());
            let is_name = matches!(
                node.kind(),
                "identifier" | "shorthand_property_identifier_pattern" | "shorthand_field_identifier"
            );
            if is_name && let Some(binding) = binding(node, language) {
                by_name.entry(node.text()).or_default().push(binding);
            }
        }
        Self(by_name)
    }

    /// All those of a name, in no order.
    pub fn named(&self, name: &str) -> &[NameBinding<'a>] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

impl NameBinding<'_> {
    /// Whether a use at `offset` may see it. Shadowing is not worked out, so this errs towards yes.
    pub fn reaches(&self, offset: usize) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.contains(&offset))
    }
}

fn binding(name: Node, language: RuleLanguage) -> Option<NameBinding> {
    if is_changed_in_place(name) {
        return Some(NameBinding {
            source: ValueSource::Unknown,
            declared_type: None,
            is_declaration: false,
            scope: None,
        });
    }
    let is_pattern = |node: &Node| node.kind().contains("_pattern") || node.kind() == "expression_list";
    let target = name.lineage().skip(1).take(LEVELS).take_while(is_pattern).last().unwrap_or(name);
    let owner = target.parent()?;
    let holds_target = |field: &str| owner.field(field).is_some_and(|child| child.index == target.index);
    let is_value = ["value", "right", "body"].into_iter().any(holds_target);
    let is_assignment = is_among(owner.kind(), ASSIGNMENTS);

    let source = if is_assignment || is_among(owner.kind(), DECLARATIONS) {
        if is_value {
            return None;
        }
        match owner.field("value").or_else(|| owner.field("right")) {
            _ if is_open_field(owner) => ValueSource::Unknown,
            Some(value) => ValueSource::Value(value),
            None => ValueSource::Unset,
        }
    } else if (owner.kind().contains("parameter") && !is_value)
        || ["parameter", "parameters"].into_iter().any(holds_target)
        || is_among(owner.kind(), HIDDEN_SOURCES)
        || target.kind().contains("_pattern")
    {
        ValueSource::Unknown
    } else {
        return None;
    };

    // In Python an assignment declares a variable of its function. Elsewhere it may set an outer one.
    let is_declaration = !is_assignment || language == RuleLanguage::Python;
    let function = name.lineage().take(LEVELS).find(|node| is_among(node.kind(), FUNCTIONS));
    let scope = if is_declaration { function.map(Node::range) } else { None };
    Some(NameBinding { source, declared_type: declared_type(owner), is_declaration, scope })
}

fn declared_type<'a>(owner: Node<'a>) -> Option<&'a str> {
    // Java writes the type once, before a list of declarators.
    let declaration = if owner.kind() == "variable_declarator" { owner.parent()? } else { owner };
    let declared = owner.field("type").or_else(|| declaration.field("type"))?;
    Some(declared.text().trim_start_matches([':', ' ', '&']))
}

/// A Java field that other code can set.
fn is_open_field(declarator: Node) -> bool {
    let Some(field) = declarator.parent().filter(|parent| parent.kind() == "field_declaration") else { return false };
    let is_final = field.children().next().is_some_and(|modifiers| is_among("final", modifiers.text()));
    !is_final || declarator.field("value").is_none()
}

/// As by `list.append(x)`, `map[key] = x`, `Scan(&name)` or `global name`.
fn is_changed_in_place(name: Node) -> bool {
    let Some(parent) = name.parent() else { return false };
    match parent.kind() {
        "global_statement" | "nonlocal_statement" => true,
        "unary_expression" => parent.text().starts_with('&'),
        "reference_expression" => parent.text().starts_with("&mut"),
        kind if is_among(kind, MEMBERS) && parent.range().start == name.range().start => {
            let is_assigned =
                |outer: Node| is_among(outer.kind(), ASSIGNMENTS) && outer.range().start == name.range().start;
            let is_mutator = parent.operands().last().is_some_and(|member| is_among(member.text(), MUTATORS));
            is_mutator || parent.lineage().skip(1).take(3).any(is_assigned)
        }
        _ => false,
    }
}
