//! Makes up a test for the public functions that no test calls, where their parameters are plain.

use super::api::is_public;
use crate::review::search::is_among;
use crate::reviewers::behavior::compiled::ParsedFile;
use crate::reviewers::syntax::Node;

/// A test for the end of this file. `None` if there is nothing to call.
pub fn tests(source: &ParsedFile, is_tested: &dyn Fn(&str) -> bool) -> Option<String> {
    let mut calls = String::new();
    for item in source.root().operands() {
        let owner = item.field("type").filter(|_| item.kind() == "impl_item");
        let Some(owner) = owner.map(|owner| owner.field("type").unwrap_or(owner).text()) else {
            calls.extend(call("", item, is_tested));
            continue;
        };
        for function in item.field("body").into_iter().flat_map(Node::operands) {
            calls.extend(call(&format!("{owner}::"), function, is_tested));
        }
    }
    (!calls.is_empty()).then(|| format!("#[test]\nfn direct() {{\n{calls}}}\n"))
}

fn call(owner: &str, function: Node, is_tested: &dyn Fn(&str) -> bool) -> Option<String> {
    let is_plain = function.kind() == "function_item" && function.field("return_type").is_some();
    let is_special = function.operands().any(|part| part.kind() == "function_modifiers" && part.text() != "const");
    let name = function.field("name").map(Node::text).filter(|_| is_plain && !is_special && is_public(function))?;
    let arguments = function.field("parameters")?.operands().map(|parameter| sample(parameter.field("type")?));
    let arguments = arguments.collect::<Option<Vec<_>>>().filter(|_| !is_tested(name))?;
    Some(format!("let got = {owner}{name}({});\n", arguments.join(", ")))
}

fn sample(kind: Node) -> Option<String> {
    let twice = |item: Node| sample(item).map(|item| format!("[{item}, {item}]"));
    Some(match (kind.kind(), kind.text()) {
        ("reference_type", text) if !text.contains("mut ") => match kind.field("type")? {
            inner if inner.text() == "str" => "\"a b\"".to_owned(),
            inner if inner.kind() == "array_type" => format!("&{}[..]", twice(inner.field("element")?)?),
            inner => format!("&{}", sample(inner)?),
        },
        (_, text) if text.starts_with("Vec<") => {
            format!("{}.to_vec()", twice(kind.field("type_arguments")?.operands().next()?)?)
        }
        (_, "String") => "String::from(\"a b\")".to_owned(),
        (_, "bool") => "true".to_owned(),
        (_, "char") => "'a'".to_owned(),
        (_, text @ ("f32" | "f64")) => format!("1.5{text}"),
        (_, text) if is_among(text, "i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize") => format!("3{text}"),
        _ => return None,
    })
}
