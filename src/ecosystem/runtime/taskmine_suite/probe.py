"""Runs the rounds of /tests/job.json on one build, and writes /logs/rounds.json. It is not part of any task."""

from __future__ import annotations

import json
import time
from typing import Any

from taskmine_grader import places

from .runners import prepare
from .shop import SHIFTED, Shop

PATIENCE = 4
SPARE_SECONDS = 5


def main(job: dict[str, Any]) -> list[dict[str, Any]]:
    shop = Shop(job["seconds"])
    runner = prepare(shop, job["suite"])
    runner.build()
    built, first, rounds = shop.output, 0.0, []
    for it in job["rounds"]:
        started, results, runner.marks = time.monotonic(), {}, {}
        shop.allow(PATIENCE * first + SPARE_SECONDS if it["on"] else job["seconds"])
        shop.variables = {"TASKMINE_ON": it["on"], **(SHIFTED if it["is_shifted"] else {})}
        for file, own in runner.run(it["files"] or job["suite"]["files"], it["is_traced"]):
            results.update(own)
            if any(own.get(test) != "" for test in it["watched"] if test.startswith(f"{file}::")):
                break
        first = first or time.monotonic() - started
        marks = {key: sorted(numbers) for key, numbers in runner.marks.items()}
        output = built + shop.output + ("\nthe tests did not end in time" if shop.timed_out else "")
        rounds.append(
            {"results": results, "marks": marks, "errors": runner.errors, "timed_out": shop.timed_out, "output": output}
        )
    shop.close()
    return rounds


if __name__ == "__main__":
    (places.LOGS / "rounds.json").write_text(json.dumps(main(json.loads((places.TESTS / "job.json").read_bytes()))))
