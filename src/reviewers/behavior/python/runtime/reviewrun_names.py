"""Finds the code by which a new test can name a class, a function or a constant."""

from __future__ import annotations

import ast
import copy
import functools
import json
import os
import sys
import types
from typing import Any

from reviewrun_values import Json, public_name

with open(os.path.join(os.path.dirname(__file__), "recorder.json"), encoding="utf-8") as settings_file:
    SETTINGS = json.load(settings_file)
CHECKOUT: str = os.path.realpath(SETTINGS["checkout"]) + "/"
TEST_FILES = {CHECKOUT + path for path in SETTINGS["testFiles"]}
# The standard types whose repr makes them again.
SELF_DESCRIBING = {"datetime": "", "decimal": "decimal.", "fractions": "fractions.", "uuid": "uuid.", "re": ""}


class Unnamed(Exception):
    """No new test could make this value again."""


@functools.lru_cache(maxsize=None)
def role_of(module: str) -> str:
    """Whether a module is the `project`'s, one of its `tests`, or `foreign`."""
    path = os.path.realpath(vars(sys.modules.get(module, sys)).get("__file__") or "/")
    if path in TEST_FILES:
        return "tests"
    return "project" if path.startswith(CHECKOUT) and "/site-packages/" not in path else "foreign"


def role(value: Any) -> str:
    module = getattr(value, "__module__", None)
    return role_of(module) if isinstance(module, str) else "foreign"


def is_of_project(kind: type) -> bool:
    return any(role(base) == "project" for base in kind.__mro__)


def named(code: str, needs: list[Json]) -> Json:
    return {"named": {"code": code, "needs": needs}}


def import_of(module: str, member: str | None = None, name: str | None = None) -> Json:
    return {"import": {"name": name or member or module, "module": module, "member": member, "isRequired": False}}


def in_module(module: str, name: str) -> Json:
    if module == "builtins":
        return named(name, [])
    if module == "__main__":
        raise Unnamed
    if role_of(module) == "tests":
        return named(name, [import_of(module, name.partition(".")[0])])
    return named(f"{module}.{name}", [import_of(module)])


@functools.lru_cache(maxsize=1)
def constants(_module_count: int) -> dict[int, tuple[Any, str, str]]:
    """What the project's modules and their classes hold, by its id."""
    found: dict[int, tuple[Any, str, str]] = {}
    for module in sorted((name for name in list(sys.modules) if role_of(name) == "project"), key=len):
        for name, value in list(vars(sys.modules[module]).items()):
            members = {f"{name}.{key}": held for key, held in vars(value).items()} if isinstance(value, type) else {}
            for path, held in {name: value, **members}.items():
                if "._" not in f".{path}":
                    found.setdefault(id(held), (held, module, path))
    return found


def name_of(value: Any, scope: dict[str, Any], depth: int = 0) -> Json:
    """`scope` holds the variables of the test, which a class that it defines may use."""
    if isinstance(value, types.ModuleType):
        return named(value.__name__, [import_of(value.__name__)])
    public = public_name(value)
    if public and public[0] != "__main__":
        return in_module(*public)
    if isinstance(value, (type, types.FunctionType)) and role(value) == "tests" and depth < 4:
        return definition_of(value, scope, depth)
    constant = constants(len(sys.modules)).get(id(value))
    if constant:
        return in_module(*constant[1:])
    module = type(value).__module__
    if module in SELF_DESCRIBING and "<" not in repr(value):
        return named(SELF_DESCRIBING[module] + repr(value), [import_of(module)])
    if isinstance(value, (slice, range, complex, bytearray)):
        return named(repr(value), [])
    raise Unnamed


class AsWritten(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        is_ours = isinstance(node.func, ast.Name) and node.func.id.startswith("_reviewrun")
        return node.args[0] if is_ours else node


@functools.lru_cache(maxsize=None)
def definitions_in(module: str) -> list[tuple[str, Any]]:
    """Each class, function and lambda of a module, by its qualified name."""
    with open(sys.modules[module].__file__ or "", "rb") as source:
        waiting: list[tuple[str, ast.AST]] = [("", ast.parse(source.read()))]
    found: list[tuple[str, Any]] = []
    while waiting:
        prefix, node = waiting.pop()
        if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            prefix += getattr(node, "name", "<lambda>")
            found.append((prefix, node))
            prefix += "." if isinstance(node, ast.ClassDef) else ".<locals>."
        waiting.extend((prefix, child) for child in ast.iter_child_nodes(node))
    return found


@functools.lru_cache(maxsize=None)
def source_of(module: str, name: str, line: int) -> tuple[str, list[str]]:
    """A definition's code, and the names that it takes from outside. A lambda is known by its line."""
    nodes = [
        node
        for qualified, node in definitions_in(module)
        if (node.lineno == line if isinstance(node, ast.Lambda) else qualified == name)
        and isinstance(node, ast.Lambda) == name.endswith("<lambda>")
    ]
    if len(nodes) != 1:
        return "", []
    node = AsWritten().visit(copy.deepcopy(nodes[0]))
    names = [inner for inner in ast.walk(node) if isinstance(inner, ast.Name)]
    bound = {inner.arg for inner in ast.walk(node) if isinstance(inner, ast.arg)} | {getattr(node, "name", "")}
    bound |= {inner.id for inner in names if not isinstance(inner.ctx, ast.Load)}
    return ast.unparse(node), sorted({inner.id for inner in names} - bound)


def definition_of(value: Any, scope: dict[str, Any], depth: int) -> Json:
    line = value.__code__.co_firstlineno if isinstance(value, types.FunctionType) else 0
    code, free = source_of(value.__module__, value.__qualname__, line)
    if not code:
        raise Unnamed
    visible = {**vars(sys.modules[value.__module__]), **scope}
    if isinstance(value, types.FunctionType):
        visible.update(zip(value.__code__.co_freevars, (cell.cell_contents for cell in value.__closure__ or ())))
    needs = [need for name in free if name in visible for need in binding(name, visible[name], scope, depth + 1)]
    if value.__name__ == "<lambda>":
        return named(code, needs)
    return named(value.__name__, [*needs, {"definition": {"name": value.__name__, "code": code}}])


def binding(name: str, value: Any, scope: dict[str, Any], depth: int) -> list[Json]:
    """What gives the name this value."""
    if isinstance(value, types.ModuleType):
        package, _, member = value.__name__.rpartition(".")
        return [import_of(package, member, name) if package else import_of(member, None, name)]
    public = public_name(value)
    if public and "." not in public[1]:
        return [import_of(*public, name)]
    if isinstance(value, (str, bytes, int, float, list, tuple, dict, set, type(None))) and "<" not in repr(value):
        found = {"code": repr(value), "needs": []}
    else:
        found = name_of(value, scope, depth)["named"]
    alias = {"definition": {"name": name, "code": f"{name} = {found['code']}"}}
    return [*found["needs"], *([] if found["code"] == name else [alias])]
