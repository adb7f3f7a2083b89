"""Runs one probe, confined as the grader confines tests, and writes what it saw to /logs/probe.json."""

from __future__ import annotations

import json
from typing import Any

import taskmine_progress
from taskmine_grader import answers, places, suite

from .counter import count_file


def main() -> None:
    request = json.loads((places.TESTS / "request.json").read_bytes())
    request["count_file"] = str(count_file())
    with taskmine_progress.relayed(count_file(), request.get("activity"), "tests"):
        run = suite.run(request, request["seconds"], f"taskmine_probe.{request['probe']}")
    if "checks" in run.extras:
        run.extras["checks"] = _repeatable(request, run.extras["checks"])
    # An id that is not valid Unicode cannot be stored, so its test is never graded.
    tests = [test for test in dict.fromkeys(run.started) if test.encode(errors="replace").decode() == test]
    report = {
        "finished": run.finished,
        "timed_out": run.timed_out,
        "was_killed": run.was_killed,
        "results": [(test, *run.result(test)) for test in tests],
        "collection_errors": run.collection_errors,
        **run.extras,
    }
    (places.LOGS / "probe.json").write_bytes(json.dumps(report, ensure_ascii=False).encode(errors="replace"))


def _repeatable(request: dict[str, Any], made: dict[str, Any]) -> dict[str, Any]:
    """Keeps the checks that hold in the grader's own observer, also under another hash seed and clock."""
    wrong: set[str] = set()
    for is_shifted in (False, True):
        shifted = {**request, "shifted": is_shifted}
        observed = suite.observe(shifted, made["setting"], answers.questions(made), request["seconds"])
        wrong.update(answers.failures(made, observed.extras, ""))
    return {**made, "checks": [check for check in made["checks"] if wrong.isdisjoint([check["id"], check["sibling"]])]}


if __name__ == "__main__":
    main()
