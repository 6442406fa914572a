//! Sample values for a type hint, a JSDoc type or a default value.

use crate::reviewers::behavior::value::{Collection, TableKind, Value};

const DEEPEST: usize = 4;

/// The kinds of value to try where nothing says which is wanted, the likeliest first.
pub fn guesses() -> Vec<Value> {
    let hints = ["int", "str", "list[int]", "list[str]", "dict[str, int]", "list[list[int]]", "float", "bool"];
    hints.iter().filter_map(|hint| samples(hint, &|_| vec![]).into_iter().next()).collect()
}

/// One value for each alternative that is understood. `class` makes objects of the project's own types.
pub fn samples(hint: &str, class: &dyn Fn(&str) -> Vec<Value>) -> Vec<Value> {
    within(hint, class, 0)
}

fn within(hint: &str, class: &dyn Fn(&str) -> Vec<Value>, depth: usize) -> Vec<Value> {
    let is_one_literal = depth > 0 && hint.trim().starts_with(['"', '\'']) && !hint.contains(['|', '[']);
    if is_one_literal && hint.contains(char::is_lowercase) && !hint.contains(char::is_uppercase) {
        return Vec::from_iter(of_default(hint));
    }
    let hint = hint.trim().trim_start_matches("...").trim_start_matches("readonly ").trim_matches(['!', '=']);
    let is_quoted_whole = hint.matches(['"', '\'']).count() == 2;
    let hint = if is_quoted_whole { hint.trim_matches(['"', '\'']) } else { hint };
    let inner = |hint: &str| if depth < DEEPEST { within(hint, class, depth + 1) } else { vec![] };
    let alternatives = split(hint, '|');
    if alternatives.len() > 1 {
        return alternatives.into_iter().flat_map(inner).collect();
    }
    if let Some(members) = hint.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        return vec![record(members, &inner)];
    }
    if let Some(rest) = hint.strip_prefix('?') {
        return [inner(rest), inner("null")].concat();
    }
    let (name, arguments) = match (hint.strip_suffix("[]"), hint.split_once(['[', '<', '('])) {
        (Some(item), _) => ("list", vec![item]),
        (None, Some((name, rest))) => (name, split(rest.strip_suffix([']', '>', ')']).unwrap_or(rest), ',')),
        (None, None) => (hint, vec![]),
    };
    let name = name.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
    let argument = |index: usize, default| inner(arguments.get(index).copied().unwrap_or(default)).into_iter().next();
    let several = |kind| {
        let item = argument(0, "int").or_else(|| argument(usize::MAX, "int"));
        vec![Value::Items(kind, item.map(|item| [others(&item), vec![item]].concat()).unwrap_or_default())]
    };
    let table = |kind| vec![Value::Pairs(kind, argument(0, "str").zip(argument(1, "int")).into_iter().collect())];
    match name.to_lowercase().as_str() {
        "int" | "integer" | "number" => vec![Value::Int(3)],
        "float" => vec![Value::Float(2.5)],
        "str" | "string" | "anystr" => vec![Value::text("Hello world 12")],
        "bytes" | "buffer" => vec![Value::Bytes("ab 1".to_owned())],
        "bool" | "boolean" => vec![Value::Bool(true)],
        "none" | "null" | "undefined" => vec![Value::Code(name.to_owned())],
        "optional" => [inner(arguments.first().unwrap_or(&"")), inner("None")].concat(),
        "union" | "" => arguments.iter().flat_map(|hint| inner(hint)).collect(),
        "annotated" | "final" => inner(arguments.first().unwrap_or(&"")),
        "literal" => arguments.iter().filter_map(|text| of_default(text)).collect(),
        "tuple" if arguments.len() > 1 && !hint.contains("...") => {
            let items: Option<_> = (0..arguments.len()).map(|index| argument(index, "")).collect();
            items.map(|items| Value::Items(Collection::Tuple, items)).into_iter().collect()
        }
        "tuple" => several(Collection::Tuple),
        "list" | "array" | "readonlyarray" | "sequence" | "iterable" | "collection" | "mutablesequence" => {
            several(Collection::List)
        }
        "set" | "abstractset" => several(Collection::Set),
        "frozenset" => several(Collection::FrozenSet),
        "dict" | "mapping" | "mutablemapping" | "record" => table(TableKind::Dict),
        "object" if arguments.len() == 2 => table(TableKind::Dict),
        "map" => table(TableKind::Map),
        _ => class(name),
    }
}

/// For an object type of TypeScript, such as `{ name: string; size?: number }`.
fn record(members: &str, samples: &dyn Fn(&str) -> Vec<Value>) -> Value {
    let lines = members.lines().map(str::trim).filter(|line| !line.starts_with(['/', '*']));
    let members = lines.collect::<Vec<_>>().join(";");
    let member = |member: &str| {
        let (name, hint) = member.split_once(':')?;
        let name = name.trim().trim_start_matches("readonly ").trim_end_matches('?');
        Some((Value::text(name), samples(hint).into_iter().next()?)).filter(|_| !name.contains(['(', '[']))
    };
    Value::Pairs(
        TableKind::Dict,
        split(&members, ';').into_iter().flat_map(|it| split(it, ',')).filter_map(member).collect(),
    )
}

/// Unlike neighbors for an item, so that order and choice can show.
fn others(item: &Value) -> Vec<Value> {
    match item {
        Value::Int(_) => vec![Value::Int(5), Value::Int(-2)],
        Value::Float(_) => vec![Value::Float(4.0), Value::Float(-1.25)],
        Value::Text(_) => vec![Value::text("b"), Value::text("aa")],
        other => vec![other.clone()],
    }
}

/// The value of a simple literal.
pub fn of_default(code: &str) -> Option<Value> {
    let code = code.trim();
    let text = code.strip_prefix(['"', '\'']).and_then(|rest| rest.strip_suffix(['"', '\'']));
    let float = || code.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float);
    let truth = code.to_lowercase().parse().ok().map(Value::Bool);
    text.map(Value::text).or(truth).or(code.parse().ok().map(Value::Int)).or_else(float)
}

/// At each `separator` outside brackets.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let is_cut = |character: char| {
        depth += i32::from("[<({".contains(character)) - i32::from("]>)}".contains(character));
        depth == 0 && character == separator
    };
    text.split(is_cut).collect()
}

#[cfg(test)]
mod tests {
    use super::super::program::literal;
    use super::*;
    use crate::reviewers::behavior::python::Python;

    #[test]
    fn hints_of_both_languages_give_samples() {
        let cases = [
            ("typing.Optional[List[int]]", "[5, -2, 3] None"),
            ("'tuple[int, bool] | None'", "(3, True) None"),
            ("Literal['r', 'w']", r#""r" "w""#),
            ("(number|null)", "3 null"),
            ("Array.<boolean>", "[True, True]"),
            ("number[][]", "[[5, -2, 3], [5, -2, 3]]"),
            ("{ mode?: 'a' | 'b'; size: number }", r#"{"mode": "a", "size": 3}"#),
            ("Callable[[int], str]", ""),
        ];
        for (hint, expected) in cases {
            let written: Vec<_> = samples(hint, &|_| vec![]).iter().map(|it| literal(&Python, it)).collect();
            assert_eq!(written.join(" "), expected, "{hint}");
        }
    }
}
