//! Tells a test that fails from one that only names something which its side's code lacks.

use crate::review::search::Search;

/// Each alternative has one group: the name.
static MISSING: Search = Search::new(
    &[],
    r#"(?x)
      cannot\x20import\x20name\x20'(\w+)' | No\x20module\x20named\x20'(?:\w+\.)*(\w+)' | name\x20'(\w+)'\x20is\x20not\x20defined
    | (?:has\x20no|does\x20not\x20have\x20the)\x20attribute\x20'(\w+)'
    | (\w+)[)'"]*\x20is\x20not\x20(?:defined|a\x20function|a\x20constructor)
    | (?:export\x20named|Named\x20export|exported\x20member(?:\x20named)?|Cannot\x20find\x20name)\x20'(\w+)'
    | Property\x20'(\w+)'\x20does\x20not\x20exist
    | (?:Cannot\x20find\x20module|Failed\x20to\x20(?:load\x20url|resolve\x20import))\x20['"]?[^'"\s]*?(\w+)(?:/index)?(?:\.\w+)?['"\s]
    | (?:undefined:\x20(?:\w+\.)?|field\x20or\x20method\x20|unknown\x20field\x20)(\w+)
    | (?:cannot\x20find|could\x20not\x20find|unresolved\x20imports?|undeclared|\bno\x20(?:method|function|variant|field|associated))
      [\w\x20,]*`(?:\w+::)*(\w+)`
    "#,
);
static UNKNOWN_KEYWORD: Search = Search::new(&["keyword"], r"unexpected keyword argument '(\w+)'");

/// The name that the failure says is missing. An attribute of `None` is no such name, but a wrong value.
pub fn name_in(message: &str) -> Option<&str> {
    if message.contains("'NoneType'") { None } else { first_group(&MISSING, message) }
}

/// As [`name_in`], or a parameter. A parameter is part of what a function does, but it can be removed like a name.
pub fn name_or_parameter_in(message: &str) -> Option<&str> {
    name_in(message).or_else(|| first_group(&UNKNOWN_KEYWORD, message))
}

fn first_group<'a>(search: &Search, text: &'a str) -> Option<&'a str> {
    let name = search.captures(text).next()?.iter().skip(1).flatten().next()?.range();
    Some(&text[name])
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_missing_name_is_read_from_each_languages_error() {
        let messages = [
            "ImportError: cannot import name 'gone' from 'cart'",
            "ModuleNotFoundError: No module named 'shop.gone'",
            "AttributeError: module 'cart' has no attribute 'gone'",
            "TypeError: (0 , _cart.gone) is not a function",
            "SyntaxError: The requested module './a.js' does not provide an export named 'gone'",
            "Error: Cannot find module '../src/gone.js' imported from a.js",
            "undefined: cart.gone",
            "c.gone undefined (type Cart has no field or method gone)",
            "error[E0425]: cannot find function `gone` in this scope",
            "error[E0432]: unresolved import `shop::gone`",
            "error[E0599]: no method named `gone` found for struct `Cart`",
        ];
        for message in messages {
            assert_eq!(super::name_in(message), Some("gone"), "{message}");
        }
        for message in ["assert 1 == 2", "AttributeError: 'NoneType' object has no attribute 'total'"] {
            assert_eq!(super::name_in(message), None, "{message}");
        }
    }
}
