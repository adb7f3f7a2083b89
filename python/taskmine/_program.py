"""Starts `taskmine episode`, and exchanges lines of JSON with it."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import json
import os
import shutil
import subprocess
import tempfile
import threading
from typing import Any, Sequence

WRONG_USAGE = 2
SECONDS_TO_END = 60


class TaskmineError(Exception):
    """Something other than the policy has failed. It says nothing about the reward."""


class UsageError(TaskmineError):
    """The task, the settings or the call are wrong."""


class MachineError(TaskmineError):
    """The machine has failed. Try again, or drop the episode."""


class Program:
    def __init__(self, words: Sequence[str]) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._writing = threading.Lock()
        self._ending = threading.Lock()
        self._complaint: str | None = None
        # With a session of its own, Ctrl-C reaches only the caller, which then closes it.
        self._process = subprocess.Popen(
            [find_program(), "episode", "--quiet", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,
        )

    def send(self, request: dict[str, Any]) -> None:
        """If the program has ended, `receive` says why."""
        assert self._process.stdin
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self._process.stdout
        try:
            reply: dict[str, Any] = json.loads(self._process.stdout.readline())
        except ValueError:
            complaint = self.close()
            raise (UsageError if self._process.returncode == WRONG_USAGE else MachineError)(complaint) from None
        if "error" in reply:
            raise MachineError(reply["error"])
        return reply

    def close(self) -> str:
        """Waits until the program has cleaned up, and gives its last words. Any thread may call it, at any time."""
        assert self._process.stdin and self._process.stdout
        with self._ending:
            if self._complaint is None:
                self.send({"end": {}})
                with self._writing, contextlib.suppress(OSError):
                    self._process.stdin.close()
                try:
                    self._process.wait(SECONDS_TO_END)
                except subprocess.TimeoutExpired:
                    self._process.kill()
                    self._process.wait()
                self._process.stdout.close()
                with self._errors:
                    self._errors.seek(0)
                    said = self._errors.read().decode(errors="replace").strip()
                self._complaint = said.removeprefix("error: ") or f"taskmine ended with {self._process.returncode}"
            return self._complaint


def find_program() -> str:
    found = os.environ.get("TASKMINE_PROGRAM") or _of_the_wheel() or shutil.which("taskmine")
    if not found or not os.access(found, os.X_OK):
        raise UsageError("the program `taskmine` is not found; install the wheel, or set TASKMINE_PROGRAM")
    return found


@functools.cache
def _of_the_wheel() -> str | None:
    """The environment that holds the package need not be on `PATH`."""
    try:
        files = importlib.metadata.files("taskmine") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    return next((str(file.locate()) for file in files if file.name == "taskmine"), None)
