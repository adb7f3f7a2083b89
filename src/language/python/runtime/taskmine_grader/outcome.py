"""The verdict that a run of pytest amounts to."""

from __future__ import annotations

from typing import Any

from .install import explain
from .suite import Run
from .verdict import from_failures, without_tests


def from_run(plan: dict[str, Any], run: Run, must_fail: list[str], ignored: list[str]) -> dict[str, Any]:
    if _is_rigged(plan, run, must_fail):
        return without_tests(plan, "tampered", "a test that cannot pass did not fail, so the test runner was changed")
    results = {test: run.result(test) for test in plan["fail_to_pass"] + plan["pass_to_pass"]}
    failures = {test: message or outcome for test, (outcome, message) in results.items() if outcome != "passed"}
    verdict = {**from_failures(plan, failures), "ignored": ignored}
    if "package" in plan:
        verdict["message"] = explain(plan["package"], verdict["failures"])
    if run.timed_out:
        verdict.update(status="timeout", reward=0, message=f"the tests did not end within {plan['timeout_seconds']} s")
    elif not run.finished:
        verdict.update(status="unresolved", reward=0, message="the test run stopped before its end")
    if not verdict["message"]:
        del verdict["message"]
    return verdict


def _is_rigged(plan: dict[str, Any], run: Run, must_fail: list[str]) -> bool:
    """A module that does not load loses its tripwires with its tests, and that is an honest failure."""
    graded = plan["fail_to_pass"] + plan["pass_to_pass"]
    loaded = {test.partition("::")[0] for test in graded if run.result(test)[0] == "passed"} if run.finished else set()
    outcomes = [(run.result(test)[0], test.partition("::")[0] in loaded) for test in must_fail]
    return any(outcome == "passed" or (outcome == "missing" and is_loaded) for outcome, is_loaded in outcomes)
