"""Runs the programs that it is sent, on one side. `script/worker.rs` is the other end."""

from __future__ import annotations

import contextlib
import dis
import functools
import json
import os
import resource
import signal
import sys
import time
import warnings
from typing import Any

import reviewrun_probes
from reviewrun_values import Json, Observer, public_name

# Work is counted in processor time, which a busy machine does not stretch.
CALL_SECONDS = 0.5
CALL_BYTES = 1 << 30
# A program that has not used the processor for this long waits for something.
WAIT_SECONDS = 1.0
dumps = json.JSONEncoder(separators=(",", ":")).encode


class Hang(BaseException):
    """Not an Exception, so that the code under review does not take it for its own."""


class Watch:
    """Interrupts a program that computes for too long, or only waits."""

    def __init__(self) -> None:
        self.last_tick = 0.0
        signal.signal(signal.SIGVTALRM, self.interrupt)
        signal.signal(signal.SIGALRM, self.tick)

    def interrupt(self, *_: object) -> None:
        raise Hang

    def tick(self, *_: object) -> None:
        earlier, self.last_tick = self.last_tick, time.process_time()
        if self.last_tick - earlier < 0.002:
            raise Hang

    def __enter__(self) -> None:
        self.last_tick = 0.0
        signal.setitimer(signal.ITIMER_VIRTUAL, CALL_SECONDS, CALL_SECONDS)
        signal.setitimer(signal.ITIMER_REAL, WAIT_SECONDS, WAIT_SECONDS)

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def raised(error: BaseException, may_be_deliberate: bool) -> Json:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    step = dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] if trace else ""
    deliberate = may_be_deliberate and step == "RAISE_VARARGS" and not isinstance(error, AssertionError)
    named = next(name for name in map(public_name, type(error).__mro__) if name)
    kind = ".".join(named).removeprefix("builtins.")
    try:
        message = str(error)[:200].encode(errors="replace").decode()
    except Exception:
        message = ""
    return {"raised": {"kind": kind, "message": message, "deliberate": deliberate}}


@functools.lru_cache(maxsize=None)
def imported(imports: str) -> dict[str, Any] | BaseException:
    scope: dict[str, Any] = {"__name__": "test_behavior"}
    try:
        exec(imports, scope)
    except BaseException as error:
        return error
    return scope


def run(watch: Watch, scope: dict[str, Any], setup: str, call: str, watched: list[str]) -> Json:
    is_set_up = False
    try:
        with watch:
            exec(setup, scope)
            is_set_up = True
            scope["result"] = eval(call, scope)
            # A method that returns nothing can be judged only by its object.
            names = [name for name in watched if scope["result"] is None or name.startswith("given")]
            names = [name for name in names if not isinstance(scope[name], os.PathLike)]
            observer = Observer()
            parts = [[name, observer.describe(scope[name])] for name in ["result", *names]]
            files = [name for name in watched if isinstance(scope[name], os.PathLike) and os.path.isfile(scope[name])]
            parts += [[f"{name}.read_bytes()", observer.describe(scope[name].read_bytes())] for name in files]
            return {"returned": {"object": ["", parts]}}
    except (Hang, MemoryError):
        return "hang"
    except BaseException as error:
        return raised(error, is_set_up)


def answer(watch: Watch, line: bytes) -> str:
    imports, setup, call, watched = json.loads(line)
    scope = imported(imports)
    reviewrun_probes.take()
    started = time.process_time()
    ending = run(watch, dict(scope), setup, call, watched) if isinstance(scope, dict) else raised(scope, False)
    micros = int((time.process_time() - started) * 1e6)
    return f"{','.join(map(str, reviewrun_probes.take()))}\t{micros}\t{dumps(ending)}\n"


def enter(settings: Json) -> None:
    """Takes on the surroundings that the tests had."""
    os.environ.update(settings["variables"])
    sys.path[:0] = settings["paths"]
    Observer.words = frozenset(settings["words"])
    warnings.simplefilter("ignore")
    if "DJANGO_SETTINGS_MODULE" in os.environ:
        with contextlib.suppress(Exception):
            __import__("django").setup()
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[5]) * resource.getpagesize() + CALL_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def serve(folder: str) -> None:
    asked, answered = (os.open(f"{folder}/{name}", os.O_RDWR) for name in ("asked", "answered"))
    with open(f"{folder}/settings", "rb") as settings:
        enter(json.load(settings))
    watch = Watch()
    while os.write(answered, b"ready\n") and os.read(asked, 1):
        with open(f"{folder}/request", "rb") as request, open(f"{folder}/answers", "wb", buffering=0) as out:
            for line in request:
                said = answer(watch, line)
                out.write(said.encode())
                if said.endswith('\t"hang"\n'):
                    break


if __name__ == "__main__":
    serve(sys.argv.pop())
