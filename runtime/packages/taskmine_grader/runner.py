"""Runs pytest on the workspace, with a plugin that selects tests by id and records their outcomes."""

from __future__ import annotations

import gc
import importlib.util
import linecache
import os
import sys
from pathlib import Path
from typing import Any, Sequence

# Loaded before the workspace leads the import path, so that nothing there can stand in for it.
import pytest
from _pytest.reports import CollectReport

from . import subtests, tripwires
from .entry import Record, enter

# Installed plugins that would split the run, trace it, or hide a failure, and the option that stops each.
CALMING_OPTIONS = {"xdist": "-n0", "pytest_cov": "--no-cov"}
# They are looked for before the workspace leads the import path.
INSTALLED = {module for module in CALMING_OPTIONS if importlib.util.find_spec(module)}
# The last two would blame whichever test happens to run when the garbage collector or a stray thread does.
UNWANTED_PLUGINS = ("randomly", "sugar", "unraisableexception", "threadexception")
COLLECTION_THRESHOLD = 200_000


class Reporter:
    def __init__(self, record: Record, select: list[str] | None, files: list[str] | None) -> None:
        self._record = record
        self._select = None if select is None else set(select)
        self._files = files if select is None else [test.partition("::")[0] for test in select]
        paths = {Path(file) for file in self._files or ()}
        self._wanted = {str(place) for path in paths for place in (path, *path.parents)}
        self._skipped_files: dict[str, str] = {}
        self._thresholds = gc.get_threshold()
        gc.set_threshold(COLLECTION_THRESHOLD)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Leaves a module or a folder that holds no selected test unread."""
        is_module = isinstance(collector, pytest.Module) and not isinstance(collector, getattr(pytest, "Package", ()))
        is_folder = isinstance(collector, getattr(pytest, "Directory", ()))
        # pytest stops if it cannot find a path that it was given.
        may_skip = is_module or (is_folder and not collector.session.isinitpath(collector.path, with_parents=True))
        if may_skip and self._files is not None and collector.nodeid not in self._wanted:
            return CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._select is not None:
            items[:] = [item for item in items if item.nodeid in self._select]

    def pytest_collection_finish(self) -> None:
        self._record.add("extra", name="skipped_files", value=self._skipped_files)
        # The objects loaded so far stay to the end, so the collector need not look through them again.
        gc.freeze()
        gc.set_threshold(*self._thresholds)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._record.add("collection_error", collector=report.nodeid, message=_message(report))
        elif report.skipped:
            self._skipped_files[report.nodeid] = _message(report)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._record.add("start", test=nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        outcome = report.outcome
        if hasattr(report, "wasxfail"):
            outcome = "xpassed" if report.passed else "xfailed"
        elif report.failed and isinstance(report.longrepr, str) and report.longrepr.startswith("[XPASS(strict)]"):
            outcome = "xpassed-strict"
        message = "" if report.passed else _message(report)
        self._record.add("report", test=report.nodeid, phase=report.when, outcome=outcome, message=message)


def run_pytest(request: dict[str, Any], record: Record, plugins: Sequence[object] = ()) -> None:
    plugins = [*plugins, subtests.Subtests(request["originals"].get("skipped_subtests"), record.add)]
    if request["tripwires"]:
        files, names = request["tripwires"]
        plugins = [*plugins, tripwires.plugin(files, tripwires.Names(*names))]
    reporter = Reporter(record, request["select"], request.get("files"))
    status = pytest.main(_arguments(request), plugins=[reporter, *plugins])
    # 0 and 1 are a complete run without and with failures; 5 is one that found no tests.
    if status in (0, 1, 5):
        record.add("end")
    sys.stdout.flush()
    sys.stderr.flush()
    # Threads that the tests left running would keep the process alive.
    os._exit(0)


def _arguments(request: dict[str, Any]) -> list[str]:
    return [
        *request["pytest_args"],
        f"--rootdir={request['workspace']}",
        "--continue-on-collection-errors",
        "--maxfail=0",
        "--assert=plain",
        "--tb=native",
        "--show-capture=no",
        "--color=no",
        f"--override-ini=cache_dir={Path(request['home'], 'cache')}",
        *(f"-pno:{name}" for name in UNWANTED_PLUGINS),
        *(option for module, option in CALMING_OPTIONS.items() if module in INSTALLED),
        *(f"--ignore={path}" for path in request["ignore"]),
    ]


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        statement = (
            linecache.getline(str(crash.path), crash.lineno).strip() if crash.message == "AssertionError" else ""
        )
        return f"{crash.message}: {statement}"[:1000] if statement else str(crash.message)[:1000]
    if hasattr(report.longrepr, "errorstring"):
        return str(report.longrepr.errorstring).partition("\n")[0][:1000]
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1])[:1000]
    return str(report.longrepr).strip().rpartition("\n")[2][:1000]


if __name__ == "__main__":
    run_pytest(*enter())
