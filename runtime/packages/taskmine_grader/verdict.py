"""The verdict and the reward, and the two files that hold them."""

from __future__ import annotations

import json
import traceback
from typing import Any, Callable

from . import places, reward
from .submission import remove


def conclude(grade: Callable[[dict[str, Any]], dict[str, Any]], defaults: dict[str, Any]) -> int:
    """Writes what `grade` makes of the plan, and gives the grader's exit code."""
    _clear()
    plan = json.loads((places.TESTS / "plan.json").read_bytes())
    try:
        write({**defaults, **grade(plan)})
    except Exception as error:
        traceback.print_exc()
        write({**defaults, **without_tests(plan, "error", f"the grader failed: {error}")})
        return 3
    return 0


def _clear() -> None:
    """Removes what the agent may have left in the place of a result."""
    places.VERIFIER.mkdir(parents=True, exist_ok=True)
    for name in ("reward.json", "reward.txt", "verdict.json", "result.part"):
        remove(places.VERIFIER / name)


def write(verdict: dict[str, Any]) -> None:
    _publish("verdict.json", verdict)
    if verdict["reward"] is None:
        remove(places.VERIFIER / "reward.json")
    else:
        # Any second key would switch off a harness's pass@k.
        _publish("reward.json", {"reward": verdict["reward"]})


def without_tests(plan: dict[str, Any], status: str, message: str) -> dict[str, Any]:
    return {
        "task": plan["task"],
        "status": status,
        "reward": None if status == "error" else 0,
        "passed": 0.0,
        "fail_to_pass": {"passed": 0, "total": len(plan["fail_to_pass"])},
        "pass_to_pass": {"passed": 0, "total": len(plan["pass_to_pass"])},
        "failures": [],
        "ignored": [],
        "message": message,
    }


def project_tests(plan: dict[str, Any], checks: dict[str, Any]) -> list[str]:
    """The graded tests that the project's own runner runs."""
    judged_outside = {check["id"] for check in checks["checks"]}
    return [test for test in plan["fail_to_pass"] + plan["pass_to_pass"] if test not in judged_outside]


def all_failed(plan: dict[str, Any], message: str) -> dict[str, Any]:
    failures = [
        {"test": test, "message": "the test did not run"} for test in plan["fail_to_pass"] + plan["pass_to_pass"]
    ]
    return {**without_tests(plan, "unresolved", message), "failures": failures}


def from_failures(plan: dict[str, Any], failures: dict[str, str]) -> dict[str, Any]:
    """Every graded test that is not among `failures` has passed."""
    verdict = without_tests(plan, "unresolved", "")
    for group in ("fail_to_pass", "pass_to_pass"):
        verdict["failures"] += [{"test": test, "message": failures[test]} for test in plan[group] if test in failures]
        verdict[group]["passed"] = sum(test not in failures for test in plan[group])
    scored = [verdict["fail_to_pass"]]
    if plan["kind"] == "library":
        scored.append(verdict["pass_to_pass"])
    verdict["passed"] = sum(group["passed"] for group in scored) / sum(group["total"] for group in scored)
    if not verdict["failures"]:
        verdict.update(status="resolved", reward=1)
    elif plan["reward"] == "passed":
        verdict["reward"] = reward.of_failures(plan, failures)
    return verdict


def _publish(name: str, value: dict[str, Any]) -> None:
    part = places.VERIFIER / "result.part"
    part.write_text(json.dumps(value, indent=1) + "\n", encoding="ascii")
    part.replace(places.VERIFIER / name)
