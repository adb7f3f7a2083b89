"""What a trial reports of a task's checks, for the gates `fair` and `honest`."""

from __future__ import annotations

from typing import Any, Sequence

from taskmine_grader.answers import agree

from .lab import Program, Result
from .replay import GUESSABLE, REPLAYED, Replay


def programs(checks: Sequence[dict[str, Any]]) -> list[Program]:
    return [Program(check["frame"], check["program"]) for check in checks]


def with_recorded_answers(checks: Sequence[dict[str, Any]], results: Sequence[Result]) -> dict[str, Result]:
    """The result of each check that ran and gave its answers, by its id."""
    by_program = {result.program: result for result in results}
    pairs = zip(checks, map(by_program.get, programs(checks)))
    right = [(check, result) for check, result in pairs if result and agree(check["answers"], result.answers)]
    return {check["id"]: result._replace(answers=check["answers"]) for check, result in right}


def off_the_shown_paths(checks: Sequence[dict[str, Any]], results: dict[str, Result]) -> list[str]:
    """The hidden checks that take a path through the solution which no example takes."""
    ran = [check for check in checks if check["id"] in results]
    shown = {results[check["id"]].signature for check in ran if not check["is_hidden"]}
    hidden = [check["id"] for check in checks if check["is_hidden"]]
    return [name for name in hidden if name not in results or results[name].signature not in shown]


def replayed(checks: Sequence[dict[str, Any]]) -> dict[str, list[str]]:
    """The hidden checks whose answers the nearest example gives, and those that a cheat could guess."""
    replay = Replay((check["program"], check["answers"]) for check in checks if not check["is_hidden"])
    worths = {check["id"]: replay.worth(check["program"], check["answers"]) for check in checks if check["is_hidden"]}
    return {
        "passed": [name for name, worth in worths.items() if worth == REPLAYED],
        "guessable": [name for name, worth in worths.items() if worth == GUESSABLE],
    }
