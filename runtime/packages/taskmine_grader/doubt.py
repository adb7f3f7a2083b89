"""Marks a failure that may be the machine's. Only a second run, beside one of the reference, can tell."""

from __future__ import annotations

from typing import Any

from . import stopwatch

# Enough to fail a test that looks at the clock.
STALL_SECONDS = 3


def marked(verdict: dict[str, Any], is_cut_short: bool) -> dict[str, Any]:
    """`is_cut_short` says that a process was killed or ran out of time, or that graded tests did not run."""
    if verdict["status"] != "resolved" and (is_cut_short or stopwatch.longest_gap() > STALL_SECONDS):
        return {**verdict, "doubtful": True}
    return verdict
