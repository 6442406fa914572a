//! Works out, within one file, whether a value can hold text from outside the program.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use super::bindings::{Bindings, NameBinding, ValueSource};
use super::built::is_harmless;
use super::language::RuleLanguage;
use super::scan::Scan;
use crate::review::search::{Search, after, is_among};
use crate::reviewers::syntax::Node;

/// How many expressions are looked at for one value, and how many bindings of one name. Past that it is unknown.
const STEPS: u32 = 200;
const NAMESAKES: usize = 500;

static NAME: Search = Search::new(&[], r"^[A-Za-z_$][\w$]*$");
static TEXTLESS_TYPE: Search = Search::new(
    &[],
    r"^(?:u?int\d*|float\d*|[iuf](?:\d+|size)|bool(?:ean)?|number|bigint|long|short|double|Integer|Long|Double|Boolean|UUID|Uuid)$",
);
/// Calls that give a number, a date or an id, whatever they are given.
static TEXTLESS_CALL: Search = Search::new(
    &[],
    r"(?x) ^(?: bool | round | range | ord | BigInt | Boolean | u?int\d* | Math\.\w+ | Number\.parse\w+ | Date\.now
              | time\.time | strconv\.(?:Atoi|Parse(?:Int|Uint|Float|Bool)) | (?:uuid\.)?(?:uuid[147]|UUID) )$
    | \.(?: isoformat | toISOString | getTime | toFixed | hexdigest | randomUUID | parse::<[iuf](?:\d+|size)> )$",
);
/// Functions and methods that give only what they are given.
const CONVERSIONS: &str = "str String min max abs sorted list tuple";
const METHODS: &str = "join upper lower strip toUpperCase toLowerCase toString to_string format items keys values \
    unwrap unwrap_or expect";
