"""The verdict and the reward, and the two files that hold them."""

from __future__ import annotations

import json
from typing import Any

from . import places
from .submission import remove
from .suite import Run


def clear() -> None:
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


def from_run(plan: dict[str, Any], run: Run, ignored: list[str]) -> dict[str, Any]:
    verdict = without_tests(plan, "unresolved", "")
    for group in ("fail_to_pass", "pass_to_pass"):
        for test in plan[group]:
            outcome, message = run.result(test)
            if outcome == "passed":
                verdict[group]["passed"] += 1
            else:
                verdict["failures"].append({"test": test, "message": message or outcome})
    verdict["ignored"] = ignored
    verdict["passed"] = verdict["fail_to_pass"]["passed"] / len(plan["fail_to_pass"])

    if run.timed_out:
        verdict.update(status="timeout", message=f"the tests did not end within {plan['timeout_seconds']} s")
    elif not run.finished:
        verdict["message"] = "the test run stopped before its end"
    elif not verdict["failures"]:
        verdict.update(status="resolved", reward=1)
    elif plan["reward"] == "passed" and verdict["passed"] < 1:
        # Broken guards would otherwise earn the full reward.
        verdict["reward"] = verdict["passed"]
    if not verdict["message"]:
        del verdict["message"]
    return verdict


def _publish(name: str, value: dict[str, Any]) -> None:
    part = places.VERIFIER / "result.part"
    part.write_text(json.dumps(value, indent=1) + "\n", encoding="ascii")
    part.replace(places.VERIFIER / name)
