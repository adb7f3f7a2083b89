"""The yardstick: a source's tests on its original code, timed inside a task's own environment."""

from __future__ import annotations

import json
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from .meter import Bench

REPEATS = 3
# Runs in the sandbox, so that starting the sandbox is not counted.
TIMER = """
import json, os, shutil, subprocess, sys, time
command, request, is_fresh = json.load(open(".bench/order.json"))
for folder, folders, _ in os.walk("."):
    if is_fresh and "__pycache__" in folders and ".bench" not in folder:
        shutil.rmtree(os.path.join(folder, "__pycache__"))
json.dump(request, open("request.json", "w"))
environment = {**os.environ, "PYTHONPATH": "/testbed/.bench", "PYTHONDONTWRITEBYTECODE": ""}
started, before = time.monotonic(), os.times()
ran = subprocess.run([sys.executable, *command], env=environment, capture_output=True)
assert ran.returncode in (0, 1) and b" passed" in ran.stdout, ran.stdout[-2000:] + ran.stderr[-2000:]
print(json.dumps([time.monotonic() - started, sum(os.times()[2:4]) - sum(before[2:4])]))
"""


class Time(NamedTuple):
    seconds: float
    cpu: float


class Suite:
    def __init__(self, bench: Bench, task: Path) -> None:
        self._bench, self._task, self.workspace = bench, task, bench.fresh("workspace")
        self.plan = json.loads((task / "tests" / "plan.json").read_bytes())
        self.pytest = ["-m", "pytest", "-q", *self.plan["runner"]["pytest_args"]]
        self.tools = self.workspace / ".bench"
        bench.output("checkout", task, self.workspace)
        for command in (["git", "apply", "solution/solution.patch"], ["tar", "-xf", "tests/files.tar.gz"]):
            subprocess.run([*command[:2], task / command[2]], cwd=self.workspace, check=True, capture_output=True)
        self.tools.mkdir()

    def once(self, command: list[str], is_fresh: bool = True, request: object = None) -> Time:
        """A fresh run finds no bytecode of the project, like every run of mining and grading."""
        (self.tools / "order.json").write_text(json.dumps([command, request, is_fresh]))
        words = ["exec", self._task, "--workspace", self.workspace, "--", "python", "-c", TIMER]
        return Time(*json.loads(self._bench.output(*words)))

    def time(self, command: list[str], is_fresh: bool = True, request: object = None) -> Time:
        times = [self.once(command, is_fresh, request) for _ in range(REPEATS)]
        return Time(*map(statistics.median, zip(*times)))
