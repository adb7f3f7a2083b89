"""The reading half of `scripts/bench-harnesses`: each command fails unless a tool gave what was expected."""

from __future__ import annotations

import io
import json
import sys
import tarfile
from pathlib import Path
from typing import Any

# An empty patch would not be run at all.
WRONG_PATCH = (
    "diff --git a/wrong.txt b/wrong.txt\nnew file mode 100644\n--- /dev/null\n+++ b/wrong.txt\n@@ -0,0 +1 @@\n+no\n"
)


def wrong(rows: str) -> None:
    """Prints a wrong prediction for each row."""
    for line in Path(rows).read_text().splitlines():
        names = {"instance_id": json.loads(line)["instance_id"], "model_name_or_path": "wrong", "n_attempt": 1}
        print(json.dumps({**names, "model_patch": WRONG_PATCH}))


def scores(tool: str, folder: str, expected: str, total: str) -> None:
    """A trial that broke has no score, so that it cannot pass for a rejected patch."""
    if tool == "harbor":
        trials = read(folder, "*/result.json")
        found = [None if it["exception_info"] else it["verifier_result"]["rewards"]["reward"] for it in trials]
    elif tool == "terminal-bench":
        found = [it["is_resolved"] for run in read(folder, "results.json") for it in run["results"]]
    else:
        pattern = "eval_outputs/*/*/report.json" if tool == "featurebench" else "*/*/report.json"
        reports = [report for file in read(folder, pattern) for report in file.values()]
        found = [
            it["resolved"] if any(it.get("tests_status", {}).get("FAIL_TO_PASS", {}).values()) else None
            for it in reports
        ]
    conclude(f"{tool}: score {expected}", [score == int(expected) for score in found], total)


def parquet(folder: str, tasks: str, total: str) -> None:
    import datasets

    def is_intact(row: dict[str, Any]) -> bool:
        task = Path(tasks, row["instance_id"])
        evidence, patch = json.loads((task / "evidence.json").read_bytes()), "solution/solution.patch"
        with tarfile.open(fileobj=io.BytesIO(row["task_archive"])) as archive:
            stored = archive.extractfile(patch)
            return (
                stored is not None
                and stored.read() == row["patch"].encode() == (task / patch).read_bytes()
                and all(row[name.upper()] == evidence[name] for name in ("fail_to_pass", "pass_to_pass"))
            )

    conclude("datasets: rows intact", [is_intact(row) for row in datasets.load_dataset(folder, split="train")], total)


def trainer(name: str, total: str) -> None:
    from verifiers.v1.tasksets.harbor.taskset import HarborConfig, HarborTaskset

    tasks = [task.data for task in HarborTaskset(HarborConfig(id="harbor", dataset=name)).load()]
    conclude(
        "verifiers: image, hook and verifier", [bool(it.image and it.collect and it.verifier) for it in tasks], total
    )


def read(folder: str, pattern: str) -> list[Any]:
    return [json.loads(path.read_bytes()) for path in sorted(Path(folder).glob(pattern))]


def conclude(what: str, results: list[bool], total: str) -> None:
    holds = sum(results) == len(results) == int(total) > 0
    print(f"{'ok  ' if holds else 'FAIL'} {what} on {sum(results)} of {total} tasks")
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    commands: dict[str, Any] = {command.__name__: command for command in (wrong, scores, parquet, trainer)}
    commands[sys.argv[1]](*sys.argv[2:])
