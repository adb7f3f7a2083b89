"""A pytest plugin that records who called whom in the workspace, for each test."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Iterator, Set, Tuple

import pytest

from taskmine_grader.entry import Record

from .coverage import Coverage

Calls = Set[Tuple[int, int]]
OUTSIDE = -1
# Ids 0 to 2 and 5 belong to debuggers, coverage, profilers and optimisers.
TOOL_ID = 4
# Beyond so many calls in one test, each function is noted once more, with its next caller, and then left alone.
MAX_CALLS = 30_000


class Tracer:
    def __init__(self, workspace: str, record: Record) -> None:
        self._prefix = workspace + os.sep
        self._record = record
        self._functions: list[CodeType] = []
        self._coverage = Coverage(self._prefix)
        # The keys are ids, since code objects hash slowly and compare equal across files. `_seen` keeps them alive.
        self._numbers: dict[int, int] = {}
        self._seen: list[CodeType] = []
        self._outside_tests: Calls = set()
        self._current = self._outside_tests
        self._importing: list[tuple[FrameType, Calls]] = []
        self._by_module: dict[str, Calls] = {}
        self._by_fixture: dict[tuple[str, str], Calls] = {}
        self._by_test: dict[str, Calls] = {}
        self._tests: list[dict[str, Any]] = []
        self._calls = 0
        self._muted: set[int] = set()
        self._heavy: set[int] = set()
        self._start()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        path = collector.nodeid.partition("::")[0]
        yield from self._into(self._by_module.setdefault(path, set()) if path.endswith(".py") else self._current)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        shared = fixturedef.scope != "function"
        key = (fixturedef.argname, fixturedef.baseid)
        yield from self._into(self._by_fixture.setdefault(key, set()) if shared else self._current)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._tests.append(self._describe(item))
        self._hook_thread()
        yield from self._into(self._by_test.setdefault(item.nodeid, set()))

    def pytest_sessionfinish(self) -> None:
        self._current = set()
        edges: dict[tuple[int, int], int] = {}

        def numbered(calls: Calls) -> list[int]:
            return [edges.setdefault(call, len(edges)) for call in list(calls)]

        fixtures: dict[str, list[tuple[str, Calls]]] = {}
        for (name, scope), calls in self._by_fixture.items():
            fixtures.setdefault(name, []).append((scope, calls))
        for test in self._tests:
            used = [pair for name in test.pop("fixtures") for pair in fixtures.get(name, ())]
            shared = [calls for scope, calls in used if test["id"].startswith(scope)]
            test["edges"] = numbered(self._by_test[test["id"]].union(*shared))
            parts = [self._by_test[test["id"]], self._by_module.get(test["file"]), *shared]
            test["is_heavy"] = not self._heavy.isdisjoint(map(id, parts))
        trace = {
            "tests": self._tests,
            "modules": {path: numbered(calls) for path, calls in self._by_module.items()},
            "outside_tests": numbered(self._outside_tests),
            "edges": list(edges),
            "functions": [self._describe_function(code) for code in list(self._functions)],
        }
        self._record.add("extra", name="trace", value=trace)

    def _into(self, calls: Calls) -> Iterator[None]:
        before = self._current
        self._current = calls
        self._unmute()
        yield
        self._current = before
        self._unmute()

    def _unmute(self) -> None:
        if self._muted and hasattr(sys, "monitoring"):
            sys.monitoring.restart_events()
        self._calls = 0
        self._muted.clear()

    def _describe(self, item: Any) -> dict[str, Any]:
        function = getattr(item, "function", None)
        code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
        inside = code is not None and code.co_filename.startswith(self._prefix)
        return {
            "id": item.nodeid,
            "file": os.path.relpath(str(getattr(item, "path", None) or item.fspath), self._prefix),
            "name": getattr(item, "originalname", None) or item.name,
            "is_function": isinstance(item, pytest.Function),
            "definition": (self._relative(code), code.co_firstlineno) if code and inside else None,
            "fixtures": list(getattr(item, "fixturenames", ())),
        }

    def _describe_function(self, code: CodeType) -> tuple[str, int, bool, int]:
        is_module = code.co_name == "<module>"
        return self._relative(code), code.co_firstlineno, is_module, self._coverage.missed_lines(code)

    def _start(self) -> None:
        monitoring = getattr(sys, "monitoring", None)
        if monitoring is None:
            threading.setprofile(self._on_profile)
            self._hook_thread()
            return
        get_frame = sys._getframe
        enter = self._enter
        disable = monitoring.DISABLE
        number = self._numbers.get

        def on_start(code: CodeType, offset: int) -> object:
            # Most calls are from one known function to another, and `_enter` would double their cost.
            callee = number(id(code), OUTSIDE)
            if callee != OUTSIDE and self._calls < MAX_CALLS and not self._importing and code.co_name != "<module>":
                above = get_frame(1).f_back
                caller = number(id(above.f_code), OUTSIDE) if above else OUTSIDE
                if caller != OUTSIDE:
                    self._current.add((caller, callee))
                    self._calls += 1
                    return None
            return None if enter(code, get_frame(1)) else disable

        monitoring.use_tool_id(TOOL_ID, "taskmine")
        monitoring.register_callback(TOOL_ID, monitoring.events.PY_START, on_start)
        monitoring.set_events(TOOL_ID, monitoring.events.PY_START)

    def _hook_thread(self) -> None:
        # Python drops a profile function that raises, as it does in a test that exhausts the stack.
        if not hasattr(sys, "monitoring"):
            sys.setprofile(self._on_profile)

    def _on_profile(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and self._numbers.get(id(frame.f_code)) != OUTSIDE and id(frame.f_code) not in self._muted:
            self._enter(frame.f_code, frame)

    def _enter(self, code: CodeType, frame: FrameType) -> bool:
        """Whether further calls of this code are of interest."""
        numbers = self._numbers
        callee = numbers.get(id(code))
        if callee is None:
            callee = self._number(code)
        if callee == OUTSIDE:
            return False
        if code.co_name == "<module>":
            self._unmute()
            self._calls_for(frame)
            self._importing.append((frame, self._by_module.setdefault(self._relative(code), set())))
        # The caller is the nearest frame of the workspace: a library's decorator in between does not count.
        caller = OUTSIDE
        above = frame.f_back
        while above is not None and caller == OUTSIDE:
            caller = numbers.get(id(above.f_code), OUTSIDE)
            above = above.f_back
        calls = self._calls_for(frame) if self._importing else self._current
        calls.add((caller, callee))
        self._calls += 1
        if self._calls <= MAX_CALLS:
            return True
        self._heavy.add(id(calls))
        if self._importing:
            return True
        self._muted.add(id(code))
        return False

    def _calls_for(self, frame: FrameType) -> Calls:
        """The calls of the innermost import that is still under way, else those of the test."""
        while self._importing:
            module, calls = self._importing[-1]
            above: FrameType | None = frame
            while above is not None and above is not module:
                above = above.f_back
            if above is module:
                return calls
            self._importing.pop()
        return self._current

    def _number(self, code: CodeType) -> int:
        number = OUTSIDE
        if code.co_filename.startswith(self._prefix):
            number = len(self._functions)
            self._functions.append(code)
        self._seen.append(code)
        self._numbers[id(code)] = number
        return number

    def _relative(self, code: CodeType) -> str:
        return os.path.normpath(code.co_filename[len(self._prefix) :])
