"""Records the calls that tests make into the project, each with the earlier calls that made its objects."""

from __future__ import annotations

import collections
import inspect
import itertools
import json
import operator
import os
import sys
import types
from collections.abc import Iterator
from os import write
from typing import Any, Callable

from reviewrun_names import CHECKOUT, Unnamed, import_of, is_of_project, name_of, named, role
from reviewrun_values import MOST_CHARACTERS, MOST_ITEMS, Describer, Json

MOST_STEPS = 16
MOST_STEPS_IN_A_TEST = 1500
MOST_SEARCHED = 1500
# What tests make arguments with, or read results with.
HELPERS = {"builtins", "collections", "datetime", "decimal", "fractions", "io", "_io", "itertools", "uuid", "copy"}
BUILTINS = {str, list, tuple, set, dict, int, float, bool, len, next, iter, sorted, reversed, range, format, bytes}
DATA = (str, bytes, int, float, bool, type(None), list, tuple, dict, set, frozenset)

TEMPORARY = os.environ.get("TMPDIR", "/tmp") + "/"
FOLDER = os.path.dirname(__file__)
# Opened before any test can replace the file system.
CALLS = os.open(os.path.join(FOLDER, "calls"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
probes: Any = sys.modules.get("reviewrun_probes")


class Step:
    """One call, whose arguments are described as they were before it."""

    numbers = itertools.count()

    def __init__(self, name: str, way: str, scope: dict[str, Any]) -> None:
        self.number: float = next(self.numbers)
        self.name, self.way, self.scope = name, way, scope
        self.test: str = probes.test
        self.subject: Json = None
        self.arguments: Json = None
        self.is_of_project = False
        self.sources: list[Step] = []
        # The later calls that may have changed its result.
        self.changes: list[Step] = []
        self.probes: set[int] = set()

    def with_history(self) -> list[Step]:
        steps, waiting = {self.number: self}, [self]
        while waiting and len(steps) <= MOST_STEPS:
            for source in waiting.pop().sources:
                changes = source.changes[-MOST_STEPS:]
                for step in [source, *(step for step in changes if step.test in (source.test, self.test))]:
                    if step.number not in steps:
                        steps[step.number] = step
                        waiting.append(step)
        return [steps[number] for number in sorted(steps)]


class State:
    # By an object's id: the object, the call that gave it, and the way from that call's result.
    made: dict[int, tuple[Any, Step, str]] = {}
    recent: collections.deque[tuple[Any, Step]] = collections.deque(maxlen=8)
    counts: collections.Counter[str] = collections.Counter()
    is_in_call = False
    has_told_surroundings = False


class Argument(Describer):
    def __init__(self, step: Step) -> None:
        super().__init__()
        self.step = step

    def too_large(self) -> Json:
        raise Unnamed

    def describe(self, value: Any, depth: int = 0) -> Json:
        is_path = type(value).__module__.startswith("pathlib")
        if (is_path or type(value) is str) and str(value).startswith(TEMPORARY) and not os.path.isdir(value):
            return {"earlier": (self.temporary_file(str(value)), "{}" if is_path else "str({})")}
        return super().describe(value, depth)

    def temporary_file(self, path: str) -> Step:
        """The steps that make a file like this one, so that its content can be varied."""
        name = json.dumps(os.path.basename(path))
        place = self.added_step("Path", f"pathlib.Path({{}}.mkdtemp(), {name})", [])
        place.subject = named("tempfile", [import_of("pathlib"), import_of("tempfile")])
        self.step.sources.append(place)
        if os.path.isfile(path):
            with open(path, "rb") as file:
                writing = self.added_step("Path.write_bytes", "{}.write_bytes(…)", [file.read(MOST_CHARACTERS + 1)])
            writing.subject = {"earlier": (place, "{}")}
            place.changes.append(writing)
        return place

    def added_step(self, name: str, way: str, positional: list[Any]) -> Step:
        step = Step(name, way, {})
        step.number = self.step.number - 1 / (step.number - self.step.number + 1)
        step.arguments = {"positional": [self.describe(value) for value in positional], "named": []}
        return step

    def other(self, value: Any, depth: int) -> Json:
        found = origin_of(value)
        if found is None:
            return name_of(value, self.step.scope)
        self.step.sources.append(found[0])
        self.step.is_of_project |= found[0].is_of_project
        return {"earlier": found}


def origin_of(value: Any) -> tuple[Step, str] | None:
    if id(value) not in State.made and is_of_project(type(value)):
        for result, step in reversed(State.recent):
            way = way_to(value, result)
            if way:
                return step, way
    found = State.made.get(id(value))
    return found[1:] if found else None


def way_to(wanted: Any, whole: Any) -> str | None:
    waiting = collections.deque([("{}", whole)])
    seen: set[int] = set()
    while waiting and len(seen) < MOST_SEARCHED:
        way, value = waiting.popleft()
        if value is wanted:
            return way
        if id(value) in seen or isinstance(value, (str, int, type, types.ModuleType)):
            continue
        seen.add(id(value))
        if isinstance(value, (list, tuple)):
            waiting.extend((f"{way}[{index}]", item) for index, item in enumerate(value[:MOST_ITEMS]))
        elif isinstance(value, dict):
            items = itertools.islice(dict.items(value), MOST_ITEMS)
            waiting.extend((f"{way}[{key!r}]", item) for key, item in items if type(key) in (str, int))
        elif is_of_project(type(value)):
            members = [member for kind in type(value).__mro__ for member in vars(kind).values()]
            slots = [member.__name__ for member in members if type(member) is types.MemberDescriptorType]
            names = [name for name in [*slots, *getattr(value, "__dict__", ())] if not name.startswith("_")]
            waiting.extend((f"{way}.{name}", getattr(value, name, None)) for name in names)
    return None


def prepare(step: Step, subject: Any, positional: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    """Describes what a call is given. False if no new test could give the same."""
    State.counts[step.test] += 1
    if step.test and State.counts[step.test] > MOST_STEPS_IN_A_TEST:
        return False
    describer = Argument(step)
    try:
        step.subject = describer.other(subject, 0)
        step.arguments = {
            "positional": [describer.describe(value) for value in positional],
            "named": [[name, describer.describe(value)] for name, value in keywords.items()],
        }
    except Exception:
        return False
    finally:
        step.scope = {}
    return all(name.isidentifier() for name in keywords)


def record(step: Step, call: Callable[[], Any]) -> Any:
    __tracebackhide__ = True
    probes.take()
    State.is_in_call = True
    result = None
    try:
        result = call()
    finally:
        State.is_in_call = False
        step.probes = probes.take()
        if inspect.iscoroutine(result):
            step.way = f"asyncio.run({step.way})"
        if step.is_of_project and not step.name.rpartition(".")[2].startswith("_"):
            emit(step, isinstance(result, Iterator))
    # A call that gives something new is taken to leave its objects as they were.
    if result is None or id(result) in State.made:
        for source in step.sources:
            source.changes.append(step)
    elif not isinstance(result, (str, bytes, int, float, type)) or type(result) not in (*DATA, type):
        State.made[id(result)] = (result, step, "{}")
        State.recent.append((result, step))
    return result


def emit(last: Step, is_lazy: bool) -> None:
    steps = last.with_history()
    if len(steps) > MOST_STEPS:
        return
    calls = [{"name": it.name, "subject": it.subject, "way": it.way, "arguments": it.arguments} for it in steps]
    if is_lazy:
        way, nothing = f"list(itertools.islice({{}}, {MOST_ITEMS}))", {"positional": [], "named": []}  # type: ignore[var-annotated]
        calls.append({"name": last.name, "subject": {"earlier": [last, "{}"]}, "way": way, "arguments": nothing})
    hit = ",".join(map(str, sorted({probe for step in steps for probe in step.probes})))
    file = json.loads(last.test)["file"] if last.test.endswith("}") else ""
    case = json.JSONEncoder(default=steps.index).encode({"calls": calls})
    write(CALLS, f"{hit}\t{last.name}\t{file}\t{case}\n".encode(errors="replace"))
    if last.test and not State.has_told_surroundings:
        # By now the runner has put the tests' folders on the path.
        State.has_told_surroundings = True
        tell_surroundings()


def tell_surroundings() -> None:
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("REVIEWRUN", "PYTEST"))}
    paths = [os.path.abspath(path) for path in sys.path if os.path.abspath(path).startswith(CHECKOUT[:-1])]
    told = {"python": sys.executable, "paths": paths, "variables": variables}
    write(CALLS, f"{json.dumps(told)}\n".encode())


def target_of(function: Any) -> tuple[str, Any, str, bool] | None:
    """For a callable that is worth recording: its name, its subject, its way, and whether it is the project's."""
    owner = getattr(function, "__self__", None) if inspect.isroutine(function) else None
    if owner is not None and not isinstance(owner, types.ModuleType):
        kind = owner if isinstance(owner, type) else type(owner)
        is_helper = kind.__module__ in HELPERS and kind not in DATA
        if not is_helper and not is_of_project(kind):
            return None
        return f"{kind.__name__}.{function.__name__}", owner, f"{{}}.{function.__name__}(…)", not is_helper
    if id(function) in State.made:
        return State.made[id(function)][1].name + "()", function, "{}(…)", False
    name = getattr(function, "__qualname__", type(function).__name__).rpartition(">.")[2]
    if isinstance(function, type) and role(function) == "tests":
        return name, function, "{}(…)", is_of_project(function)
    if role(function) == "project":
        return name, function, "{}(…)", True
    module = getattr(function, "__module__", None)
    is_helper = function in BUILTINS if module == "builtins" else module in HELPERS and name != "namedtuple"
    return (name, function, "{}(…)", False) if is_helper else None


def callee(function: Any) -> Any:
    """Stands around each function that a test calls."""
    try:
        target = None if State.is_in_call or not probes else target_of(function)
    except Exception:
        target = None
    if target is None:
        return function
    name, subject, way, is_of_the_project = target

    def recorded(*positional: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        step = Step(name, way, sys._getframe(1).f_locals)
        step.is_of_project = is_of_the_project
        if not prepare(step, subject, positional, keywords):
            return function(*positional, **keywords)
        if step.is_of_project and not is_of_the_project and step.sources and "earlier" not in step.subject:
            step.name = step.sources[0].name
        return record(step, lambda: function(*positional, **keywords))

    return recorded


class Operand:
    def __init__(self, value: Any) -> None:
        self.value = value


def add_operator(name: str, way: str) -> None:
    function = getattr(operator, f"__{name}__")

    def apply(self: Operand, *others: Any) -> Any:
        step = Step(f"{type(self.value).__name__}.{name}", way, {})
        if not prepare(step, self.value, others, {}):
            return function(self.value, *others)
        return record(step, lambda: function(self.value, *others))

    setattr(Operand, f"__{name}__", apply)


SIGNS = "eq == ne != lt < le <= gt > ge >= add + sub - mul * truediv / floordiv // mod % or | and & xor ^".split()
for operator_name, sign in zip(SIGNS[::2], SIGNS[1::2]):
    add_operator(operator_name, f"({{}} {sign} …)")
add_operator("contains", "(… in {})")
add_operator("getitem", "{}[…]")
add_operator("setitem", "{}.__setitem__(…)")
add_operator("delitem", "{}.__delitem__(…)")


def operand(value: Any) -> Any:
    """Stands around each value to which a test applies an operator."""
    is_recorded = type(value) not in DATA and id(value) in State.made and not State.is_in_call
    return Operand(value) if is_recorded else value


tell_surroundings()
