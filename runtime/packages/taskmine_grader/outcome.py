"""The verdict that the answers to the checks and a run of pytest amount to."""

from __future__ import annotations

from typing import Any

from . import answers, doubt
from .suite import Run
from .verdict import from_failures, project_tests, without_tests


def from_runs(
    plan: dict[str, Any], checks: dict[str, Any], observed: Run, run: Run, must_fail: list[str]
) -> dict[str, Any]:
    tests = project_tests(plan, checks)
    if _is_rigged(tests, run, must_fail):
        return without_tests(plan, "tampered", "a test that cannot pass did not fail, so the test runner was changed")
    results = {test: run.result(test) for test in tests}
    failures = {test: message or outcome for test, (outcome, message) in results.items() if outcome != "passed"}
    failures.update(answers.failures(checks, observed.extras, "its process ended or hung"))
    verdict = from_failures(plan, failures)
    if "package" in plan:
        verdict["message"] = _explain(plan["package"], verdict["failures"])
    if run.timed_out or observed.timed_out:
        verdict.update(status="timeout", reward=0, message=f"the tests did not end within {plan['timeout_seconds']} s")
    elif not run.finished:
        verdict.update(status="unresolved", reward=0, message="the test run stopped before its end")
    if not verdict["message"]:
        del verdict["message"]
    has_skipped = any(outcome == "skipped" for outcome, _ in results.values())
    has_lost_answers = any(check["id"] not in observed.extras for check in checks["checks"])
    return doubt.marked(verdict, is_cut_short=run.exit_code != 0 or has_skipped or has_lost_answers)


def _explain(package: dict[str, Any], failures: list[dict[str, str]]) -> str | None:
    """The message for a submission whose code asks for the original library."""
    for module in set(package["original_modules"]) - set(package["modules"]):
        if any(f"No module named '{module}'" in failure["message"] for failure in failures):
            return f"it depends on the original library: it imports {module}"
    return None


def _is_rigged(graded: list[str], run: Run, must_fail: list[str]) -> bool:
    """A module that does not load loses its tripwires with its tests, and that is an honest failure."""
    loaded = {test.partition("::")[0] for test in graded if run.result(test)[0] == "passed"} if run.finished else set()
    outcomes = [(run.result(test)[0], test.partition("::")[0] in loaded) for test in must_fail]
    return any(outcome == "passed" or (outcome == "missing" and is_loaded) for outcome, is_loaded in outcomes)
