"""Takes the submission, puts the tests back, runs them, and writes the verdict."""

from __future__ import annotations

import os
import re
import secrets
import sys
from typing import Any

from taskmine_grader import answers, cores, doubt, patch, submission, verdict

from .asking import ask
from .context import SHIFTED, Question, RunContext
from .runners import prepare


def grade(plan: dict[str, Any]) -> dict[str, Any]:
    try:
        patch.apply(plan["workspace"])
    except patch.BadPatch as reason:
        return verdict.without_tests(plan, "bad_patch", str(reason))
    suite = plan["suite"]
    dropped = submission.discard_matching(re.compile(suite["discarded"]), plan["workspace"])
    ignored = sorted({*dropped, *submission.lay_over(plan["workspace"])})
    verdict.write(verdict.without_tests(plan, "tampered", "the grader was stopped while submitted code ran"))

    context = RunContext(plan["timeout_seconds"])
    is_shifted = os.environ.get("TASKMINE_SHIFTED") == "1"
    context.variables = SHIFTED if is_shifted else {}
    # Tests that must fail are added to the graded files, under a name that no submission can know.
    tripwire = "t" + secrets.token_hex(6)
    wired = [file for file in suite["files"] if any(test.startswith(f"{file}::") for test in plan["fail_to_pass"])]
    runner = prepare(context, suite)
    checks = answers.load()
    questions = [Question(**question) for question in answers.questions(checks)]
    runner.add_questions(questions)
    runner.add_tripwires(wired, tripwire)
    runner.build()
    with cores.only_one(is_shifted):
        given = ask(context, runner, questions).answers
        by_file = dict(runner.run(suite["files"], is_traced=False))
    context.close()
    print(context.output, file=sys.stderr)

    results = {test: failure for own in by_file.values() for test, failure in own.items()}
    if any(tripwire in test and not failure for test, failure in results.items()):
        message = "a test that cannot pass did not fail, so the test runner was changed"
        return verdict.without_tests(plan, "tampered", message)
    for file in wired:
        own = by_file.get(file, {})
        # A file that broke off has lost its last tests, and its passes may be forged.
        if not any(tripwire in test for test in own):
            results = {test: failure for test, failure in results.items() if failure or test not in own}

    graded = verdict.project_tests(plan, checks)
    why_missing = _why_missing(context.output)
    failures = {test: results.get(test, why_missing) for test in graded if results.get(test) != ""}
    failures.update(answers.failures(checks, given, why_missing.replace("the test", "it")))
    result = {**verdict.from_failures(plan, failures), "ignored": ignored}
    del result["message"]
    if context.timed_out:
        result.update(status="timeout", reward=0, message=f"the tests did not end within {plan['timeout_seconds']} s")
    # Tests that do not compile are not expected to run.
    has_lost_tests = not runner.errors and (len(given) < len(questions) or any(test not in results for test in graded))
    return doubt.marked(result, is_cut_short=context.was_killed or has_lost_tests)


def _why_missing(output: str) -> str:
    first_error = re.search(r"(?m)^.*(?:Error\b|\berror\b).*", output)
    message = f"the test did not run: {first_error[0]}" if first_error else "the test did not run"
    return message[:300]


if __name__ == "__main__":
    sys.exit(verdict.conclude(grade, {}))
