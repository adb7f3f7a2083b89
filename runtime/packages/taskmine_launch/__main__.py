"""Starts the servers, runs the service's set-up and build, and then the service. Ends them all when it is ended."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from . import servers

BUILD_FAILED = 70
SERVER_FAILED = 71
WATCH_SECONDS = 0.2
READY = "start-service: the servers are ready"
"""Printed once all has worked that comes before the service's own code."""
STARTING = "starting"
"""The file by which the grader learns that the time for the build is over."""


def main() -> int:
    service = json.loads((Path(__file__).parent.parent / "service.json").read_bytes())
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    os.chdir(os.environ.get("TASKMINE_WORKSPACE", "/testbed"))
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="servers-"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            servers.name_hosts(service["hosts"])
            databases = []
            for server in service["servers"]:
                databases.append(servers.start(server, folder))
                stack.callback(_end, databases[-1])
        except (OSError, subprocess.SubprocessError) as error:
            _say(f"a server does not start: {error}")
            return SERVER_FAILED
        if service.get("only_servers"):
            print(READY, flush=True)
            signal.pause()
        _warm_up()
        print(READY, flush=True)
        return _run(service, databases, stack)


def _run(service: dict[str, Any], databases: list[subprocess.Popen[bytes]], stack: contextlib.ExitStack) -> int:
    _say("building")
    for command in service["build"] + service["setup"]:
        _say(f"$ {command}")
        if subprocess.run(["sh", "-c", command], stdin=subprocess.DEVNULL, check=False).returncode != 0:
            _say(f"failed: {command}")
            if command not in service.get("optional", []):
                return BUILD_FAILED if command in service["build"] else 1
    _say(f"starting: {service['start']}")
    if "TASKMINE_SIGNALS" in os.environ:
        Path(os.environ["TASKMINE_SIGNALS"], STARTING).touch()
    child = subprocess.Popen(["sh", "-c", service["start"]], stdin=subprocess.DEVNULL, start_new_session=True)
    stack.callback(_end, child)
    # A service that outlived its database would give wrong answers that look like its own.
    while all(database.poll() is None for database in databases):
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = child.wait(WATCH_SECONDS if databases else None)
            _say(f"the service ended with status {status}")
            return 1 if status else 0
    _say("a database server has ended")
    return SERVER_FAILED


def _warm_up() -> None:
    """Copies what was compiled ahead to where builds may write. With one time for all, nothing looks outdated."""
    warm = Path(os.environ.get("TASKMINE_DEPENDENCIES", "/"), "warm")
    build = os.environ.get("TASKMINE_BUILD")
    if build and warm.is_dir() and not os.path.exists(build):
        now = time.time()
        shutil.copytree(warm, build, copy_function=lambda old, new: os.utime(shutil.copy(old, new), (now, now)))


def _end(child: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(child.pid, number)
            child.wait(2)


def _say(text: str) -> None:
    print(f"start-service: {text}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
