"""Reports each test that unittest's text runner runs."""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from fnmatch import fnmatch
from typing import Any, Callable

import reviewrun_events as events
import reviewrun_planted as planted
import reviewrun_trials as trials
from reviewrun_events import Failure, TestId

NO_TESTS_EXIT_CODE = 5
STATUSES = {
    "addSuccess": "Passed",
    "addFailure": "Failed",
    "addError": "Failed",
    "addUnexpectedSuccess": "Failed",
    "addSkip": "Skipped",
    "addExpectedFailure": "Skipped",
}


class State:
    # The session that has begun and has not yet started its tests.
    loading: events.Session | None = None


def install() -> None:
    wrap(unittest.TestProgram, "__init__", run_program)
    wrap(unittest.TextTestRunner, "run", run_tests)
    wrap(unittest.TestLoader, "_match_path", match_path)
    wrap(unittest.TestLoader, "loadTestsFromName", load_name)
    wrap(unittest.loader, "_make_failed_test", make_failed_test)


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


@contextmanager
def session() -> Iterator[events.Session]:
    begun = events.Session("Unittest")
    try:
        yield begun
    finally:
        begun.release()


def run_program(original: Any, *args: Any, **kwargs: Any) -> None:
    with session() as begun:
        if begun.is_suite:
            State.loading = begun
        try:
            original(*args, **kwargs)
        except SystemExit as stop:
            if not begun.is_suite or events.SELECTION is None or stop.code != NO_TESTS_EXIT_CODE:
                raise
        finally:
            if begun.is_suite:
                State.loading = None


def match_path(original: Any, loader: Any, name: str, path: str, pattern: str) -> bool:
    # A wanted test in a file that discovery passes over is brought in by some other file.
    wanted = (os.path.basename(file) for file in events.SELECTION or [] if file.endswith(".py"))
    if State.loading and not events.is_file_wanted(events.relative(path)):
        if all(fnmatch(file, pattern) for file in wanted):
            return False
    return bool(original(loader, name, path, pattern))


