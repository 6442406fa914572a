"""Tries each mutant in a fork of the runner, made before any test has run, on the tests that reach it."""

from __future__ import annotations

import gc
import json
import os
import select
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, time
from typing import Any, Callable

import reviewrun_events as events
from reviewrun_events import TestId, probes

SLOW_SECONDS = 0.05
# A test may be the first to import something.
LEAST_LIMIT_SECONDS = 0.5

# Runs these tests until one fails, and says whether all passed.
RunTests = Callable[[list[Any]], bool]


def are_wanted() -> bool:
    return bool(probes) and probes.mutant < 0 and os.path.exists(os.path.join(probes.FOLDER, "mutants"))


@contextmanager
def after(tests: list[tuple[TestId, Any]], run_tests: RunTests) -> Iterator[None]:
    """Its body runs all the tests, which shows what each reaches. The trials follow."""
    labelled = [(events.label_of(name), test) for name, test in tests]
    started = monotonic()
    reading, writing = os.pipe()
    untouched = os.fork()
    if untouched == 0:
        try:
            os.close(writing)
            with os.fdopen(reading) as pipe:
                try_all(labelled, run_tests, **json.loads(pipe.readline()))
        finally:
            os._exit(0)
    os.close(reading)
    try:
        yield
    finally:
        probes.enter("")
        passed = [events.label_of(test) for test in events.passed]
        with os.fdopen(writing, "w") as pipe:
            print(json.dumps({"passed": passed, "seconds": probes.seconds, "wait": monotonic() - started}), file=pipe)
        os.waitpid(untouched, 0)


def try_all(
    tests: list[tuple[str, Any]], run_tests: RunTests, passed: list[str], seconds: dict[str, float], wait: float
) -> None:
    with open(os.path.join(probes.FOLDER, "mutants")) as file:
        deadline, *mutants = file.read().split()
    # A fork that collects garbage copies every page of its parent.
    gc.freeze()
    # The others keep their order, on which they may depend.
    tests.sort(key=lambda test: seconds.get(test[0], 0) > SLOW_SECONDS)
    reached: dict[str, set[str]] = {mutant: set() for mutant in mutants}
    with open(os.path.join(probes.FOLDER, "hits")) as file:
        for line in file:
            probe, _, label = line.rstrip("\n").partition("\t")
            reached.get(probe, set()).add(label)
    for mutant in mutants:
        labels = reached[mutant].intersection(passed)
        killed = os.path.join(probes.FOLDER, f"killed-{mutant}")
        if not labels or os.path.exists(killed) or time() >= int(deadline):
            continue
        if survives(mutant, [test for label, test in tests if label in labels], run_tests, seconds, 10 + 10 * wait):
            os.write(probes.TRIALS, "".join(f"{mutant}\tpassed\t{label}\n" for label in labels).encode())
        else:
            open(killed, "w").close()
            os.write(probes.TRIALS, f"{mutant}\tkilled\t\n".encode())


def limit_each_test(seconds: dict[str, float]) -> None:
    """Ends this process when a test takes several times the processor time that it took without the mutant."""
    enter = probes.enter

    def enter_with_limit(label: str) -> None:
        signal.setitimer(signal.ITIMER_PROF, LEAST_LIMIT_SECONDS + 5 * seconds.get(label, 0))
        enter(label)

    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    probes.enter = enter_with_limit


def survives(mutant: str, tests: list[Any], run_tests: RunTests, seconds: dict[str, float], wait_limit: float) -> bool:
    """A mutant that hangs is killed."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.setpgid(0, 0)
            limit_each_test(seconds)
            for stream in (1, 2, events.EVENTS):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            probes.mutant = int(mutant)
            probes.enter("")
            os.environ["REVIEWRUN_MUTANT"] = mutant
            os.write(writing, b"1" if run_tests(tests) else b"0")
        finally:
            os._exit(0)
    os.close(writing)
    has_passed = bool(select.select([reading], [], [], wait_limit)[0]) and os.read(reading, 1) == b"1"
    os.close(reading)
    try:
        os.killpg(child, signal.SIGKILL)
    except ProcessLookupError:
        pass
    os.waitpid(child, 0)
    return has_passed
