"""A pytest plugin that weighs the tests of each file. It counts calls, since seconds differ from run to run."""

from __future__ import annotations

import sys
from typing import Any, Iterator

import pytest

from taskmine_grader.entry import Record

# The id of profilers. The tracer has the two free ones.
TOOL_ID = 2
MAX_CALLS = 400_000


class Weights:
    """It needs Python 3.12."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._monitoring = vars(sys)["monitoring"]
        self._calls = 0
        self._by_file: dict[str, list[int]] = {}
        self._monitoring.use_tool_id(TOOL_ID, "taskmine weights")
        self._monitoring.register_callback(TOOL_ID, self._monitoring.events.PY_START, self._count)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        self._calls = 0
        self._monitoring.set_events(TOOL_ID, self._monitoring.events.PY_START)
        yield
        self._monitoring.set_events(TOOL_ID, 0)
        self._by_file.setdefault(item.nodeid.partition("::")[0], []).append(min(self._calls, MAX_CALLS))

    def pytest_sessionfinish(self) -> None:
        means = {file: sum(calls) // len(calls) for file, calls in self._by_file.items()}
        self._record.add("extra", name="weights", value=means)

    def _count(self, *_: object) -> None:
        self._calls += 1
        if self._calls == MAX_CALLS:
            self._monitoring.set_events(TOOL_ID, 0)