def load_name(original: Any, loader: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    """By itself, unittest goes on only after an ImportError."""
    try:
        return original(loader, name, *args, **kwargs)
    except Exception as error:
        if not State.loading or isinstance(error, unittest.SkipTest):
            raise
        return unittest.loader._make_failed_import_test(name, loader.suiteClass)[0]  # type: ignore[attr-defined]


def make_failed_test(original: Any, name: str, summary: Exception, *args: Any) -> Any:
    suite, message = original(name, summary, *args)
    for test in suite:
        test.reviewrun_error = sys.exc_info()[1] or summary
    return suite, message


def run_tests(original: Any, runner: Any, suite: Any) -> Any:
    loading, State.loading = State.loading, None
    if loading:
        return Run(loading).run(original, runner, suite)
    with session() as begun:
        return Run(begun).run(original, runner, suite) if begun.is_suite else original(runner, suite)


def tests_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for inner in suite:
            yield from tests_in(inner)
    else:
        yield suite


def keep_wanted(suite: Any) -> bool:
    if hasattr(suite, "reviewrun_error"):
        file = file_that_failed(suite.reviewrun_error)
        return events.is_file_wanted(file) or os.path.basename(file) in ("", "__init__.py")
    if not isinstance(suite, unittest.BaseTestSuite):
        return events.is_wanted(id_of(suite))
    kept: list[Any] = [inner for inner in suite if keep_wanted(inner)]
    suite._tests = kept
    return True


def id_of(test: Any) -> TestId:
    doctest = getattr(test, "_dt_test", None)
    if doctest:
        return TestId(events.relative(doctest.filename) if doctest.filename else "", (doctest.name,))
    kind = type(test)
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    name = test.id().removeprefix(f"{kind.__module__}.{kind.__qualname__}.")
    return TestId(events.relative(path) if path else "", (kind.__qualname__, name))


def line_of(test: Any, file: str) -> int | None:
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    code = getattr(getattr(method, "__wrapped__", method), "__code__", None)
    return code.co_firstlineno if code and events.relative(code.co_filename) == file else None


def file_that_failed(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if events.is_own_frame(frame)]
    path = frames[0].filename if frames else getattr(error, "filename", None)
    return events.relative(path) if path else ""


class PlantedCase(unittest.TestCase):
    def runTest(self) -> None:
        planted.fail()


def plant(file: str) -> None:
    planted.check_assertions()
    planted.check_assert_statements(file)
    result = unittest.TestResult()
    PlantedCase()(result)
    if result.wasSuccessful():
        events.emit("disarmed", why="unittest does not report a test that fails")


def run_trial(original: Any, runner: Any, tests: list[Any]) -> bool:
    runner.failfast = True
    return bool(original(runner, unittest.TestSuite(tests)).wasSuccessful())


class Run:
    def __init__(self, begun: events.Session) -> None:
        self.session = begun
        # The tests that have no result yet, by their objects' ids.
        self.waiting: dict[int, Any] = {}
        self.finished = 0
        self.outcome: tuple[str, BaseException | None] | None = None
        self.planted_files: set[str] = set()

    def run(self, original: Any, runner: Any, suite: Any) -> Any:
        if events.SELECTION is not None:
            keep_wanted(suite)
        for test in tests_in(suite):
            if hasattr(test, "reviewrun_error"):
                events.emit_load_failure(file_that_failed(test.reviewrun_error), test.reviewrun_error)
            else:
                self.waiting[id(test)] = test
        planned = len(self.waiting)
        runner.failfast = events.STOP_AT_FIRST_FAILURE
        wrap(runner, "_makeResult", lambda make: self.watch(make()))
        tests = [(id_of(test), test) for test in self.waiting.values()] if trials.are_wanted() else []
        with trials.after(tests, lambda some: run_trial(original, runner, some)) if tests else nullcontext():
            result = original(runner, suite)
        plant("")
        if self.finished < planned:
            events.emit("cutShort", why=f"unittest stopped after {self.finished} of {planned} tests")
        self.session.end()
        return result

    def watch(self, result: Any) -> Any:
        wrap(result, "startTest", self.start)
        wrap(result, "stopTest", self.stop)
        wrap(result, "addSubTest", self.add_subtest)
        for method, status in STATUSES.items():
            wrap(result, method, lambda *args, status=status: self.add(status, *args))
        return result

    def start(self, original: Any, test: Any) -> None:
        self.outcome = None
        events.enter(id_of(test))
        original(test)

    def add(self, status: str, original: Any, test: Any, *more: Any) -> None:
        error = more[0][1] if status == "Failed" and more else None
        if not isinstance(test, unittest.TestCase):
            self.add_for_fixture(str(test), status, error)
        elif self.outcome is None or self.outcome[0] != "Failed":
            self.outcome = (status, error)
        original(test, *more)

    def add_subtest(self, original: Any, test: Any, subtest: Any, raised: Any) -> None:
        if raised and (self.outcome is None or self.outcome[0] != "Failed"):
            self.outcome = ("Failed", raised[1])
        original(test, subtest, raised)

    def add_for_fixture(self, description: str, status: str, error: BaseException | None) -> None:
        """The description reads as `setUpClass (module.Class)`. The tests that needed it share its fate."""
        fixture, _, owner = description.rstrip(")").partition(" (")
        affected = [test for test in self.waiting.values() if test.id().startswith(owner + ".")]
        if fixture.startswith("setUp") and affected:
            for test in affected:
                self.finish(test, status, error)
        elif error:
            file = file_that_failed(error)
            events.emit_test(TestId(file, (description,)), status, events.describe(error, file))

    def stop(self, original: Any, test: Any) -> None:
        original(test)
        events.enter(None)
        if self.outcome and not hasattr(test, "reviewrun_error"):
            self.finish(test, *self.outcome)

    def finish(self, test: Any, status: str, error: BaseException | None) -> None:
        self.waiting.pop(id(test), None)
        self.finished += 1
        name = id_of(test)
        message = "it is marked as expected to fail, and passes" if status == "Failed" else ""
        outcome = events.describe(error, name.file) if error else Failure(None, message, "")
        events.emit_test(name, status, outcome._replace(line=outcome.line or line_of(test, name.file)))
        if name.file not in self.planted_files:
            self.planted_files.add(name.file)
            plant(name.file)
