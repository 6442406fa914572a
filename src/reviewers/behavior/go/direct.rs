//! Makes up a test for the public functions that no test calls, where their parameters are plain.

use super::package::{declared_names, is_exported, package_name};
use crate::reviewers::behavior::compiled::ParsedFile;
use crate::reviewers::syntax::Node;

/// A test file. `None` if there is nothing to call.
pub fn tests(source: &ParsedFile, is_tested: &dyn Fn(&str) -> bool) -> Option<String> {
    let functions = source.root().operands().filter(|item| item.kind() == "function_declaration");
    let calls: String = functions.filter_map(|function| call(function, is_tested)).collect();
    (!calls.is_empty()).then(|| format!("package {}\nfunc TestDirect() {{\n{calls}}}\n", package_name(source)))
}

fn call(function: Node, is_tested: &dyn Fn(&str) -> bool) -> Option<String> {
    let name = function.field("name").map(Node::text).filter(|name| is_exported(name) && !is_tested(name))?;
    let mut arguments = Vec::new();
    for parameter in function.field("parameters")?.operands() {
        let sample = sample(parameter.field("type")?.text())?;
        arguments.extend(vec![sample; declared_names(parameter).len().max(1)]);
    }
    let result = function.field("result")?;
    let results = match result.kind() {
        "parameter_list" => result.operands().map(|result| declared_names(result).len().max(1)).sum(),
        _ => 1,
    };
    Some(format!("{} = {name}({})\n", vec!["_"; results].join(", "), arguments.join(", ")))
}

fn sample(kind: &str) -> Option<String> {
    let sample = match kind {
        "string" => "\"a b\"",
        "[]byte" => "[]byte(\"a b\")",
        "bool" => "true",
        "float32" | "float64" => "1.5",
        "time.Duration" => "time.Second",
        "int" | "int8" | "int16" | "int32" | "int64" | "uint" | "uint8" | "uint16" | "uint32" | "uint64" => "3",
        "byte" | "rune" => "'a'",
        _ => return sample(kind.strip_prefix("[]")?).map(|item| format!("{kind}{{{item}, {item}}}")),
    };
    Some(sample.to_owned())
}
