"""A pytest plugin that records which files of the workspace are opened.

It gets a run without the tracer, whose every look at a frame would pass through the audit hook too.
"""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from taskmine_grader.runner import Record


class Opened:
    def __init__(self, workspace: str, record: Record) -> None:
        self._prefix = workspace + os.sep
        self._record = record
        self._paths: set[str] = set()
        sys.addaudithook(self._on_audit)

    def pytest_sessionfinish(self) -> None:
        self._record.add("extra", name="opened", value=sorted(self._paths))

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            # Tests patch `os`, and remove the current folder.
            with contextlib.suppress(Exception):
                path = os.path.abspath(arguments[0])
                if path.startswith(self._prefix) and not path.endswith(".pyc"):
                    self._paths.add(path[len(self._prefix) :])
