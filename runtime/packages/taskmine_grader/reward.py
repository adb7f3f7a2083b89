"""The reward of an unresolved submission, where the plan's `reward` is "passed"."""

from __future__ import annotations

from typing import Any, Container

# One broken guard takes a fifth of the reward, and four take half, however many guards the task has.
GUARD_COST = 0.25


def of_failures(plan: dict[str, Any], failed: Container[str]) -> float:
    """A free test is one that a stub passes too. Passing it earns nothing, and failing it counts like any failure."""
    free = set(plan["free_tests"])
    earned = sum(test not in failed and test not in free for test in plan["fail_to_pass"])
    missed = sum(test in failed for test in plan["fail_to_pass"])
    broken_guards = sum(test in failed for test in plan["pass_to_pass"])
    return of_counts(earned, missed, broken_guards)


def of_counts(earned: int, missed: int, broken_guards: int) -> float:
    if not earned:
        return 0
    share = earned / (earned + missed)
    return share / (1 + GUARD_COST * broken_guards)
