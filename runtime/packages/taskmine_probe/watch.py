"""Watches which lines of the solution a test runs."""

from __future__ import annotations

import contextlib
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Iterator, Set, Tuple

TOOL_ID = 4

Lines = Set[Tuple[str, int]]
"""Whole paths and numbers."""


class Watch:
    def __init__(self, files: set[str]) -> None:
        self._files = files
        self._lines: Lines = set()

    @contextlib.contextmanager
    def watching(self) -> Iterator[Lines]:
        self._lines = set()
        monitoring = getattr(sys, "monitoring", None)
        if monitoring is None:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
            yield self._lines
            sys.settrace(None)
            return

        def on_line(code: CodeType, line: int) -> object:
            self._lines.add((code.co_filename, line))
            # Each line is reported only once, so a long loop runs at its own speed.
            return monitoring.DISABLE

        def on_start(code: CodeType, _: int) -> object:
            if code.co_filename in self._files:
                monitoring.set_local_events(TOOL_ID, code, monitoring.events.LINE)
            return monitoring.DISABLE

        if monitoring.get_tool(TOOL_ID) is None:
            monitoring.use_tool_id(TOOL_ID, "taskmine")
        monitoring.register_callback(TOOL_ID, monitoring.events.LINE, on_line)
        monitoring.register_callback(TOOL_ID, monitoring.events.PY_START, on_start)
        monitoring.set_events(TOOL_ID, monitoring.events.PY_START)
        monitoring.restart_events()
        yield self._lines
        monitoring.set_events(TOOL_ID, 0)
        monitoring.register_callback(TOOL_ID, monitoring.events.LINE, None)

    def _on_call(self, frame: FrameType, *_: object) -> Any:
        return self._on_line if frame.f_code.co_filename in self._files else None

    def _on_line(self, frame: FrameType, *_: object) -> Any:
        self._lines.add((frame.f_code.co_filename, frame.f_lineno))
        return self._on_line
