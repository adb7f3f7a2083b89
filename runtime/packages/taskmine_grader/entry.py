"""The first steps of each process that loads the workspace's code."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from . import clock, cores, equality, originals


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

    def adopt(self) -> None:
        """Lets this fork write in the place of its parent."""
        self._pid = self._getpid()

    def add(self, event: str, **fields: Any) -> None:
        # A test that forks leaves a second pytest running.
        if self._getpid() == self._pid:
            self._write(self._fd, self._encode({"event": event, **fields}).encode() + b"\n")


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
    request["home"] = os.getcwd()
    os.chdir(request["workspace"])
    sys.path.append(sys.path[0])
    sys.path[0] = request["workspace"]
    sys.argv[:] = ["pytest"]
    return request, Record(request)
