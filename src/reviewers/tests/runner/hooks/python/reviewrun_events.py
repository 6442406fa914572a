"""What the Python hooks share: the request, and the events that events.rs reads."""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
from json import dumps
from os import environ, write
from typing import Any, NamedTuple

from reviewrun_start import FOLDER, PROBES

TEXT_LENGTH = 6000
ADDRESS = re.compile(r"0x[0-9a-f]{12}\b")

with open(os.path.join(FOLDER, "request.json"), encoding="utf-8") as request_file:
    REQUEST = json.load(request_file)
CHECKOUT: str = os.path.realpath(REQUEST["checkout"])
STOP_AT_FIRST_FAILURE: bool = REQUEST["stopAtFirstFailure"]
# By file, the names of the wanted tests, or None for all of them.
SELECTION: dict[str, list[list[str]] | None] | None = REQUEST["selection"]
# Opened before any test can replace the file system.
EVENTS = os.open(os.path.join(FOLDER, "events"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
# None unless the source has probes.
probes: Any = sys.modules.get("reviewrun_probes")


class TestId(NamedTuple):
    file: str
    names: tuple[str, ...]


class Failure(NamedTuple):
    line: int | None
    message: str
    details: str


passed: set[TestId] = set()


def emit(event: str, **fields: Any) -> None:
    line = dumps({"event": event, **fields}, ensure_ascii=False) + "\n"
    write(EVENTS, line.encode("utf-8", "replace"))


def emit_test(test: TestId, status: str, outcome: Failure) -> None:
    if status == "Passed":
        passed.add(test)
    emit("test", id=test._asdict(), status=status, **bounded(outcome))


def emit_load_failure(file: str, error: BaseException) -> None:
    emit("loadFailure", file=file, **bounded(describe(error, file)))
    if isinstance(error, SystemExit):
        emit("cutShort", why=f"{file} exits while it is imported")


def bounded(outcome: Failure) -> dict[str, Any]:
    return {"line": outcome.line, "message": outcome.message[:TEXT_LENGTH], "details": outcome.details[-TEXT_LENGTH:]}


def enter(test: TestId | None) -> None:
    """Called before each test's set-up, and with None after its tear-down."""
    if test is None:
        environ.pop("REVIEWRUN_TEST", None)
    else:
        environ["REVIEWRUN_TEST"] = label_of(test)
    if probes:
        probes.enter(label_of(test) if test else "")


def label_of(test: TestId) -> str:
    return dumps(test._asdict())[:TEXT_LENGTH]


class Session:
    """One run of a runner. It marks its process, so that a runner that its tests start is not taken for it."""

    def __init__(self, runner: str, is_worker: bool = False) -> None:
        self.runner = runner
        self.key = f"{os.getpid()} {id(self)}"
        self.mark = mark_of(os.getpid())
        self.is_own_mark = not os.path.exists(self.mark)
        self.is_suite = self.is_own_mark and runners_above() == int(is_worker)
        open(self.mark, "w").close()
        if self.is_suite:
            emit("start", key=self.key, runner=runner, subject=runner.lower())
            if os.path.isdir(os.path.join(PROBES, "late")):
                lay_late = os.path.join(FOLDER, "hooks/shell/lay-late.sh")
                os.spawnl(os.P_WAIT, lay_late, lay_late)

    def end(self) -> None:
        emit("end", key=self.key)

    def release(self) -> None:
        if self.is_own_mark:
            self.is_own_mark = False
            os.remove(self.mark)


def mark_of(pid: int) -> str:
    return os.path.join(FOLDER, "runners", str(pid))


def runners_above() -> int:
    count = 0
    pid = os.getppid()
    while pid > 1:
        count += os.path.exists(mark_of(pid))
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:
                pid = int(stat.read().rpartition(b")")[2].split()[1])
        except OSError:
            break
    return count


_relative_paths: dict[str, str] = {}


def relative(path: str) -> str:
    """The path from the repository's root. One that is outside it stays absolute."""
    if path not in _relative_paths:
        _relative_paths[path] = os.path.realpath(path).removeprefix(CHECKOUT + "/")
    return _relative_paths[path]


def is_file_wanted(file: str) -> bool:
    return SELECTION is None or file in SELECTION


def is_wanted(test: TestId) -> bool:
    if SELECTION is None:
        return True
    wanted = SELECTION.get(test.file, [])
    return wanted is None or [ADDRESS.sub("0x…", name.replace(CHECKOUT + "/", "")) for name in test.names] in wanted


def is_own_frame(frame: traceback.FrameSummary) -> bool:
    """Whether it is the project's code, not a runner's or a dependency's."""
    is_installed = "/site-packages/" in frame.filename or frame.filename.startswith("<")
    return not is_installed and not os.path.isabs(relative(frame.filename))


def describe(error: BaseException, file: str) -> Failure:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_own_frame(frame)]
    lines = [frame.lineno for frame in frames if relative(frame.filename) == file]
    summary = traceback.format_exception_only(type(error), error)
    message = "".join(summary)
    if isinstance(error, SyntaxError):
        message = summary[-1]
        if error.filename and relative(error.filename) == file:
            lines.append(error.lineno)
    return Failure(lines[-1] if lines else None, message, "".join(traceback.format_list(frames) + summary))
