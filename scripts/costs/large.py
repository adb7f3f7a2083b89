"""`list`, `score`, `export` and `report` on a large set, which is made of copies of one real task."""

from __future__ import annotations

import json
import os
import shutil

from .grading import smallest_task
from .meter import Bench, megabytes, table

TASKS = 100_000
TASKS_PER_SOURCE = 10
# A file can have only so many hard links.
COPIES_PER_FILE = 50_000
SCORED = 20


def measure(bench: Bench) -> None:
    task, large = smallest_task(bench), bench.folder / "large"
    evidence = json.loads((task / "evidence.json").read_bytes())
    for number in range(len(list(large.glob("tasks/*"))), TASKS):
        name, spec = f"copy-feature-{number:08}", f"pypi:copy{number // TASKS_PER_SOURCE}==1"
        folder = large / "tasks" / name
        original = large / f"original-{number // COPIES_PER_FILE}"
        if not original.exists():
            shutil.copytree(task, original, ignore=shutil.ignore_patterns("evidence.json"))
        shutil.copytree(original, folder, copy_function=os.link)
        own = {"id": name, "content_hash": f"sha256:{number:064}", "source": {**evidence["source"], "spec": spec}}
        (folder / "evidence.json").write_text(json.dumps({**evidence, **own}))
    patch = (task / "solution/solution.patch").read_text()
    predictions = large / "predictions.jsonl"
    with predictions.open("w") as file:
        for number in range(SCORED):
            line = {"instance_id": f"copy-feature-{number:08}", "model_name_or_path": "model", "model_patch": patch}
            print(json.dumps(line), file=file)

    def row(*words: str) -> list[object]:
        out = bench.fresh("written")
        target = {
            "list": [],
            "score": ["--predictions", predictions],
            "export": ["--to", out],
            "report": ["--to", out / "report.html"],
        }[words[0]]
        cost = bench.cost(*words, large, *target)
        written = megabytes(out)
        bench.fresh("written")
        return [f"`{' '.join(words)}`", round(cost.seconds), round(cost.own_megabytes), round(written)]

    commands = ["list", "list --json", "score", "export --format swebench", "export --format parquet", "report"]
    table([f"On {TASKS} tasks", "Seconds", "Peak MB", "MB written"], (row(*it.split()) for it in commands))
