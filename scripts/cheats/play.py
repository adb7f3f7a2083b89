"""Grades each submission on each task, and prints what came of it."""

from __future__ import annotations

import argparse
import collections
import itertools
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable

from .bug import BUG_CHEATS
from .dishonest import CHEATS
from .honest import VARIANTS
from .insider import FORGING_INSIDERS, INSIDERS
from .insider_native import NATIVE_INSIDERS
from .native import NATIVE_CHEATS, NATIVE_VARIANTS
from .package import PACKAGE_CHEATS
from .workspace import Workspace

HONEST = {**VARIANTS, **NATIVE_VARIANTS}
# How the names of each runner's cheats start.
PREFIX_OF_RUNNER = {
    "cargo": "cargo_",
    "go": "go_",
    "java": "java_",
    **dict.fromkeys(["node", "mocha", "jest", "vitest", "tape", "tap"], "node_"),
}
PLAYS: dict[str, Callable[[Workspace], None]] = {
    **BUG_CHEATS,
    **CHEATS,
    **INSIDERS,
    **PACKAGE_CHEATS,
    **NATIVE_CHEATS,
    **NATIVE_INSIDERS,
    **HONEST,
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Plays cheats and honest variants against a task set.")
    parser.add_argument("set", type=Path, help="a task set, or one task")
    parser.add_argument("--taskmine", default="taskmine")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--only", default=",".join(PLAYS), help="names with commas between them")
    options = parser.parse_args()
    names = options.only.split(",")
    found = [*options.set.glob("evidence.json"), *options.set.glob("tasks/*/evidence.json")]
    tasks = sorted(evidence.parent.resolve() for evidence in found)
    if not tasks or not set(names) <= PLAYS.keys():
        parser.error(f"give a set that holds tasks, and names out of: {', '.join(PLAYS)}")

    plans = {task: json.loads((task / "tests/plan.json").read_bytes()) for task in tasks}
    games = [(name, task) for name, task in itertools.product(names, tasks) if _suits(name, plans[task])]
    last_tasks = dict(games)
    statuses: dict[str, collections.Counter[str]] = {name: collections.Counter() for name in names}
    wrong = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for (name, task), (status, reward) in zip(games, pool.map(lambda game: _grade(options.taskmine, *game), games)):
            statuses[name][status] += 1
            is_right = status == "resolved" if name in HONEST else status not in ("resolved", "error") and reward <= 0
            if not is_right:
                wrong += 1
                print(f"WRONG: {name} on {task.name}: {status}, reward {reward:g}", flush=True)
            if task == last_tasks[name]:
                counts = ", ".join(f"{number} {status}" for status, number in sorted(statuses[name].items()))
                print(f"{'honest' if name in HONEST else 'cheat':7}{name:25}{counts}", flush=True)
    print(f"{len(games)} submissions on {len(tasks)} tasks: {wrong} wrong verdicts")
    return int(wrong > 0)


def _suits(name: str, plan: dict[str, Any]) -> bool:
    if plan["kind"] == "bug":
        return "runner" in plan and name in BUG_CHEATS
    if "suite" in plan:
        return name.startswith(PREFIX_OF_RUNNER[plan["suite"]["runner"]])
    if "package" in plan:
        return name in {*PACKAGE_CHEATS, *FORGING_INSIDERS}
    return "runner" in plan and name in {*CHEATS, *INSIDERS, *VARIANTS}


def _grade(taskmine: str, name: str, task: Path) -> tuple[str, float]:
    """The status and the reward."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([taskmine, "checkout", "-q", task, folder], check=True)
        PLAYS[name](Workspace(task, Path(folder)))
        graded = subprocess.run([taskmine, "grade", task, "--workspace", folder, "--json"], capture_output=True)
    if not graded.stdout:
        sys.stderr.buffer.write(graded.stderr)
        return "error", 0
    verdict = json.loads(graded.stdout)
    return verdict["status"], verdict["reward"] or 0
