"""Runs pytest on the workspace, with a plugin that selects tests by id and records their outcomes."""

from __future__ import annotations

import gc
import importlib.util
import json
import linecache
import os
import sys
from pathlib import Path
from typing import Any, Sequence

# Loaded before the workspace leads the import path, so that nothing there can stand in for it.
import pytest
from _pytest.reports import CollectReport

from . import clock, cores, equality, originals, subtests, tripwires

# Installed plugins that would split the run, trace it, or hide a failure, and the option that stops each.
CALMING_OPTIONS = {"xdist": "-n0", "pytest_cov": "--no-cov"}
# The last two would blame whichever test happens to run when the garbage collector or a stray thread does.
UNWANTED_PLUGINS = ("randomly", "sugar", "unraisableexception", "threadexception")
COLLECTION_THRESHOLD = 200_000


class Record:
    """The grader's end of the run: one JSON event per line."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._fd: int = request["record_fd"]
        self._pid = os.getpid()
        # Tests patch `os` and `json`.
        self._write = os.write
        self._encode = json.JSONEncoder().encode
        self._getpid = os.getpid
        os.set_inheritable(self._fd, False)

    def add(self, event: str, **fields: Any) -> None:
        # A test that forks leaves a second pytest running.
        if self._getpid() == self._pid:
            self._write(self._fd, self._encode({"event": event, **fields}).encode() + b"\n")


class Reporter:
    def __init__(self, record: Record, select: list[str] | None) -> None:
        self._record = record
        self._select = None if select is None else set(select)
        self._files = {test.partition("::")[0] for test in select or ()}
        self._skipped_files: dict[str, str] = {}
        self._thresholds = gc.get_threshold()
        gc.set_threshold(COLLECTION_THRESHOLD)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Leaves a module that holds no selected test unimported."""
        is_module = isinstance(collector, pytest.Module) and not isinstance(collector, getattr(pytest, "Package", ()))
        if is_module and self._select is not None and collector.nodeid not in self._files:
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


def enter() -> tuple[dict[str, Any], Record]:
    """Reads the request, and sets the process up as `python -m pytest` in the workspace would find it."""
    request = json.loads(Path("request.json").read_bytes())
    # The request names the tripwires, which submitted code must not learn.
    Path("request.json").unlink()
    equality.install(request["workspace"], request.get("submitted", []))
    originals.install(request["workspace"], request["originals"])
    if request["shifted"]:
        clock.shift()
        cores.count_one()
    request["arguments"] = _arguments(request)
    os.chdir(request["workspace"])
    sys.path.append(sys.path[0])
    sys.path[0] = request["workspace"]
    sys.argv[:] = ["pytest"]
    return request, Record(request)


def run_pytest(request: dict[str, Any], record: Record, plugins: Sequence[object] = ()) -> None:
    plugins = [*plugins, subtests.Subtests(request["originals"].get("skipped_subtests"), record.add)]
    if request["tripwires"]:
        files, names = request["tripwires"]
        plugins = [*plugins, tripwires.plugin(files, tripwires.Names(*names))]
    status = pytest.main(request["arguments"], plugins=[Reporter(record, request["select"]), *plugins])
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
        f"--override-ini=cache_dir={Path('cache').resolve()}",
        *(f"-pno:{name}" for name in UNWANTED_PLUGINS),
        *(option for module, option in CALMING_OPTIONS.items() if importlib.util.find_spec(module)),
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
