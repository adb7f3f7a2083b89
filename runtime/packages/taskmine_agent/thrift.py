"""The reward of an unresolved agent, which also depends on what it spent."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

from taskmine_grader import reward


def of_spending(plan: dict[str, Any], spends: dict[str, float]) -> float:
    """`spends` has the credits of each conversation that passed. The reward shrinks as their mean exceeds the budget.

    Passing a dear conversation must never be worse than giving it up. So the dearest ones may count as failed, and the
    best such choice is the reward.
    """
    free_tests = set(plan["free_tests"])
    earning = sorted(spend for name, spend in spends.items() if name not in free_tests)
    free = sorted(spend for name, spend in spends.items() if name in free_tests)
    best: float = 0
    for earned, spent_on_earning in enumerate(accumulate(earning), 1):
        for kept_free, spent_on_free in enumerate(accumulate(free, initial=0.0)):
            counted = earned + kept_free
            allowed = plan["business"]["budget"] * counted
            thrift = allowed / max(allowed, spent_on_earning + spent_on_free)
            share = reward.of_counts(earned, missed=len(plan["fail_to_pass"]) - counted, broken_guards=0)
            best = max(best, share * thrift)
    return best
