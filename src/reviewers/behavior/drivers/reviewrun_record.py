"""Writes down the arguments that functions get while the project's tests run. `hooks.rs` plants the calls."""

from __future__ import annotations

import ast
import collections
import contextlib
import copy
import enum
import functools
import inspect
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from reviewrun_values import MOST_ITEMS, Describer, Json

MOST_CALLS = 2000
MOST_LINES = 300
MOST_OBJECTS = 5000
MOST_STEPS = 8
# Values of these modules have a repr that builds them.
SELF_DESCRIBING = ("datetime", "decimal", "fractions", "pathlib", "uuid", "re", "ipaddress", "collections", "builtins")

calls: collections.Counter[str] = collections.Counter()
lines: dict[str, set[str]] = collections.defaultdict(set)
# How each object came to be. It is held, so that its id stays its own.
histories: dict[int, tuple[Any, Json]] = {}
busy = False


def write(line: str) -> None:
    with open(os.path.join(os.path.dirname(__file__), "calls"), "ab", buffering=0) as file:
        file.write(f"{line}\n".encode())


def made(module: str, name: str, arguments: Json = None) -> Json:
    """Tests' own classes and functions are not to be imported."""
    if "<" in name or re.search(r"(^|[._])(tests?|conftest|mock|main)($|[._])", module):
        return "unknown"
    return {"made": {"module": module, "name": name, "arguments": arguments, "steps": []}}


@functools.lru_cache(maxsize=None)
def lambdas(path: str) -> list[ast.Lambda]:
    with open(path, "rb") as file:
        return [node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Lambda)]


class Recorder(Describer):
    """Describes an argument by how to make another like it."""

    def arguments(self, positional: Any, named: dict[str, Any], depth: int = 0) -> Json:
        return {
            "positional": [self.describe(value, depth) for value in positional],
            "named": [[name, self.describe(value, depth)] for name, value in named.items()],
        }

    def other(self, value: Any, depth: int) -> Json:
        with contextlib.suppress(Exception):
            return self.recipe(value, type(value), depth + 1)
        return "unknown"

    def recipe(self, value: Any, kind: Any, depth: int) -> Json:
        if id(value) in histories:
            return histories[id(value)][1]
        if kind in (list, tuple, str, bytes):
            return self.describe(value[:MOST_ITEMS], depth)
        if kind is float:
            return {"code": f"float('{value}')"}
        if isinstance(value, enum.Enum):
            return made(kind.__module__, f"{kind.__qualname__}.{value.name}")
        if getattr(value, "__name__", "") == "<lambda>" and not value.__closure__:
            code = value.__code__
            [source] = [node for node in lambdas(code.co_filename) if node.lineno == code.co_firstlineno]
            return {"code": ast.unparse(source)}
        if inspect.isclass(value) or inspect.isfunction(value) or inspect.isbuiltin(value):
            return made(value.__module__, value.__qualname__)
        if isinstance(value, Iterator):
            return self.iterator(value, depth)
        if kind.__module__.split(".")[0] in SELF_DESCRIBING:
            return self.written(ast.parse(repr(value), mode="eval").body, kind.__module__.split(".")[0])
        parameters = [p for p in inspect.signature(kind).parameters.values() if p.kind is not p.VAR_KEYWORD]
        held = {p.name: name for p in parameters for name in (f"_{p.name}", p.name) if hasattr(value, name)}
        if kind is object or any(p.default is p.empty and p.name not in held for p in parameters):
            return "unknown"
        named = {parameter: getattr(value, name) for parameter, name in held.items()}
        return made(kind.__module__, kind.__qualname__, self.arguments([], named, depth))

    def iterator(self, value: Any, depth: int) -> Json:
        """Only these can be copied without using the original up."""
        if type(value).__module__ != "builtins" or not type(value).__name__.endswith("iterator"):
            return "unknown"
        items = [item for _, item in zip(range(MOST_ITEMS), copy.copy(value))]
        return made("builtins", "iter", self.arguments([items], {}, depth))

    def written(self, node: ast.expr, module: str) -> Json:
        if isinstance(node, ast.Call):
            positional = [self.written(argument, module) for argument in node.args]
            named = [[keyword.arg, self.written(keyword.value, module)] for keyword in node.keywords]
            name = ast.unparse(node.func).removeprefix(f"{module}.")
            return made(module, name, {"positional": positional, "named": named})
        if isinstance(node, ast.Attribute):
            return made(module, ast.unparse(node).removeprefix(f"{module}."))
        return self.describe(ast.literal_eval(node))


def note(unit: str, role: str, receiver: Any, positional: list[Any], named: dict[str, Any]) -> None:
    global busy
    calls[unit] += 1
    if busy or calls[unit] > MOST_CALLS:
        return
    busy = True
    try:
        with contextlib.suppress(Exception):
            record(unit, role, receiver, Recorder().arguments(positional, named), sys._getframe(1))
    finally:
        busy = False


def record(unit: str, role: str, receiver: Any, arguments: Json, frame: Any) -> None:
    before = Recorder().describe(receiver) if role in ("method", "property") else None
    line = json.dumps({"unit": unit, "receiver": before, "arguments": arguments})
    if len(lines[unit]) < MOST_LINES and line not in lines[unit]:
        lines[unit].add(line)
        write(line)
    kind = type(receiver)
    after = None
    if role == "constructor" and getattr(kind.__init__, "__code__", None) is frame.f_code:
        after = made(kind.__module__, kind.__qualname__, arguments)
    elif role == "method" and frame.f_back.f_code.co_filename != frame.f_code.co_filename:
        recipe = before.get("made") if isinstance(before, dict) else None
        if recipe and len(recipe["steps"]) < MOST_STEPS and len(line) < 4000:
            after = {"made": {**recipe, "steps": [*recipe["steps"], [frame.f_code.co_name, arguments]]}}
    if after and len(histories) < MOST_OBJECTS:
        histories[id(receiver)] = (receiver, after)


with open(os.path.join(os.path.dirname(__file__), "python"), "w") as interpreter:
    interpreter.write(sys.executable)
