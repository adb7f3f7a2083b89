"""Runs the rounds of /tests/job.json on one build, and writes /logs/rounds.json. It is not part of any task."""

from __future__ import annotations

import json
import time
from typing import Any

import taskmine_progress
from taskmine_grader import cores, places

from .runners import prepare
from .context import SHIFTED, RunContext

PATIENCE = 4
SPARE_SECONDS = 5


def main(job: dict[str, Any]) -> list[dict[str, Any]]:
    context = RunContext(job["seconds"])
    runner = prepare(context, job["suite"])
    runner.build()
    built, first, killer, rounds = context.output, 0.0, "", []
    for it in job["rounds"]:
        started, results, runner.marks = time.monotonic(), {}, {}
        context.allow(PATIENCE * first + SPARE_SECONDS if it["on"] else it["seconds"] or job["seconds"])
        context.variables = {"TASKMINE_ON": it["on"], **(SHIFTED if it["is_shifted"] else {})}
        files = it["files"] or job["suite"]["files"]
        batches = _likeliest_first(files, killer) if it["watched"] and runner.keeps_files_apart else [files]
        taskmine_progress.tell(_activity(it), 0, len(files), "test files")
        ran = (pair for batch in batches for pair in runner.run(batch, it["is_traced"]))
        with cores.only_one(it["is_shifted"]):
            for done, (file, own) in enumerate(ran, start=1):
                taskmine_progress.tell(_activity(it), done, len(files), "test files")
                results.update(own)
                if any(own.get(test) != "" for test in it["watched"] if test.startswith(f"{file}::")):
                    killer = file
                    break
        seconds = time.monotonic() - started
        first = first or seconds
        rounds.append(
            {
                "results": results,
                "marks": {key: sorted(numbers) for key, numbers in runner.marks.items()},
                "errors": runner.errors,
                "seconds": seconds,
                "timed_out": context.timed_out,
                "was_killed": context.was_killed,
                "output": built + context.output + ("\nthe tests did not end in time" if context.timed_out else ""),
            }
        )
    context.close()
    return rounds


def _activity(one_round: dict[str, Any]) -> str:
    if one_round["is_traced"]:
        return "tracing its tests"
    return "repeating its tests" if one_round["is_shifted"] else "running its tests"


def _likeliest_first(files: list[str], killer: str) -> list[list[str]]:
    """Neighbouring mutants mostly fall to the same file, and then the others need not be loaded."""
    likeliest = [it for it in files if it in (killer, files[0])]
    rest = [it for it in files if it not in likeliest]
    return [likeliest, rest] if rest else [likeliest]


if __name__ == "__main__":
    (places.LOGS / "rounds.json").write_text(json.dumps(main(json.loads((places.TESTS / "job.json").read_bytes()))))
