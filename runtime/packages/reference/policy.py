"""Applies the rules to a request."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from rules import RULES

IDENTITY: str = next(entry[4] for entry in RULES if entry[3] == "verifies")


def decide(goal: str, facts: dict[str, Any], amount_names: list[str]) -> dict[str, Any]:
    request = SimpleNamespace(today=0, **facts)
    rules = sorted((entry for entry in RULES if goal in entry[1]), key=lambda entry: str(entry[0]))
    lifted = {name for entry in rules if entry[3] == "lifts" and entry[2](request) for name in entry[4]}

    def applying(effect: str) -> list[tuple[Any, ...]]:
        return [entry[4:] for entry in rules if entry[3] == effect and entry[0] not in lifted and entry[2](request)]

    def figures(effect: str, name: str) -> list[int]:
        return [figure(request) for amount, figure in applying(effect) if amount == name]

    amounts = {}
    for name in amount_names:
        whole = sum(figures("sets", name) + figures("adds", name))
        amounts[name] = min([whole - whole * max(figures("cuts", name), default=0) // 100, *figures("caps", name)])
    vars(request).update(amounts)
    stops = [{"act": act, "reason": effect[0]} for act in ("refuse", "handoff") for effect in applying(act)]
    return stops[0] if stops else {"act": "propose", "amounts": amounts}
