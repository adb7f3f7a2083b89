"""Applies the rules to a request."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from rules import RULES

IDENTITY: str = next(it[4] for it in RULES if it[3] == "verifies")


def decide(goal: str, facts: dict[str, Any], amount_names: list[str]) -> dict[str, Any]:
    request = SimpleNamespace(today=0, **facts)
    rules = sorted((it for it in RULES if goal in it[1]), key=lambda it: str(it[0]))
    lifted = {name for it in rules if it[3] == "lifts" and it[2](request) for name in it[4]}

    def applying(effect: str) -> list[tuple[Any, ...]]:
        return [it[4:] for it in rules if it[3] == effect and it[0] not in lifted and it[2](request)]

    def figures(effect: str, name: str) -> list[int]:
        return [figure(request) for amount, figure in applying(effect) if amount == name]

    amounts = {}
    for name in amount_names:
        whole = sum(figures("sets", name) + figures("adds", name))
        amounts[name] = min([whole - whole * max(figures("cuts", name), default=0) // 100, *figures("caps", name)])
    vars(request).update(amounts)
    stops = [{"act": act, "reason": it[0]} for act in ("refuse", "handoff") for it in applying(act)]
    return stops[0] if stops else {"act": "propose", "amounts": amounts}
