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
from taskmine_grader import patch, places, verdict

from . import thrift
from .talk import converse

SHIFTED = {"PYTHONHASHSEED": "7", "TZ": "Pacific/Kiritimati"}


def grade(plan: dict[str, Any]) -> dict[str, Any]:
    try:
        patch.apply(plan["workspace"])
    except patch.BadPatch as reason:
        return verdict.without_tests(plan, "bad_patch", str(reason))
    customers, budget = Customers(places.TESTS), plan["business"]["budget"]
    _close_office(customers.business["secret"])
    customers.business["voice"] &= "TASKMINE_SCRIPTED" not in os.environ
    models = list(customers.business["prices"]["models"])
    if models:
        upstream.check_locked(models[0])
    if os.environ.get("TASKMINE_SHIFTED") == "1":
        os.environ.update(SHIFTED)
        customers.conversations.reverse()
    verdict.write(verdict.without_tests(plan, "tampered", "the grader was stopped while submitted code ran"))
    results = {it["name"]: converse(customers, it, plan["business"]["seconds"]) for it in customers.conversations}

    failures = {name: results[name].failure for name in plan["fail_to_pass"] if results[name].failure}
    result = verdict.from_failures(plan, failures)
    mean = sum(it.spend for it in results.values()) / len(results)
    penalised = max(0.0, result["passed"] - max(0.0, mean / budget - 1))
    del result["message"]
    if mean > budget:
        result.update(status="unresolved", reward=0)
        result["message"] = f"it spent {mean:.2f} credits on a conversation, and the budget is {budget}"
    if result["status"] == "unresolved" and plan["reward"] == "passed":
        result["reward"] = thrift.of_spending(plan, {name: it.spend for name, it in results.items() if not it.failure})
    agent = {
        "mean_spend": round(mean, 3),
        "budget": budget,
        "penalised_score": penalised,
        "broken_rules": Counter(rule for it in results.values() for rule in it.rules),
        "repeatable": not customers.business["voice"],
    }
    return {**result, "agent": agent}


def _close_office(secret: str) -> None:
    """A harness starts the builder's office beside the grader too."""
    url = os.environ.get("BUSINESS_URL")
    if url:
        with contextlib.suppress(OSError):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/close/{secret}", timeout=30)


if __name__ == "__main__":
    sys.exit(verdict.conclude(grade, {}))
