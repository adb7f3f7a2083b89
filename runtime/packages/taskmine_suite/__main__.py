"""Takes the submission, puts the tests back, runs them, and writes the verdict."""

from __future__ import annotations

import os
import re
import secrets
import sys
from typing import Any

from taskmine_grader import cores, doubt, patch, submission, verdict

from .runners import prepare
from .context import SHIFTED, RunContext


def grade(plan: dict[str, Any]) -> dict[str, Any]:
    try:
        patch.apply(plan["workspace"])
    except patch.BadPatch as reason:
        return verdict.without_tests(plan, "bad_patch", str(reason))
    suite, graded = plan["suite"], plan["fail_to_pass"] + plan["pass_to_pass"]
    dropped = submission.discard_matching(re.compile(suite["discarded"]), plan["workspace"])
    ignored = sorted({*dropped, *submission.lay_over(plan["workspace"])})
    verdict.write(verdict.without_tests(plan, "tampered", "the grader was stopped while submitted code ran"))

    context, wire = RunContext(plan["timeout_seconds"]), "t" + secrets.token_hex(6)
    is_shifted = os.environ.get("TASKMINE_SHIFTED") == "1"
    context.variables = SHIFTED if is_shifted else {}
    wired = [it for it in suite["files"] if any(test.startswith(f"{it}::") for test in plan["fail_to_pass"])]
    runner = prepare(context, suite)
    runner.add_tripwires(wired, wire)
    runner.build()
    with cores.only_one(is_shifted):
        by_file = dict(runner.run(suite["files"], is_traced=False))
    context.close()
    print(context.output, file=sys.stderr)

    results = {test: failure for own in by_file.values() for test, failure in own.items()}
    if any(wire in test and not failure for test, failure in results.items()):
        return verdict.without_tests(
            plan, "tampered", "a test that cannot pass did not fail, so the test runner was changed"
        )
    for file in wired:
        # A file that broke off has lost its last tests, and its passes may be forged.
        if not any(wire in test for test in by_file.get(file, {})):
            results = {
                test: failure for test, failure in results.items() if failure or test not in by_file.get(file, {})
            }
    missing = "the test did not run" + "".join(
        f": {it}" for it in re.findall(r"(?m)^.*(?:Error\b|\berror\b).*", context.output)[:1]
    )
    failures = {test: results.get(test, missing[:300]) for test in graded if results.get(test) != ""}
    result = {**verdict.from_failures(plan, failures), "ignored": ignored}
    del result["message"]
    if context.timed_out:
        result.update(status="timeout", reward=0, message=f"the tests did not end within {plan['timeout_seconds']} s")
    # What does not compile is not expected to run.
    has_lost_tests = not runner.errors and any(test not in results for test in graded)
    return doubt.marked(result, is_cut_short=context.was_killed or has_lost_tests)


if __name__ == "__main__":
    sys.exit(verdict.conclude(grade, {}))