static INPUT: Search = Search::new(
    &[],
    r"(?x) \b(?:req|request)\s*[.\[] | \bargv\b | \b(?:raw_)?input\( | \bstdin\b | \blocation\.(?:hash|search|href)
    | \b(?:event|ctx)(?:\.|\[.)(?:body|data|query|params)\b | \.(?:FormValue|getParameter|recv)\( | [sS]earchParams\b",
);

pub struct Origins<'a> {
    scan: &'a Scan<'a>,
    bindings: OnceCell<Option<Bindings<'a>>>,
    steps_left: Cell<u32>,
}

impl<'a> Origins<'a> {
    pub fn new(scan: &'a Scan<'a>) -> Self {
        Self { scan, bindings: OnceCell::new(), steps_left: Cell::new(0) }
    }

    /// Whether the value is sure to be a number, or text that the file itself spells out.
    pub fn is_closed(&self, value: &Range<usize>) -> bool {
        self.steps_left.set(STEPS);
        let text = &self.scan.code()[value.clone()];
        // A name in one of Rust's format strings has no node.
        if NAME.is_in(text) {
            return self.is_closed_variable(text, value.start);
        }
        self.expression(value).is_some_and(|expression| self.is_closed_expression(expression))
    }

    /// Whether the value is read from a request, the command line or the like, directly or through variables.
    pub fn is_input(&self, value: &Range<usize>) -> bool {
        self.steps_left.set(STEPS);
        let text = &self.scan.code()[value.clone()];
        if NAME.is_in(text) {
            return self.is_input_variable(text, value.start);
        }
        self.expression(value).is_some_and(|expression| self.is_input_expression(expression))
    }

    fn expression(&self, value: &Range<usize>) -> Option<Node<'a>> {
        let first_token = self.scan.file.node_at(value.start)?;
        first_token.lineage().take(STEPS as usize).find(|node| node.range() == *value)
    }

    fn take_step(&self) -> bool {
        let left = self.steps_left.get();
        self.steps_left.set(left.saturating_sub(1));
        left > 0
    }

    fn language(&self) -> Option<RuleLanguage> {
        self.scan.file.language()
    }

    /// None for a name that has too many.
    fn bindings(&self, name: &str, offset: usize) -> Vec<&NameBinding<'a>> {
        let of_file = || Some(Bindings::of(self.scan.file.node_at(offset)?.lineage().last()?, self.language()?));
        let named = self.bindings.get_or_init(of_file).as_ref().map_or(&[][..], |all| all.named(name));
        if named.len() > NAMESAKES {
            return Vec::new();
        }
        named.iter().filter(|binding| binding.reaches(offset)).collect()
    }

    fn is_input_variable(&self, name: &str, offset: usize) -> bool {
        self.bindings(name, offset).iter().any(|binding| match binding.source {
            ValueSource::Value(value) => !value.range().contains(&offset) && self.is_input_expression(value),
            ValueSource::Unset | ValueSource::Unknown => false,
        })
    }

    fn is_input_expression(&self, node: Node<'a>) -> bool {
        if !self.take_step() {
            return false;
        }
        match node.kind() {
            "identifier" => {
                is_among(node.text(), "req request") || self.is_input_variable(node.text(), node.range().start)
            }
            "attribute" | "member_expression" | "subscript" | "subscript_expression" => {
                let object = node.operands().next();
                INPUT.is_in(after(node.text(), 0, 200)) || object.is_some_and(|it| self.is_input_expression(it))
            }
            kind if kind.contains("call") || kind == "method_invocation" => {
                let callee = &node.text()[..node.text().find('(').map_or(0, |open| open + 1)];
                INPUT.is_in(after(callee, 0, 200)) || node.operands().any(|part| self.is_input_expression(part))
            }
            _ => node.operands().any(|part| self.is_input_expression(part)),
        }
    }

    fn is_closed_variable(&self, name: &str, offset: usize) -> bool {
        let bindings = self.bindings(name, offset);
        let has_textless_type = |binding: &NameBinding| binding.declared_type.is_some_and(|it| TEXTLESS_TYPE.is_in(it));
        let declarations: Vec<_> = bindings.iter().filter(|binding| binding.is_declaration).collect();
        if declarations.is_empty() {
            return false;
        }
        let types_are_enforced =
            matches!(self.language(), Some(RuleLanguage::Go | RuleLanguage::Rust | RuleLanguage::Java));
        if types_are_enforced && declarations.iter().all(|binding| has_textless_type(binding)) {
            return true;
        }
        bindings.iter().all(|binding| match binding.source {
            // In `n = n + 1` the inner `n` adds nothing to what the other bindings give.
            ValueSource::Value(value) if value.range().contains(&offset) && bindings.len() > 1 => true,
            ValueSource::Value(value) => self.is_closed_expression(value),
            ValueSource::Unset => true,
            ValueSource::Unknown => has_textless_type(binding),
        })
    }

    fn is_closed_expression(&self, node: Node<'a>) -> bool {
        if !self.take_step() {
            return false;
        }
        let is_closed = |part: Node<'a>| self.is_closed_expression(part);
        let field_is_closed = |field: &str| node.field(field).is_some_and(is_closed);
        match node.kind() {
            _ if node.is_string() => node.operands().filter(|part| part.is_interpolation()).all(is_closed),
            "interpolation" | "template_substitution" => node.operands().next().is_some_and(is_closed),
            "number" | "integer" | "float" | "true" | "false" | "none" | "null" | "property_identifier" => true,
            "int_literal" | "integer_literal" | "float_literal" | "decimal_integer_literal" | "boolean_literal" => true,
            "comparison_operator" | "not_operator" | "range_expression" => true,
            "identifier" => self.is_closed_variable(node.text(), node.range().start) || is_harmless(node.text()),
            "attribute" | "member_expression" => is_harmless(node.text()) && !INPUT.is_in(after(node.text(), 0, 200)),
            "cast_expression" | "type_cast_expression" => {
                node.field("type").is_some_and(|declared| TEXTLESS_TYPE.is_in(declared.text()))
            }
            "ternary_expression" => field_is_closed("consequence") && field_is_closed("alternative"),
            "conditional_expression" => node.operands().step_by(2).all(is_closed),
            "generator_expression" | "list_comprehension" => field_is_closed("body"),
            "subscript" | "subscript_expression" => node.operands().next().is_some_and(|it| self.is_closed_table(it)),
            "binary_expression" | "binary_operator" | "boolean_operator" => self.is_closed_operation(node),
            "call" | "call_expression" | "method_invocation" => self.is_closed_call(node),
            // An empty one is there to be filled.
            "list" | "tuple" | "set" | "dictionary" | "array" | "object" | "array_expression" => {
                node.operands().next().is_some() && node.operands().all(is_closed)
            }
            "pair"
            | "parenthesized_expression"
            | "expression_list"
            | "concatenated_string"
            | "try_expression"
            | "unary_operator" => node.operands().all(is_closed),
            _ => false,
        }
    }

    /// A name in capitals is not enough here: `ARGS[0]` and `FORM.get(name)` are input.
    fn is_closed_table(&self, node: Node<'a>) -> bool {
        match node.kind() {
            "identifier" => self.is_closed_variable(node.text(), node.range().start),
            "attribute" | "member_expression" => false,
            _ => self.is_closed_expression(node),
        }
    }

    fn is_closed_operation(&self, node: Node<'a>) -> bool {
        let (Some(left), Some(operator), Some(right)) =
            (node.field("left"), node.field("operator"), node.field("right"))
        else {
            return false;
        };
        let is_python = self.language() == Some(RuleLanguage::Python);
        match operator.kind() {
            "-" | "//" | "**" | "<" | ">" | "<=" | ">=" | "==" | "===" | "!=" | "!==" => true,
            // Python also repeats, joins and formats text with these.
            "*" | "/" | "%" if !is_python => true,
            "*" if left.is_string() || left.kind() == "list" => self.is_closed_expression(left),
            _ => self.is_closed_expression(left) && self.is_closed_expression(right),
        }
    }

    fn is_closed_call(&self, call: Node<'a>) -> bool {
        let Some(arguments) = call.field("arguments") else { return false };
        let callee = &call.source()[call.range().start..arguments.range().start];
        let is_chained = callee.contains('(');
        if TEXTLESS_CALL.is_in(callee) || (is_harmless(call.text()) && (!is_chained || callee.ends_with(".len"))) {
            return true;
        }
        let are_closed = |skipped: usize| match arguments.kind() {
            "generator_expression" => self.is_closed_expression(arguments),
            _ => arguments.operands().skip(skipped).all(|argument| self.is_closed_expression(argument)),
        };
        if is_among(callee, CONVERSIONS) {
            return are_closed(0);
        }
        let receiver = call.field("object").or_else(|| call.field("function")?.operands().next());
        let receiver_is_closed = || receiver.is_some_and(|receiver| self.is_closed_table(receiver));
        match callee.rsplit_once('.').map_or("", |(_, method)| method) {
            "map" => arguments.text() == "(Number)",
            // The key only chooses among the table's values.
            "get" => receiver_is_closed() && are_closed(1),
            method => is_among(method, METHODS) && receiver_is_closed() && are_closed(0),
        }
    }
}
