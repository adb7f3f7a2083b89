"""Runs the rounds of /tests/job.json on one build, and writes /logs/rounds.json. It is not part of any task."""

from __future__ import annotations

import json
import time
from typing import Any

import taskmine_progress
from taskmine_checks import audit
from taskmine_grader import answers, cores, places

from . import lab
from .asking import ask
from .context import IMPATIENT, SHIFTED, RunContext, Runner
from .runners import prepare

PATIENCE = 4
SPARE_SECONDS = 5


def main(job: dict[str, Any]) -> list[dict[str, Any]]:
    context = RunContext(job["seconds"])
    runner = prepare(context, job["suite"])
    checks = job["checks"]
    runner.add_questions(lab.questions(audit.programs(checks)))
    runner.build()
    built = context.output
    first = 0.0
    killer = ""
    rounds: list[dict[str, Any]] = []
    for one_round in job["rounds"]:
        started = time.monotonic()
        context.allow(PATIENCE * first + SPARE_SECONDS if one_round["on"] else one_round["seconds"] or job["seconds"])
        context.variables = {"TASKMINE_ON": one_round["on"], **(SHIFTED if one_round["is_shifted"] else {})}
        context.variables.update(IMPATIENT if one_round["on"] else {})
        results, unshown = _run_checks(context, runner, checks, is_changed=bool(one_round["on"]))
        runner.marks = {}
        context.watched = {test for test in one_round["watched"] if rounds[0]["results"].get(test) == ""}
        files = one_round["files"] or job["suite"]["files"]
        batches = _likeliest_first(files, killer) if one_round["watched"] and runner.keeps_files_apart else [files]
        if one_round["watched"] and any(results[check["id"]] for check in checks if not check["is_hidden"]):
            batches = []
        taskmine_progress.tell(_activity(one_round), 0, len(files), "test files")
        ran = (pair for batch in batches for pair in runner.run(batch, one_round["is_traced"]))
        with cores.only_one(one_round["is_shifted"]):
            for done, (file, own) in enumerate(ran, start=1):
                taskmine_progress.tell(_activity(one_round), done, len(files), "test files")
                results.update(own)
                if any(own.get(test) != "" for test in context.watched if test.startswith(f"{file}::")):
                    killer = file
                    break
        seconds = time.monotonic() - started
        first = first or seconds
        rounds.append(
            {
                "results": results,
                "unshown": unshown,
                "replayed": audit.replayed([] if rounds else checks),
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


def _run_checks(
    context: RunContext, runner: Runner, checks: list[dict[str, Any]], is_changed: bool
) -> tuple[dict[str, str], list[str]]:
    """Why each check failed, or nothing. On unchanged code it also gives the hidden ones with a path of their own."""
    programs = sorted(audit.programs(checks), key=lambda program: program.id)
    unshown = []
    if is_changed:
        given = ask(context, runner, lab.questions(programs)).answers
    else:
        ran, _ = lab.observe(context, runner, programs, {})
        given = {result.program.id: result.answers for result in ran}
        unshown = audit.off_the_shown_paths(checks, audit.with_recorded_answers(checks, ran))
    failures = answers.failures({"checks": checks}, given, "its process ended or hung")
    return {check["id"]: failures.get(check["id"], "") for check in checks}, unshown


def _activity(one_round: dict[str, Any]) -> str:
    if one_round["is_traced"]:
        return "tracing its tests"
    return "repeating its tests" if one_round["is_shifted"] else "running its tests"


def _likeliest_first(files: list[str], killer: str) -> list[list[str]]:
    """Neighbouring mutants mostly fall to the same file, and then the others need not be loaded."""
    likeliest = [file for file in files if file in (killer, files[0])]
    rest = [file for file in files if file not in likeliest]
    return [likeliest, rest] if rest else [likeliest]


if __name__ == "__main__":
    (places.LOGS / "rounds.json").write_text(json.dumps(main(json.loads((places.TESTS / "job.json").read_bytes()))))
