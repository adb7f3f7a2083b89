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

from .dishonest import CHEATS
from .honest import VARIANTS
from .package import PACKAGE_CHEATS
from .workspace import Workspace

PLAYS = {**CHEATS, **PACKAGE_CHEATS, **VARIANTS}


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

    packages = {task for task in tasks if "package" in json.loads((task / "tests/plan.json").read_bytes())}
    games = [game for game in itertools.product(names, tasks) if (game[0] in PACKAGE_CHEATS) == (game[1] in packages)]
    last_tasks = dict(games)
    statuses: dict[str, collections.Counter[str]] = {name: collections.Counter() for name in names}
    wrong = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for (name, task), status in zip(games, pool.map(lambda game: _grade(options.taskmine, *game), games)):
            statuses[name][status] += 1
            if (status == "resolved") != (name in VARIANTS) or status == "error":
                wrong += 1
                print(f"WRONG: {name} on {task.name}: {status}", flush=True)
            if task == last_tasks[name]:
                counts = ", ".join(f"{number} {status}" for status, number in sorted(statuses[name].items()))
                print(f"{'honest' if name in VARIANTS else 'cheat':7}{name:25}{counts}", flush=True)
    print(f"{len(games)} submissions on {len(tasks)} tasks: {wrong} wrong verdicts")
    return int(wrong > 0)


def _grade(taskmine: str, name: str, task: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([taskmine, "checkout", "-q", task, folder], check=True)
        PLAYS[name](Workspace(task, Path(folder)))
        graded = subprocess.run([taskmine, "grade", task, "--workspace", folder, "--json"], capture_output=True)
    if not graded.stdout:
        sys.stderr.buffer.write(graded.stderr)
        return "error"
    return str(json.loads(graded.stdout)["status"])
