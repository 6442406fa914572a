"""Loads one module and runs the calls that it is sent. `worker.rs` is the other end."""

from __future__ import annotations

import contextlib
import dis
import importlib
import inspect
import json
import os
import resource
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any

from reviewrun_values import MOST_ITEMS, Json, Observer, follow

ASKED, ANSWERED = 3, 4
CALL_SECONDS = 0.1
WAIT_SECONDS = 1.0
CALL_BYTES = 128 << 20


class Hang(BaseException):
    """Not an Exception, so that the code under review does not take it for its own."""


def interrupt(*_: object) -> None:
    raise Hang


@contextlib.contextmanager
def bounded() -> Iterator[None]:
    """Work is counted in processor time, which a busy machine does not stretch."""
    signal.setitimer(signal.ITIMER_VIRTUAL, CALL_SECONDS, CALL_SECONDS)
    signal.setitimer(signal.ITIMER_REAL, WAIT_SECONDS, WAIT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def way_to_finish(value: Any) -> str:
    if inspect.iscoroutine(value):
        return "asyncio.run({})"
    if inspect.isasyncgen(value):
        return "asyncio.run(take({}))"
    return f"list(itertools.islice({{}}, {MOST_ITEMS}))" if isinstance(value, Iterator) else "{}"


def raised(error: BaseException) -> Json:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    step = dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] if trace else ""
    deliberate = step == "RAISE_VARARGS" and not isinstance(error, AssertionError)
    message = str(error)[:200].encode(errors="replace").decode()
    return {"raised": {"kind": type(error).__name__, "message": message, "deliberate": deliberate}}


def call(program: Json) -> Json:
    scope: dict[str, Any] = {}
    answer: Json = {"ending": "unbuilt", "finish": "{}", "after": [], "millis": 0}
    started = time.process_time()
    try:
        with bounded():
            exec(program["setup"], scope)
            answer["ending"] = "hang"
            value = eval(program["call"], scope)
            answer["finish"] = way_to_finish(value)
            value = follow(answer["finish"], value)
            answer["millis"] = int((time.process_time() - started) * 1000)
            answer["after"] = [Observer().describe(scope[name]) for name in program["watch"]]
            answer["ending"] = {"returned": Observer().describe(value)}
    except (Hang, MemoryError):
        answer["ending"] = "hang"
    except BaseException as error:
        if answer["ending"] != "unbuilt":
            answer["ending"] = raised(error)
    return answer


def load(request: Json) -> Json:
    sys.path[:0] = request["paths"]
    try:
        module = importlib.import_module(request["module"])
        if not os.path.samefile(module.__file__ or "", request["file"]):
            raise ImportError(f"the name {request['module']} leads to {module.__file__}")
    except BaseException as error:
        return {"Err": f"{type(error).__name__}: {error}"}
    if request["waits"]:
        importlib.import_module("asyncio")
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[5]) * resource.getpagesize() + CALL_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    for number in (signal.SIGVTALRM, signal.SIGALRM):
        signal.signal(number, interrupt)
    # As at the prompt, an example's value goes to this hook.
    sys.displayhook = lambda value: follow(way_to_finish(value), value)
    for statements in request["examples"]:
        scope = dict(vars(module))
        for statement in statements:
            with contextlib.suppress(BaseException), bounded():
                exec(compile(f"{statement}\n", "<example>", "single"), scope)
    return {"Ok": {}}


def answers(request: Json) -> Iterator[Json]:
    if "load" in request:
        yield load(request["load"])
        return
    end = time.monotonic() + request["call"]["seconds"]
    for program in request["call"]["programs"]:
        answer = call(program)
        yield answer
        if answer["ending"] == "hang" or time.monotonic() > end:
            return


def serve(folder: str) -> None:
    while os.read(ASKED, 1):
        with open(f"{folder}/request", "rb") as request, open(f"{folder}/answers", "wb", buffering=0) as out:
            for answer in answers(json.load(request)):
                out.write(f"{json.dumps(answer)}\n".encode())
        os.write(ANSWERED, b"ready\n")


if __name__ == "__main__":
    serve(sys.argv.pop())
