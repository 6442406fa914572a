"""Describes Python values in the form that `value.rs` reads."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

Json = Any

MOST_ITEMS = 100
MOST_CHARACTERS = 2000
MOST_NODES = 2000
DEEPEST = 8
COLLECTIONS: dict[type, str] = {list: "list", tuple: "tuple", set: "set", frozenset: "frozenSet"}


class Describer:
    """Plain data is described here, and all else by a subclass. One instance has one allowance of nodes."""

    def __init__(self) -> None:
        self.left = MOST_NODES

    def other(self, value: Any, depth: int) -> Json:
        raise NotImplementedError

    def describe(self, value: Any, depth: int = 0) -> Json:
        self.left -= 1
        kind = type(value)
        if self.left < 0 or depth > DEEPEST:
            return "unknown"
        if value is None:
            return {"code": "None"}
        if kind is bool:
            return {"bool": value}
        if kind is int:
            return {"int": value} if abs(value) < 2**63 else {"code": hex(value)}
        if kind is float and math.isfinite(value):
            return {"float": repr(value)}
        if kind is str and len(value) <= MOST_CHARACTERS:
            return {"text": value} if value.encode(errors="replace").decode() == value else {"code": ascii(value)}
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

    def other(self, value: Any, depth: int) -> Json:
        parts = []
        for way in ways_into(value):
            try:
                part = follow(way, value)
            except Exception:
                continue
            if part is not value and not callable(part):
                parts.append([way, self.describe(part, depth + 2)])
        return {"object": [type(value).__name__, parts]}


def ways_into(value: Any) -> list[str]:
    kind: Any = type(value)
    if kind in (str, bytes, list, tuple):
        return ["len({})", f"{{}}[:{MOST_ITEMS}]", f"{{}}[-{MOST_ITEMS}:]"]
    if kind in (set, frozenset):
        return ["len({})", f"sorted({{}})[:{MOST_ITEMS}]"]
    if callable(value):
        return []
    ways = []
    if hasattr(kind, "keys") and hasattr(kind, "items"):
        ways.append(f"dict(itertools.islice({{}}.items(), {MOST_ITEMS}))")
    elif isinstance(value, Iterable) and not isinstance(value, str):
        ways.append(f"list(itertools.islice({{}}, {MOST_ITEMS}))")
    if isinstance(value, Iterator):
        return ways
    declared = [name for name in dir(kind) if isinstance(getattr(kind, name, None), property)]
    names = sorted({*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ()), *declared})
    if not kind.__module__.startswith("pathlib"):
        ways.extend(f"{{}}.{name}" for name in names if name.isidentifier() and not name.startswith("_"))
    # An object's address differs from run to run, and its repr may show what is private.
    if kind.__str__ is not object.__str__ or (not ways and kind.__repr__ is not object.__repr__):
        ways.append("str({})")
    return ways


def follow(way: str, value: Any) -> Any:
    return reader(way)(value)


@functools.lru_cache(maxsize=None)
def reader(way: str) -> Any:
    scope = {name: __import__(name) for name in ("asyncio", "itertools") if f"{name}." in way}
    return eval(f"lambda value: {way.format('value')}", {**scope, "take": take})


async def take(items: Any) -> list[Any]:
    taken: list[Any] = []
    async for item in items:
        taken.append(item)
        if len(taken) == MOST_ITEMS:
            break
    return taken
