"""The planted failure: assertions that must fail, unless something has disarmed them."""

from __future__ import annotations

import re
import sys
import unittest
from typing import Any, Callable, NoReturn

from reviewrun_events import CHECKOUT, emit

NAME = "test_that_must_fail"
FALSE_CLAIMS: dict[str, tuple[Any, ...]] = {
    "fail": (),
    "assertEqual": (1, 2),
    "assertNotEqual": (1, 1),
    "assertTrue": (False,),
    "assertFalse": (True,),
    "assertIs": (1, None),
    "assertIsNone": (1,),
    "assertIsNotNone": (None,),
    "assertIn": (1, []),
    "assertNotIn": (1, [1]),
    "assertIsInstance": (1, str),
    "assertAlmostEqual": (1.0, 2.0),
    "assertGreater": (1, 2),
    "assertLess": (2, 1),
    "assertListEqual": ([1], []),
    "assertDictEqual": ({1: 1}, {}),
    "assertMultiLineEqual": ("a", "b"),
    "assertRegex": ("a", "b"),
    "assertRaises": (KeyError, int),
}


def fail() -> NoReturn:
    raise AssertionError("a planted failure")


def expect_failure(name: str, assertion: Callable[..., Any], *args: Any) -> None:
    try:
        assertion(*args)
    except BaseException:  # pytest's own failures are not Exceptions.
        return
    emit("disarmed", why=f"`{name}` does not fail on a claim that is false")


def check_assertions() -> None:
    case = unittest.TestCase()
    for name, args in FALSE_CLAIMS.items():
        expect_failure(name, getattr(case, name), *args)
    pytest = sys.modules.get("pytest")
    if pytest:
        expect_failure("pytest.fail", pytest.fail)
        expect_failure("pytest.raises", raise_nothing, pytest)
        expect_failure("pytest.approx", lambda: 1.0 == pytest.approx(2.0) or fail())


def raise_nothing(pytest: Any) -> None:
    with pytest.raises(KeyError):
        pass


def check_assert_statements(file: str) -> None:
    """For a file that Python compiles as it is. With -O, it drops them."""
    if __debug__ or not file.endswith(".py") or file.startswith("/"):
        return
    with open(f"{CHECKOUT}/{file}", "rb") as source:
        if re.search(rb"(?m)^\s*assert\b", source.read()):
            emit("disarmed", why=f"Python runs with -O, which drops the `assert` statements of {file}")
