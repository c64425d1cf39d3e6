"""`pytest --nanscope` fails the test that caused a floating-point error on the GPU.

pytest loads this in every environment that has nanscope, so without the flag it must do nothing.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import warnings
from collections.abc import Generator
from typing import Any

import pytest

from nanscope import _setup
from nanscope._checks import why_incomplete
from nanscope._controls import ignore, region
from nanscope._results import Error, Report, UncheckedWarning
from nanscope._runtime import Extent

Wrapper = Generator[None, Any, None]
Summary = dict[str, Any]  # Plain data, which xdist carries from a worker as an attribute of a result.


class FindingWarning(RuntimeWarning):
    """A finding that is only a warning, such as a NaN that a comparison swallowed."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("nanscope").addoption(
        "--nanscope",
        action="store_true",
        help="fail each test in which a GPU kernel stores a NaN, an overflow or a division by zero",
    )


# A conftest.py may start CUDA as it is imported.
@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    _enable_if_asked(early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "nanscope_ignore: this test makes NaNs or infinities on purpose")
    if config.option.nanscope:
        _enable_if_asked(config.option)
        config.pluginmanager.register(_Totals(), "nanscope-totals")
        if _setup.is_enabled():
            config.pluginmanager.register(_Judge(), "nanscope-judge")


def _enable_if_asked(options: object) -> None:
    # Under xdist each worker enables itself, so that it reports on its own child processes and on no others.
    distributes = getattr(options, "numprocesses", None) or getattr(options, "tx", None)
    runs_tests = not distributes or os.environ.get("PYTEST_XDIST_WORKER")
    if getattr(options, "nanscope", False) and runs_tests and not _setup.is_enabled():
        try:
            _setup.start([])
        except Error as error:
            raise pytest.UsageError(f"--nanscope: {error}") from None
        atexit.register(_print_late_errors, os.getpid())


def _take_report() -> Report:
    return _setup.read_report(Extent.UNSETTLED_THEN_SETTLE_ALL)


def _judge(report: Report, item: pytest.Item) -> None:
    def warn(message: str, category: type[Warning]) -> None:
        file, line, _ = item.reportinfo()
        warnings.warn_explicit(message, category, str(file), (line or 0) + 1)

    if report.errors:
        pytest.fail(str(report), pytrace=False)
    for finding in report.findings:
        warn(str(finding), FindingWarning)
    if not report.complete and not report._is_idle:
        warn(why_incomplete(report), UncheckedWarning)


def _summary(report: Report) -> Summary:
    return {
        "launches": report.launches,
        "checked": report.launches_checked,
        "problems": report._failures,
        "errors": len(report.errors),
    }


def _unmatched() -> list[str]:
    """The rules and patterns that have matched nothing. Reading the whole session again is slow, and seldom needed."""
    variables = ("NANSCOPE_SUPPRESSIONS", "NANSCOPE_KERNELS", "NANSCOPE_SKIP_KERNELS", "NANSCOPE_ALLOW_UNCHECKED")
    if not any(map(os.environ.get, variables)):
        return []
    return list(_setup.read_report(Extent.EVERYTHING).json["unmatched"])


def _print_late_errors(process: int) -> None:
    if process == os.getpid() and (report := _take_report()).errors:
        print(report, file=sys.stderr)


class _Judge:
    """Runs where the tests do. Each phase of each test gets a report of its own."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        with region(item.nodeid), ignore() if item.get_closest_marker("nanscope_ignore") else contextlib.nullcontext():
            yield

    # The outermost wrapper, so that xfail and unittest see the failure as the test's own.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        report = _take_report()
        failure = pytest.CallInfo.from_call(lambda: _judge(report, item), call.when).excinfo
        if failure is not None and (call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception)):
            call.excinfo = failure
        result = (yield).get_result()
        if report.errors and call.excinfo is not failure:
            if result.skipped and not hasattr(result, "wasxfail"):  # unittest has a way of its own to skip.
                result.outcome, result.longrepr = "failed", str(report)
            else:  # The test failed by itself, which the finding may well explain.
                result.sections.append((f"nanscope {call.when}", str(report)))
        result.nanscope = _summary(report)

    # What runs as a module is imported is no test's doing.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Wrapper:
        result = (yield).get_result()
        report = _take_report()
        if report.errors and not result.failed:
            result.outcome, result.longrepr = "failed", str(report)
        result.nanscope = _summary(report)


class _Totals:
    """Says how much was checked. It fails a session whose check failed, or that has a fault of no test's."""

    def __init__(self) -> None:
        self.launches = self.launches_checked = 0
        self.problems: dict[str, None] = {}
        self.late_reports: list[str] = []
        self.excused_tests: dict[str, None] = {}
        self.unmatched: list[str] | None = None  # In every worker that launched a kernel.
        self.ran_tests = False

    def _add(self, summary: Summary) -> None:
        self.launches += summary.get("launches", 0)
        self.launches_checked += summary.get("checked", 0)
        self.problems.update(dict.fromkeys(summary.get("problems", ())))
        if "unmatched" in summary:
            earlier = summary["unmatched"] if self.unmatched is None else self.unmatched
            self.unmatched = [message for message in earlier if message in summary["unmatched"]]
        if "late_report" in summary:
            self.late_reports.append(summary["late_report"])
            self.problems["a kernel went wrong after the last test"] = None

    def _failures(self) -> list[str]:
        blind = self.ran_tests and self.launches_checked == 0
        return [*self.problems, *["no launch was checked: did the tests use a GPU?"] * blind]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._add(getattr(report, "nanscope", {}))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.ran_tests = True
        summary = getattr(report, "nanscope", {})
        self._add(summary)
        if summary.get("errors") and not report.failed:
            self.excused_tests[report.nodeid] = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._add(getattr(node, "workeroutput", {}).get("nanscope", {}))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if _setup.is_enabled():
            report = _take_report()
            summary = _summary(report) | ({"late_report": str(report)} if report.errors else {})
            if self.launches + report.launches > 0:
                summary["unmatched"] = _unmatched()
            self._add(summary)
            getattr(session.config, "workeroutput", {})["nanscope"] = summary
        if session.exitstatus == pytest.ExitCode.OK and self._failures():
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for text in self.late_reports:
            terminalreporter.write_line(text)
        for test in self.excused_tests:
            terminalreporter.write_line(f"nanscope: warning: xfail hides an error in {test}", yellow=True)
        for message in self.unmatched or ():
            terminalreporter.write_line(f"nanscope: note: {message}")
        for failure in self._failures():
            terminalreporter.write_line(f"nanscope: error: {failure}", red=True)
        terminalreporter.write_line(f"nanscope: checked {self.launches_checked} of {self.launches} launches")
