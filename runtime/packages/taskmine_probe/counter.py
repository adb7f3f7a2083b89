"""A pytest plugin that keeps the number of finished tests in a file, from which progress is shown."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Any


def count_file() -> Path:
    """The file lies in the folder that the grader's runner makes, so that the tests and their parent both see it."""
    return Path(tempfile.gettempdir(), "taskmine", "count")


class Counter:
    def __init__(self, file: str) -> None:
        self._fd = os.open(file, os.O_WRONLY | os.O_CREAT)
        # Tests patch `os`.
        self._write = os.pwrite
        self._done = 0
        self._total = 0

    def pytest_collection_finish(self, session: Any) -> None:
        self._total = len(session.items)
        self._store()

    def pytest_runtest_logfinish(self) -> None:
        self._done += 1
        self._store()

    def _store(self) -> None:
        with contextlib.suppress(OSError):
            self._write(self._fd, b"%d %d" % (self._done, self._total), 0)
