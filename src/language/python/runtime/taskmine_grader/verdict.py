"""The verdict and the reward, and the two files that hold them."""

from __future__ import annotations

import json
from typing import Any

from . import places
from .install import explain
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


def all_failed(plan: dict[str, Any], message: str) -> dict[str, Any]:
    failures = [
        {"test": test, "message": "the test did not run"} for test in plan["fail_to_pass"] + plan["pass_to_pass"]
    ]
    return {**without_tests(plan, "unresolved", message), "failures": failures}


def from_run(plan: dict[str, Any], run: Run, must_fail: list[str], ignored: list[str]) -> dict[str, Any]:
    if _is_rigged(plan, run, must_fail):
        return without_tests(plan, "tampered", "a test that cannot pass did not fail, so the test runner was changed")
    verdict = without_tests(plan, "unresolved", "")
    for group in ("fail_to_pass", "pass_to_pass"):
        for test in plan[group]:
            outcome, message = run.result(test)
            if outcome == "passed":
                verdict[group]["passed"] += 1
            else:
                verdict["failures"].append({"test": test, "message": message or outcome})
    verdict["ignored"] = ignored
    scored = [verdict[group] for group in ("fail_to_pass", "pass_to_pass")[: 2 if plan.get("kind") == "library" else 1]]
    verdict["passed"] = sum(group["passed"] for group in scored) / sum(group["total"] for group in scored)
    if "package" in plan:
        verdict["message"] = explain(plan["package"], verdict["failures"])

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


def _is_rigged(plan: dict[str, Any], run: Run, must_fail: list[str]) -> bool:
    """A module that does not load loses its tripwires with its tests, and that is an honest failure."""
    graded = plan["fail_to_pass"] + plan["pass_to_pass"]
    loaded = {test.partition("::")[0] for test in graded if run.result(test)[0] == "passed"} if run.finished else set()
    outcomes = [(run.result(test)[0], test.partition("::")[0] in loaded) for test in must_fail]
    return any(outcome == "passed" or (outcome == "missing" and is_loaded) for outcome, is_loaded in outcomes)


def _publish(name: str, value: dict[str, Any]) -> None:
    part = places.VERIFIER / "result.part"
    part.write_text(json.dumps(value, indent=1) + "\n", encoding="ascii")
    part.replace(places.VERIFIER / name)
