"""A pytest plugin that reports each test. Under xdist, the workers report the tests and the controller counts them."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pytest

import reviewrun_events as events
import reviewrun_planted as planted
import reviewrun_trials as trials
from reviewrun_events import Failure, TestId

Wrapper = Generator[None, Any, None]
# The options by which syrupy, pytest-snapshot and pytest-regressions write snapshots.
SNAPSHOT_UPDATES = ["update_snapshots", "snapshot_update", "force_regen", "regen_all"]


def install(config: Any) -> None:
    session = events.Session("Pytest", is_worker="PYTEST_XDIST_WORKER" in os.environ)
    config.add_cleanup(session.release)
    if session.is_suite:
        config.pluginmanager.register(Plugin(session), "reviewrun")


def id_of(item: Any) -> TestId:
    inner = [node.name for node in item.listchain() if not isinstance(node, pytest.Session) and node.path == item.path]
    return TestId(events.relative(str(item.path)), tuple(inner[1:] or inner))


class Attempt:
    """What is known of the test that is running."""

    def __init__(self, item: Any) -> None:
        self.test = id_of(item)
        self.reports: list[Any] = []
        self.errors: dict[str, BaseException] = {}
        path, line, _ = item.reportinfo()
        is_defined_here = line is not None and line >= 0 and events.relative(str(path)) == self.test.file
        self.line = line + 1 if is_defined_here else None

    def emit(self) -> None:
        failed = next((report for report in self.reports if report.failed), None)
        if failed:
            events.emit_test(self.test, "Failed", self.describe(failed))
        elif any(report.skipped or hasattr(report, "wasxfail") for report in self.reports if not is_subtest(report)):
            events.emit_test(self.test, "Skipped", Failure(self.line, "", ""))
        elif isinstance(self.errors.get("call"), AssertionError):
            events.emit_test(self.test, "Skipped", Failure(self.line, "it fails, and a hook reports it as passed", ""))
        elif any(report.when == "call" for report in self.reports):
            events.emit_test(self.test, "Passed", Failure(self.line, "", ""))

    def describe(self, report: Any) -> Failure:
        details = "\n".join([report.longreprtext, report.capstdout[-1000:], report.capstderr[-1000:]])
        error = self.errors.get(report.when)
        if error is None:
            crash = getattr(report.longrepr, "reprcrash", None)
            return Failure(self.line, crash.message if crash else report.longreprtext, details)
        failure = events.describe(error, self.test.file)
        return Failure(failure.line or self.line, failure.message, details)


def is_subtest(report: Any) -> bool:
    return type(report).__name__.lower() == "subtestreport"


class Plugin:
    def __init__(self, session: events.Session) -> None:
        self.session = session
        self.attempt: Attempt | None = None
        self.finished = 0
        self.is_trial = False
        self.planted_folders: set[Path] = set()
        self.checked_files: set[Path] = set()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        outcome = yield
        error = outcome.excinfo and outcome.excinfo[1]
        if type(error).__name__ == "ConftestImportFailure":
            events.emit_load_failure(events.relative(str(error.path)), error.__cause__)
            self.session.end()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        if trials.are_wanted() and hasattr(config.option, "numprocesses"):
            # Mutants are tried in forks of the one process that has all the tests.
            config.option.numprocesses = 0
        yield
        if config.option.version or config.option.help:
            self.session.end()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = int(events.STOP_AT_FIRST_FAILURE)
        config.option.continue_on_collection_errors = True
        for option in ["stepwise", "stepwise_skip", *SNAPSHOT_UPDATES]:
            setattr(config.option, option, False)
        if events.SELECTION is not None:
            config.option.warn_unused_snapshots = True
            coverage = config.pluginmanager.get_plugin("_cov")
            if coverage:
                coverage.options.cov_fail_under = 0

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if events.SELECTION is None or collection_path.name == "__init__.py" or collection_path.is_dir():
            return None
        return None if events.is_file_wanted(events.relative(str(collection_path))) else True

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if events.SELECTION is not None:
            items[:] = [item for item in items if events.is_wanted(id_of(item))]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        outcome = yield
        file = events.relative(str(collector.path))
        if outcome.excinfo:
            if isinstance(outcome.excinfo[1], SystemExit):
                events.emit_load_failure(file, outcome.excinfo[1])
            return
        report = outcome.get_result()
        if not report.failed:
            return
        call = getattr(report, "call", None)
        error: Any = call.excinfo.value if call and call.excinfo else Exception(report.longreprtext)
        if type(error).__name__ == "ConftestImportFailure":
            file = events.relative(str(error.path))
        is_wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
        events.emit_load_failure(file, error.__cause__ if is_wrapped and error.__cause__ else error)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        attempt = self.attempt = Attempt(item)
        events.enter(attempt.test)
        yield
        events.enter(None)
        self.attempt = None
        attempt.emit()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        # What a shared fixture runs, it runs for more tests than the first.
        is_shared = events.probes and fixturedef.scope != "function"
        label = events.probes.test if is_shared else ""
        if is_shared:
            events.probes.enter("")
        yield
        if is_shared:
            events.probes.enter(label)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        # A plugin may run a test again.
        if self.attempt:
            self.attempt.errors.clear()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        outcome = yield
        if self.attempt and outcome.excinfo:
            self.attempt.errors.setdefault("call", outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        before = call.excinfo
        yield
        # pytest adds the error of a unittest case during this hook.
        raised = call.excinfo or before
        if self.attempt and raised and item.name != planted.NAME:
            self.attempt.errors.setdefault(call.when, raised.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.attempt:
            self.attempt.reports.append(report)
        self.finished += report.when == "teardown"

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: Any, nextitem: Any) -> Wrapper:
        # The test's fixtures are still in force here.
        module = item.getparent(pytest.Module)
        is_last_of_file = nextitem is None or nextitem.path != item.path and item.path not in self.checked_files
        if module and is_last_of_file and not self.is_trial:
            self.checked_files.add(item.path)
            self.plant(module, is_last=nextitem is None)
        yield

    def plant(self, module: Any, is_last: bool) -> None:
        planted.check_assertions()
        if module.config.getoption("assertmode") == "plain":
            planted.check_assert_statements(events.relative(str(module.path)))
        # The files of a folder share their hooks.
        if is_last or module.path.parent not in self.planted_folders:
            self.planted_folders.add(module.path.parent)
            outcome = outcome_of_failure(module)
            if outcome != "failed":
                events.emit("disarmed", why=f"pytest reports a test that fails as {outcome}")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        tests = [(id_of(item), item) for item in session.items] if trials.are_wanted() else []
        with trials.after(tests, self.run_trial) if tests else nullcontext():
            yield
        is_worker = hasattr(session.config, "workerinput")
        if not is_worker and self.finished < session.testscollected:
            events.emit("cutShort", why=f"pytest stopped after {self.finished} of {session.testscollected} tests")
        self.session.end()

    def run_trial(self, items: list[Any]) -> bool:
        self.is_trial = True
        session = items[0].session
        failed_before = session.testsfailed
        for item, next_item in zip(items, [*items[1:], None]):
            # Showing a failure would take longer than most tests.
            item.repr_failure = lambda *_, **__: "it failed"
            item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)
            if session.testsfailed > failed_before:
                return False
        return True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if events.SELECTION is not None and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK


def outcome_of_failure(module: Any) -> str:
    """Takes a failing test through the hooks that call it and make its report. The report is not logged."""

    def fail() -> None:
        __tracebackhide__ = True  # Showing its source would take longer than all else.
        planted.fail()

    try:
        item = pytest.Function.from_parent(module, name=planted.NAME, callobj=fail)
        call = pytest.CallInfo.from_call(item.runtest, "call")
        return str(item.ihook.pytest_runtest_makereport(item=item, call=call).outcome)
    except Exception:
        # An honest hook may need fixtures that this test lacks.
        return "failed"
