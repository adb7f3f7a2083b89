"""Plays the composed scenarios several times, on two new starts of the service, and fills in what they expect."""

from __future__ import annotations

import itertools
import re
from typing import Any, NamedTuple

from taskmine_progress import counted
from taskmine_service import play, template
from taskmine_service.client import Answer

from . import generalise
from .probed import files
from .story import World

ROUNDS_PER_START = 2
# Code that draws lots can agree with itself four times by chance.
ROUNDS_IF_RANDOM = 8
RANDOM = re.compile(r"(?i)^(rand(om|int|range)?|choice|shuffle|Intn|Float64|sample|uniform)$")
SECRET = re.compile(r"(?i)token|jwt|access|key$|session|cookie")


class Run(NamedTuple):
    answer: Answer
    values: dict[str, Any]
    marks: list[int]


def record(world: World, scenarios: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], list[str], int]:
    """The stable scenarios, the files that the service always leaves behind, and the number of unstable scenarios."""
    plays: dict[str, list[list[Run]]] = {scenario["name"]: [] for scenario in scenarios}
    leftovers = []
    drawn: set[str] = set()
    for is_shifted in (False, True):
        world.probed.reset()
        before = set(files())
        world.probed.restart(is_shifted)
        ordered = scenarios[::-1] if is_shifted else scenarios
        turns = [(turn, scenario) for turn in range(ROUNDS_IF_RANDOM) for scenario in ordered]
        # Few scenarios need the later rounds, so counting those would spoil the estimate.
        certain = ROUNDS_PER_START * len(ordered)
        activity = "repeating its scenarios" if is_shifted else "playing its scenarios"
        for turn, scenario in itertools.chain(counted(turns[:certain], activity, "plays"), turns[certain:]):
            done = plays[scenario["name"]]
            if turn < ROUNDS_PER_START or _draws_lots(world, done[0]):
                done.append(_play(world, scenario, f"{is_shifted} {turn}", turn if is_shifted else None, drawn))
        leftovers.append(set(files()) - before)
    kept = [
        scenario
        for scenario in (_generalised(world, scenario, plays[scenario["name"]]) for scenario in scenarios)
        if scenario
    ]
    return kept, sorted(set.intersection(*leftovers)), len(scenarios) - len(kept)


def _draws_lots(world: World, runs: list[Run]) -> bool:
    is_cheap = not world.login
    return is_cheap and any(
        map(RANDOM.match, world.hints.own([mark for run in runs for mark in run.marks], "mentions"))
    )


def _play(world: World, scenario: dict[str, Any], seed: str, extreme: int | None, drawn: set[str]) -> list[Run]:
    """`drawn` gathers the words in the inputs of all plays."""
    values = play.first_values(scenario, seed, world.probed.port)
    runs = []
    inputs = set(values)
    drawn.update(generalise.WORD.findall(str(list(values.values())).lower()))
    # An expectation may hold for most numbers and not for all, so the least and the greatest are tried.
    for name in (name for name, kind in scenario["inputs"].items() if kind == "number"):
        values[name] = template.NUMBERS[extreme] if extreme in (0, 1) else values[name]
    for step in scenario["steps"]:
        answer, marks = world.probed.send(template.fill(step["request"], values))
        # Two tokens of one second are equal, so none is ever expected.
        known = {name: value for name, value in values.items() if name in inputs or not SECRET.search(name)}
        runs.append(Run(answer, {**known, "$inputs": inputs, "$earlier": drawn}, marks))
        if play.save(step, answer, values):
            break
    return runs


def _generalised(world: World, scenario: dict[str, Any], plays: list[list[Run]]) -> dict[str, Any] | None:
    """The scenario with what each step expects, or `None` if its plays disagree."""
    steps = []
    sent: set[str] = set()
    # For each endpoint, the inputs that its plain answer showed.
    shown: dict[str, set[str]] = {}
    for number, step in enumerate(scenario["steps"]):
        runs = [played[number] for played in plays if number < len(played)]
        is_read = step["request"]["method"] == "GET"
        statuses = {run.answer.status for run in runs}
        if len(runs) < len(plays) or len(statuses) > 1 or not 200 <= runs[0].answer.status < 500:
            # A read that only checks can be left out. Later steps rely on any other.
            if step["about"] and is_read:
                continue
            return None
        if runs[0].answer.status >= 400 and not step["about"]:
            return None

        sent |= set(template.REFERENCE.findall(str(step["request"])))
        unsent = set(scenario["inputs"]) - sent - {"host", "$inputs", "$earlier"}
        pairs = [(run.answer, _without(run.values, unsent)) for run in runs]
        marks = list(dict.fromkeys(mark for run in runs for mark in run.marks))
        named = {string.lower() for string in world.hints.own(set(marks) - world.common, "strings")}
        expected = generalise.expectation(pairs, step, named)

        held = [generalise.inputs_in(answer.text, values) & set(scenario["inputs"]) for answer, values in pairs]
        gone = shown.get(step["endpoint"], set()) - set.union(*held)
        if gone and _can_show_absence(step, expected):
            expected["lacks"] = [f"${{{name}}}" for name in sorted(gone)]
        if not step["about"] and is_read and not step["request"].get("query"):
            shown[step["endpoint"]] = set.intersection(*held)
        steps.append({**step, "expect": expected, "marks": marks})
    if not generalise.follows([step["expect"] for step in steps]):
        # A constant may be the machine's, such as a version. As a guard, the kind of answer is enough.
        steps = [{**step, "expect": generalise.outline(step["expect"])} for step in steps]
    follows = [{**step, "follows": generalise.follows(step["expect"])} for step in steps]
    return {"is_main": False, **scenario, "steps": follows}


def _without(values: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _can_show_absence(step: dict[str, Any], expected: dict[str, Any]) -> bool:
    """Whether an input that this answer lacks was deleted or filtered out, and is not just on another page."""
    is_page = any(str(value).isdigit() for value in step["request"].get("query", {}).values())
    is_exact = "json" in expected and "'array'" not in str(expected["json"])
    follows_change_or_filter = step["about"] == "afterwards" or "query" in step["request"]
    return expected["status"] < 300 and not is_exact and not is_page and follows_change_or_filter
