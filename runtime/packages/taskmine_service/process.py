"""The service as a confined process, which can read neither the scenarios nor the reward."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator

from taskmine_grader import confine, places, stopwatch
from taskmine_launch import servers
from taskmine_launch.__main__ import BUILD_FAILED, READY, STARTING

from . import client

LOG_BYTES = 6000
# A service that seeds random data can fail by chance, in code that no submission has touched.
START_TRIES = 3
NOWHERE = "/is-anybody-there"
READINESS = ("/ready", "/readyz", "/health/ready", "/q/health/ready", "/actuator/health/readiness")
UNAVAILABLE = 503
READY_SECONDS = 20
SHIFTED = {"TZ": "XXX-13:45", "PYTHONHASHSEED": "4242"}


class NotStarted(Exception):
    def __init__(self, stage: str, reason: str, log: str) -> None:
        super().__init__(reason)
        self.stage = stage
        """`build`, `start`, or `servers`, which is no fault of the service."""
        self.log = log


class Running:
    def __init__(self, port: int, is_alive: Callable[[], bool], log: Callable[[], str]) -> None:
        self.port = port
        self.is_alive = is_alive
        self.log = log

    def wait(self, seconds: float, is_ready: Callable[[], bool] | None = None) -> str:
        """Waits until it answers, or says why it does not."""
        deadline = stopwatch.now() + seconds
        while not (is_ready or self.answers)():
            if not self.is_alive():
                return "it ended before it listened"
            if stopwatch.now() > deadline:
                return f"nothing answered on port {self.port} within {seconds:.0f} s"
            time.sleep(0.05)
        return ""

    def answers(self) -> bool:
        return self._status(NOWHERE) != 0

    def is_ready(self) -> bool:
        """A service may listen while it still loads or migrates, and say so by its status."""
        return all(self._status(path) != UNAVAILABLE for path in (NOWHERE, *READINESS))

    def _status(self, path: str) -> int:
        return client.send(self.port, {"method": "GET", "path": path}, 20).status


@contextlib.contextmanager
def launched(service: dict[str, Any], variables: dict[str, str]) -> Iterator[Running]:
    """Runs the task's own copy of the launcher, and ends all that it started."""
    servers.name_hosts(service["hosts"] if places.SANDBOXED else [])
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as output, _ports():
        folder = Path(name)
        shutil.copytree(places.TESTS / "taskmine_launch", folder / "taskmine_launch")
        (folder / "service.json").write_text(json.dumps(service))
        environment = {**os.environ, "PYTHONHASHSEED": "0", "HOME": tempfile.gettempdir(), **variables}
        environment["TASKMINE_WORKSPACE"] = str(places.WORKSPACE)
        environment["TASKMINE_SIGNALS"] = name
        command = [sys.executable, "-E", "-s", "-S", "-B", "-m", "taskmine_launch"]

        def log() -> str:
            size = os.fstat(output.fileno()).st_size
            return os.pread(output.fileno(), LOG_BYTES, max(0, size - LOG_BYTES)).decode(errors="replace")

        def beginning() -> bytes:
            return os.pread(output.fileno(), LOG_BYTES, 0)

        with confine.started(command, folder, environment, output, []) as child:
            running = Running(service["port"], lambda: child.poll() is None, log)
            # The launcher prints this before it runs submitted code, so a submission cannot blame the servers.
            running.wait(2 * servers.START_SECONDS, lambda: READY.encode() in beginning())
            if READY.encode() not in beginning():
                raise NotStarted("servers", "the launcher or a database server does not start", log())
            if not service.get("only_servers"):
                reason = running.wait(service["build_seconds"], (folder / STARTING).exists)
                if reason:
                    stage = "build" if child.poll() in (None, BUILD_FAILED) else "start"
                    raise NotStarted(stage, f"its {'build' if stage == 'build' else 'set-up'} failed", log())
            yield running


@contextlib.contextmanager
def started(service: dict[str, Any], variables: dict[str, str]) -> Iterator[Running]:
    for tries_left in reversed(range(START_TRIES)):
        with launched(service, variables) as running:
            reason = running.wait(service["start_seconds"])
            if not reason:
                # One that never calls itself ready may still serve.
                running.wait(READY_SECONDS, running.is_ready)
                yield running
                return
            if running.is_alive() or not tries_left:
                raise NotStarted("start", reason, running.log())


@contextlib.contextmanager
def _ports() -> Iterator[None]:
    """A sandbox has ports of its own. Without one, services take turns."""
    if places.SANDBOXED:
        yield
        return
    with (places.ROOT.parent.parent / "ports.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
