"""Describes Python values in the form that `value.rs` reads."""

from __future__ import annotations

import functools
import itertools
import math
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

Json = Any

MOST_ITEMS = 100
MOST_CHARACTERS = 4000
MOST_NODES = 400
DEEPEST = 10
COLLECTIONS: dict[type, str] = {list: "list", tuple: "tuple", set: "set", frozenset: "frozenSet"}


class Describer:
    """Plain data is described here, and all else by a subclass. One instance has one allowance of nodes."""

    def __init__(self) -> None:
        self.left = MOST_NODES

    def other(self, value: Any, depth: int) -> Json:
        raise NotImplementedError

    def too_large(self) -> Json:
        return "unknown"

    def describe(self, value: Any, depth: int = 0) -> Json:
        self.left -= 1
        kind = type(value)
        if self.left < 0 or depth > DEEPEST:
            return self.too_large()
        if kind is str and len(value) <= MOST_CHARACTERS:
            is_whole = value.isascii() or value.encode(errors="replace").decode() == value
            return {"text": value} if is_whole else {"code": ascii(value)}
        if value is None:
            return {"code": "None"}
        if kind is bool:
            return {"bool": value}
        if kind is int:
            return {"int": value} if abs(value) < 2**120 else {"code": hex(value)}
        if kind is float:
            return {"float": repr(value)} if math.isfinite(value) else {"code": f'float("{value}")'}
        if kind is bytes and len(value) <= MOST_CHARACTERS:
            return {"bytes": value.decode("latin-1")}
        if kind in COLLECTIONS and len(value) <= MOST_ITEMS:
            items = [self.describe(item, depth + 1) for item in value]
            return {"items": [COLLECTIONS[kind], items if kind in (list, tuple) else sorted(items, key=str)]}
        if kind is dict and len(value) <= MOST_ITEMS:
            return {"pairs": ["dict", [[self.describe(part, depth + 1) for part in pair] for pair in value.items()]]}
        return self.other(value, depth)


class Observer(Describer):
    """Describes a result by what its user can see. Each part is named by the code that gets it."""

    # The words of the tests. A field that none of them names is taken for private state.
    words: frozenset[str] = frozenset()

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[int, Any] = {}

    def describe(self, value: Any, depth: int = 0) -> Json:
        # An address differs from process to process.
        return "unknown" if type(value) is str and " at 0x" in value else super().describe(value, depth)

    def other(self, value: Any, depth: int) -> Json:
        if id(value) in self.seen:
            return "unknown"
        self.seen[id(value)] = value
        parts = []
        for way in ways_into(value):
            try:
                part = reader(way)(value)
            except Exception:
                continue
            if part is not value and not callable(part):
                parts.append([way, self.describe(part, depth + 2)])
        return {"object": [type(value).__name__, [*parts, ["({} is not None)", {"bool": True}]]]}


def ways_into(value: Any) -> list[str]:
    ways, has_fields = ways_into_any(type(value))  # type: ignore[arg-type]
    if not has_fields:
        return ways
    return ways + [f"{{}}.{name}" for name in getattr(value, "__dict__", ()) if is_public(type(value), name)]


def is_public(kind: Any, name: Any) -> bool:
    if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
        return False
    return name in Observer.words or not Observer.words or hasattr(kind, "__dataclass_fields__")


@functools.lru_cache(maxsize=1000)
def ways_into_any(kind: Any) -> tuple[list[str], bool]:
    """The ways into every value of a type, and whether its own fields are to be read too."""
    if kind in (str, bytes, list, tuple):
        return ["len({})", f"{{}}[:{MOST_ITEMS}]", f"{{}}[-{MOST_ITEMS}:]"], False
    if kind in (set, frozenset):
        return ["len({})", f"sorted({{}})[:{MOST_ITEMS}]"], False
    if issubclass(kind, (type, BaseException)) or kind.__name__ in ("function", "method", "module"):
        return [], False
    if kind.__module__.startswith("pathlib"):
        return ["str({})"], False
    ways = []
    # An object's address differs from run to run, and its repr may show what is private.
    if kind.__module__.partition(".")[0] in ("datetime", "decimal", "fractions", "uuid"):
        return ["str({})"], False
    if kind.__str__ is not object.__str__:
        ways.append("str({})")
    if hasattr(kind, "getvalue"):
        return ["{}.getvalue()"], False
    if hasattr(kind, "keys") and hasattr(kind, "items"):
        ways.append(f"dict(itertools.islice({{}}.items(), {MOST_ITEMS}))")
    elif issubclass(kind, Iterable) and not issubclass(kind, str):
        ways.append(f"list(itertools.islice({{}}, {MOST_ITEMS}))")
    if issubclass(kind, Iterator):
        return ways, False
    computed = (property, functools.cached_property, types.MemberDescriptorType)
    declared = [name for name in dir(kind) if isinstance(getattr(kind, name, None), computed)]
    return ways + [f"{{}}.{name}" for name in declared if is_public(kind, name)], True


@functools.lru_cache(maxsize=None)
def reader(way: str) -> Any:
    return eval(f"lambda value: {way.replace('{}', 'value', 1)}", {"itertools": itertools})


def public_name(value: Any) -> tuple[str, str] | None:
    """The module and the dotted name of a class or function. The outermost package that exports it comes first."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str):
        return None
    packages = module.split(".")
    candidates = [".".join(packages[:count]) for count in range(1, len(packages) + 1)]
    for candidate in [module.lstrip("_"), *candidates] if len(packages) == 1 else candidates:
        found: Any = sys.modules.get(candidate)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is value:
            return candidate, name
    return None
