"""What probed Python source calls. It records each probe once for each test, and switches one mutant on."""

from __future__ import annotations

import builtins
import os
from os import write
from time import process_time

FOLDER = os.path.dirname(__file__)
# Opened before any test can replace the file system.
HITS = os.open(os.path.join(FOLDER, "hits"), os.O_WRONLY | os.O_APPEND)
TRIALS = os.open(os.path.join(FOLDER, "trials"), os.O_WRONLY | os.O_APPEND)

mutant = int(os.environ.get("REVIEWRUN_MUTANT", -1))
# A process that a test starts works for that test.
test = os.environ.get("REVIEWRUN_TEST", "")
entered_at = 0.0
# The processor time of each test, and under "" of all that ran between them.
seconds: dict[str, float] = {}
recorded: set[int] = set()
recent: set[int] = set()


def hit(probe: int) -> bool:
    if probe not in recent:
        recent.add(probe)
        record(probe)
    return probe == mutant


def record(probe: int) -> None:
    if probe in recorded:
        return
    recorded.add(probe)
    try:
        if mutant < 0:
            write(HITS, f"{probe}\t{test}\n".encode())
        elif probe == mutant:
            write(TRIALS, f"{probe}\treached\t\n".encode())
    except OSError:
        pass  # A daemon has closed all its files.


def enter(name: str) -> None:
    """Later hits are those of this test, or with "" of none."""
    global test, entered_at
    now = process_time()
    seconds[test] = seconds.get(test, 0) + now - entered_at
    test, entered_at = name, now
    recorded.clear()
    recent.clear()


def take() -> set[int]:
    """The probes that were hit since the last take, or since the test began."""
    taken = set(recent)
    recent.clear()
    return taken


builtins._reviewrun = hit  # type: ignore[attr-defined]
