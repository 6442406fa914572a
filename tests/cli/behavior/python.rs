//! Python, under pytest and unittest.

use super::*;

const CART: &str = r#"from dataclasses import dataclass
from .money import cents

@dataclass
class Item:
    name: str
    price: int

def _rebate(total):
    return 5 if total >= 100 else 0

class Cart:
    def __init__(self, limit=10):
        self._limit, self._items = limit, []

    def add(self, item):
        if len(self._items) >= self._limit:
            raise ValueError("full")
        self._items.append(item)

    def total(self):
        total = sum(item.price for item in self._items)
        return cents(total - _rebate(total))

def median(prices):
    return sorted(prices)[len(prices) // 2] if prices else 0

async def names(count: int):
    return [f"n{number}" for number in range(count % 5)]

def powers(base):
    """
    >>> next(powers(2))
    1
    """
    power = 1
    while True:
        yield power
        power = power * base % 1000

def digits(number: int):
    found = 0
    while number > 0:
        number, found = number // 10, found + 1
    return found
"#;
const CART_TEST: &str = "from shop.cart import *\n\ndef test_cart():\n    cart = Cart()\n    cart.add(Item('pen', 3))\n    \
                         assert cart.total() == 300\n    assert median([2, 1, 3]) == 2\n";

fn shop(edits: &[(&str, &str)]) -> Repo {
    let files: [File; 4] = [
        ("src/shop/__init__.py", "", &[]),
        ("src/shop/money.py", "def cents(amount):\n    return amount * 100\n", &[]),
        ("src/shop/cart.py", CART, edits),
        ("tests/test_cart.py", CART_TEST, &[]),
    ];
    project(json!({"test": "PYTHONPATH=src pytest -q"}), &files)
}

#[test]
fn the_tests_calls_are_varied_and_what_they_do_not_reach_is_called_directly() {
    let repo = shop(&[
        (">= 100", "> 100"),
        (" if prices else 0", ""),
        ("count % 5)]", "count % 5)] or None"),
        ("% 1000", "% 10000"),
    ]);
    let report = review(&repo, "", 1);
    let changed = ["Cart.total", "names", "powers"].map(|name| format!("untested-behavior {name}"));
    assert_eq!(found(&report), [&["new-crash median".into()], &changed[..]].concat());
    let told = fields(&report["findings"], &["line", "trigger", "consequence"]);
    assert_eq!(
        told[0],
        "26 shop.cart.median([]) The base returns 0; the head raises IndexError (list index out of range)."
    );
    assert!(told[1].starts_with("10 made1 = shop.cart.Cart(); made2 = shop.cart.Item("), "{}", told[1]);
    assert_proven(&repo, &report["findings"][1]);
}

#[test]
fn a_loop_that_no_longer_ends_is_a_hang() {
    assert_eq!(found(&review(&shop(&[("number > 0", "number != 0")]), "", 1)), ["new-hang digits"]);
}

#[test]
fn edits_that_keep_behavior_give_no_finding() {
    let repo = shop(&[
        ("return 5 if total >= 100 else 0", "return total - 5 * (total > 99)"),
        ("total - _rebate(total)", "_rebate(total)"),
        ("._items", ".held"),
        ("\"full\"", "\"the cart is full\""),
        ("if prices else", "if len(prices) > 0 else"),
    ]);
    let report = review(&repo, "", 0);
    assert_eq!(report["findings"], json!([]));
    assert!(notes(&report).contains("reached the changed lines src/shop/cart.py:10,14,"), "{report:#}");
}

#[test]
fn a_constant_is_seen_through_another_file_and_a_subclass_that_a_test_defines() {
    let reader = "from words import RESERVED\n\nclass Reader:\n    def kinds(self, text):\n        \
                  return [self.mark(word in RESERVED) for word in text.split()]\n";
    let test = "import unittest\nfrom reader import Reader\n\nclass Kinds(unittest.TestCase):\n    \
                def test_kinds(self):\n        class Own(Reader):\n            mark = int\n        \
                self.assertEqual(Own().kinds('if a'), [1, 0])";
    let files: [File; 3] = [
        ("words.py", "RESERVED = {'if', 'otherwise'}\n", &[(", 'otherwise'", "")]),
        ("reader.py", reader, &[]),
        ("test_reader.py", test, &[]),
    ];
    let repo = project(testing("python3 -m unittest"), &files);
    let finding = &review(&repo, "", 1)["findings"][0];
    assert!(
        finding["proof"].to_string().contains(r#"self.assertEqual(made1.kinds(\"otherwise\"), [1])"#),
        "{finding:#}"
    );
    assert_proven(&repo, finding);
    assert_can_be_accepted(&repo, finding);
}

#[test]
fn a_list_that_tests_leave_empty_gets_the_items_that_the_code_asks_for() {
    let code = "def total(lines):\n    return sum(line['price'] * 2 for line in lines if line['kind'] != 'gift')\n";
    let test = "from order import total\n\ndef test_total():\n    assert total([]) == 0\n";
    let files: [File; 2] = [("order.py", code, &[(" if line['kind'] != 'gift'", "")]), ("test_order.py", test, &[])];
    let report = review(&project(testing("pytest -q"), &files), "", 1);
    assert_eq!(fields(&report["findings"], &["trigger"]), [r#"order.total([{"price": 1, "kind": "gift"}])"#]);
}

#[test]
fn the_changed_lines_suggest_a_type_a_subclass_and_a_depth() {
    let code = r#"from decimal import Decimal

def show(price):
    if isinstance(price, Decimal):
        return str(price)
    return str(float(price))

class Box:
    def copy(self):
        return type(self)()

def depth(text):
    if text.startswith("[") and text.endswith("]"):
        return min(depth(text[1:-1]) + 1, 37)
    return 0
"#;
    let test = "from box import *\n\ndef test_all():\n    assert show(2) == '2.0'\n    assert Box().copy()\n    \
                assert depth('[a]') == 1\n";
    let edits = [
        ("    if isinstance(price, Decimal):\n        return str(price)\n", ""),
        ("type(self)()", "Box()"),
        ("min(depth(text[1:-1]) + 1, 37)", "depth(text[1:-1]) + 1"),
    ];
    let repo = project(json!({"test": "pytest -q"}), &[("box.py", code, &edits), ("test_box.py", test, &[])]);
    let report = review(&repo, "", 1);
    assert_eq!(
        found(&report),
        ["show", "Box.copy", "depth"].map(|call| format!("untested-behavior {call}")),
        "{report:#}"
    );
    assert_proven(&repo, &report["findings"][0]);
    assert_proven(&repo, &report["findings"][1]);
}

#[test]
fn objects_that_hold_each_other_are_recorded_and_compared_quickly() {
    let code = "class Node:\n    def __init__(self, count):\n        self.links = [self] * count\n\n\
                def graph(count):\n    nodes = [Node(0) for _ in range(min(count, 60))]\n    \
                for node in nodes:\n        node.links = nodes\n    return nodes[0]\n\n\
                def degree(node):\n    return len(node.links)\n";
    let test = "from graphs import *\n\ndef test_degree():\n    for _ in range(200):\n        \
                assert degree(graph(50).links[7]) == 50\n";
    let files: [File; 2] =
        [("graphs.py", code, &[("len(node.links)", "len(node.links) or 1")]), ("test_g.py", test, &[])];
    let report = review(&project(json!({"test": "pytest -q", "budget": "1s"}), &files), "", 0);
    assert!(notes(&report).contains("reached the changed lines graphs.py:12"), "{report:#}");
}

#[test]
fn the_content_of_a_temporary_file_is_varied() {
    let code = "def names(path):\n    return [line for line in path.read_text().split() if line[0] != '#']\n";
    let test = "from lists import names\n\ndef test_names(tmp_path):\n    (tmp_path / 'a').write_text('x y')\n    \
                assert names(tmp_path / 'a') == ['x', 'y']\n";
    let files: [File; 2] = [("lists.py", code, &[(" if line[0] != '#'", "")]), ("test_lists.py", test, &[])];
    let report = review(&project(testing("pytest -q"), &files), "", 1);
    assert!(report["findings"][0]["trigger"].to_string().contains(r##"write_bytes(b\"#\")"##), "{report:#}");
}

#[test]
fn a_hang_hides_no_other_difference() {
    let others = [(">= 100", "> 100"), ("count % 5)]", "count % 5)] or None"), ("% 1000", "% 10000")];
    let repo = shop(&[&others[..], &[(" if prices else 0", ""), ("number > 0", "number != 0")]].concat());
    assert_eq!(found(&review(&repo, "", 1))[..2], ["new-crash median", "new-hang digits"]);
}

const TEST_DOUBLE: &str = "from calc import double\n\ndef test_double():\n    assert double(2) == 4\n";

#[test]
fn a_conditional_context_manager_takes_probes() {
    let code =
        "def double(n):\n    return n * 2\n\ndef show(a, b):\n    with a if a else b as out:\n        return out\n";
    let files = [("calc.py", code, &[("n * 2", "n * n")][..]), ("test_calc.py", TEST_DOUBLE, &[])];
    let report = review(&project(testing("python -m pytest -q"), &files), "", 1);
    assert_eq!(found(&report), ["untested-behavior double"]);
}

#[test]
fn nothing_compared_is_no_pass_if_the_probes_stop_the_tests() {
    let code = "double = lambda n: n * 2\nassert len(open(__file__).readline()) < 30\n";
    let files = [("calc.py", code, &[("n * 2", "n * n")][..]), ("test_calc.py", TEST_DOUBLE, &[])];
    let report = review(&project(testing("python -m pytest -q"), &files), "", 3);
    assert!(report["causes"].to_string().contains("stops when its calls are recorded"), "{report}");
}
