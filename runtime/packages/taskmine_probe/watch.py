"""Watches a test: which lines of the solution it runs, and which exceptions reach it from there by accident."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import traceback
from types import CodeType, FrameType
from typing import Any, Iterator, NamedTuple

from .mutants import Source

MAX_MESSAGE = 120
TOOL_ID = 4


class Seen(NamedTuple):
    lines: set[tuple[str, int]]
    """Whole path and number."""
    fixed_lines: set[tuple[str, int]]
    """The lines that ran in code that cannot be swapped, such as a copy that a decorator compiled."""
    accidents: set[tuple[str, int, str, str]]
    """The path and line at which the solution was entered, the exception's type, and its message."""


class Watch:
    def __init__(self, workspace: str, sources: dict[str, Source]) -> None:
        self._prefix = workspace + os.sep
        self._sources = {self._prefix + path: source for path, source in sources.items()}
        self._test_file = ""
        self.swappable: dict[int, CodeType] = {}
        self._seen = Seen(set(), set(), set())

    @contextlib.contextmanager
    def watching(self, test_file: str = "") -> Iterator[Seen]:
        self._test_file = test_file
        self._seen = Seen(set(), set(), set())
        monitoring = getattr(sys, "monitoring", None)
        if monitoring is None:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
            yield self._seen
            sys.settrace(None)
            return

        def on_line(code: CodeType, line: int) -> object:
            if code.co_filename in self._sources:
                self._seen.lines.add((code.co_filename, line))
                if id(code) not in self.swappable:
                    self._seen.fixed_lines.add((code.co_filename, line))
            # Each line is reported only once, so a long loop runs at its own speed.
            return monitoring.DISABLE

        def on_raise(code: CodeType, _: int, error: BaseException) -> None:
            if code.co_filename == test_file:
                self._in_test(None, "exception", (type(error), error, error.__traceback__))

        def on_start(code: CodeType, _: int) -> object:
            if code.co_filename in self._sources:
                monitoring.set_local_events(TOOL_ID, code, monitoring.events.LINE)
            return monitoring.DISABLE

        if monitoring.get_tool(TOOL_ID) is None:
            monitoring.use_tool_id(TOOL_ID, "taskmine")
        events = monitoring.events
        for event, callback in ((events.LINE, on_line), (events.RAISE, on_raise), (events.PY_START, on_start)):
            monitoring.register_callback(TOOL_ID, event, callback)
        monitoring.set_events(TOOL_ID, events.PY_START | events.RAISE)
        monitoring.restart_events()
        yield self._seen
        monitoring.set_events(TOOL_ID, 0)
        monitoring.register_callback(TOOL_ID, events.LINE, None)

    def _on_call(self, frame: FrameType, *_: object) -> Any:
        if frame.f_code.co_filename in self._sources:
            return self._on_line if id(frame.f_code) in self.swappable else self._on_fixed_line
        if frame.f_code.co_filename == self._test_file:
            frame.f_trace_lines = False
            return self._in_test
        return None

    def _on_line(self, frame: FrameType, *_: object) -> Any:
        self._seen.lines.add((frame.f_code.co_filename, frame.f_lineno))
        return self._on_line

    def _on_fixed_line(self, frame: FrameType, *_: object) -> Any:
        self._seen.fixed_lines.add((frame.f_code.co_filename, frame.f_lineno))
        self._on_line(frame)
        return self._on_fixed_line

    def _in_test(self, _: FrameType | None, event: str, details: Any) -> Any:
        if event == "exception":
            # The test's exception may not even print.
            with contextlib.suppress(Exception):
                self._note(*details)
        return self._in_test

    def _note(self, kind: type, error: BaseException, trace: Any) -> None:
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(trace)]
        places = [(self._sources.get(file), line) for file, line in frames if file.startswith(self._prefix)]
        restored = [(source, line) for source, line in places if source and source.is_restored(line)]
        if restored and restored[-1] == places[-1] and not restored[-1][0].is_raise(restored[-1][1]):
            message = re.sub(r" at 0x\w+|/tmp/[^\s'\"]*", "...", str(error).partition("\n")[0])
            self._seen.accidents.add((restored[0][0].path, restored[0][1], kind.__name__, message[:MAX_MESSAGE]))
