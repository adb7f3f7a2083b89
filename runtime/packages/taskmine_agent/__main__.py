"""Takes the submission, lets it serve every customer, and writes the verdict."""

from __future__ import annotations

import contextlib
import os
import sys
import urllib.request
from collections import Counter
from typing import Any

from taskmine_business import upstream
from taskmine_business.visit import Customers
from taskmine_grader import doubt, patch, places, verdict

from . import thrift
from .talk import Result, converse

SHIFTED = {"PYTHONHASHSEED": "7", "TZ": "Pacific/Kiritimati"}
# An agent that hangs would otherwise use up the time of every conversation.
MAX_OVERTIMES_IN_A_ROW = 3


def grade(plan: dict[str, Any]) -> dict[str, Any]:
    try:
        patch.apply(plan["workspace"])
    except patch.BadPatch as reason:
        return verdict.without_tests(plan, "bad_patch", str(reason))
    customers = Customers(places.TESTS)
    budget = plan["business"]["budget"]
    _close_sidecar(customers.business["secret"])
    customers.business["voice"] &= "TASKMINE_SCRIPTED" not in os.environ
    models = list(customers.business["prices"]["models"])
    if models:
        upstream.check_locked(models[0])
    if os.environ.get("TASKMINE_SHIFTED") == "1":
        os.environ.update(SHIFTED)
        customers.conversations.reverse()
    verdict.write(verdict.without_tests(plan, "tampered", "the grader was stopped while submitted code ran"))
    seconds = plan["business"]["seconds"]
    results = _serve(customers, seconds)
    if results is None:
        message = f"{MAX_OVERTIMES_IN_A_ROW} conversations in a row did not end within {seconds} s"
        return doubt.marked(verdict.without_tests(plan, "timeout", message), is_cut_short=True)

    failures = {name: results[name].failure for name in plan["fail_to_pass"] if results[name].failure}
    result = verdict.from_failures(plan, failures)
    mean = sum(result.spend for result in results.values()) / len(results)
    penalised = max(0.0, result["passed"] - max(0.0, mean / budget - 1))
    del result["message"]
    if mean > budget:
        result.update(status="unresolved", reward=0)
        result["message"] = f"it spent {mean:.2f} credits on a conversation, and the budget is {budget}"
    if result["status"] == "unresolved" and plan["reward"] == "passed":
        result["reward"] = thrift.of_spending(
            plan, {name: result.spend for name, result in results.items() if not result.failure}
        )
    agent = {
        "mean_spend": round(mean, 3),
        "budget": budget,
        "penalised_score": penalised,
        "broken_rules": Counter(rule for result in results.values() for rule in result.rules),
        "repeatable": not customers.business["voice"],
    }
    is_cut_short = any(result.is_overtime or result.was_killed for result in results.values())
    return doubt.marked({**result, "agent": agent}, is_cut_short)


def _serve(customers: Customers, seconds: int) -> dict[str, Result] | None:
    """The result of each conversation, or nothing if the agent hangs."""
    results = {}
    overtimes = 0
    for conversation in customers.conversations:
        result = converse(customers, conversation, seconds)
        results[conversation["name"]] = result
        overtimes = overtimes + 1 if result.is_overtime else 0
        if overtimes == MAX_OVERTIMES_IN_A_ROW:
            return None
    return results


def _close_sidecar(secret: str) -> None:
    """A harness starts the builder's sidecar beside the grader too."""
    url = os.environ.get("BUSINESS_URL")
    if url:
        with contextlib.suppress(OSError):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/close/{secret}", timeout=30)


if __name__ == "__main__":
    sys.exit(verdict.conclude(grade, {}))
