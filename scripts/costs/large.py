"""`list`, `export` and `report` on a large set, which is made of copies of one real task."""

from __future__ import annotations

import json
import os
import shutil

from .grading import smallest_task
from .meter import Bench, megabytes, table

TASKS = 100_000
TASKS_PER_SOURCE = 10


def measure(bench: Bench) -> None:
    task, large = smallest_task(bench), bench.folder / "large"
    evidence = json.loads((task / "evidence.json").read_bytes())
    for number in range(len(list(large.glob("tasks/*"))), TASKS):
        name, spec = f"copy-feature-{number:08}", f"pypi:copy{number // TASKS_PER_SOURCE}==1"
        folder = large / "tasks" / name
        shutil.copytree(task, folder, copy_function=os.link, ignore=shutil.ignore_patterns("evidence.json"))
        own = {"id": name, "content_hash": f"sha256:{number:064}", "source": {**evidence["source"], "spec": spec}}
        (folder / "evidence.json").write_text(json.dumps({**evidence, **own}))

    def row(*words: str) -> list[object]:
        out = bench.fresh("written")
        target = {"list": [], "export": ["--to", out], "report": ["--to", out / "report.html"]}[words[0]]
        cost = bench.cost(*words, large, *target)
        written = megabytes(out)
        bench.fresh("written")
        return [f"`{' '.join(words)}`", round(cost.seconds), round(cost.own_megabytes), round(written)]

    commands = ["list", "list --json", "export --format swebench", "export --format parquet", "report"]
    table([f"On {TASKS} tasks", "Seconds", "Peak MB", "MB written"], (row(*it.split()) for it in commands))
