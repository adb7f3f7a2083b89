"""Takes the submission, runs the graded tests on it, and writes the verdict."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import answers, doubt, outcome, patch, stopwatch, submission, suite, tripwires, verdict


def grade(plan: dict[str, Any]) -> dict[str, Any]:
    try:
        patch.apply(plan["workspace"])
    except patch.BadPatch as reason:
        return verdict.without_tests(plan, "bad_patch", str(reason))
    is_package = "package" in plan
    if not is_package:
        restored = submission.restore(plan)
    # From here on submitted code runs. Should it bring the grader down, this verdict stands.
    verdict.write(verdict.without_tests(plan, "tampered", "the grader was stopped while submitted code ran"))
    deadline = stopwatch.now() + plan["timeout_seconds"]
    if is_package:
        # The import is late, since it would slow down the grading of all other tasks.
        from . import install

        try:
            restored = install.install(plan)
        except install.NotInstalled as reason:
            return doubt.marked(verdict.all_failed(plan, str(reason)), isinstance(reason, install.NotBuilt))
    checks = answers.load()
    request = {**plan["runner"], "submitted": restored.written, "shifted": os.environ.get("TASKMINE_SHIFTED") == "1"}
    observed = suite.observe(request, checks["setting"], answers.questions(checks), deadline - stopwatch.now())
    names = tripwires.Names.random()
    must_fail = [test for file in plan["tripwire_files"] for test in names.ids(file)]
    run = suite.run(
        {
            **request,
            "select": sorted(verdict.project_tests(plan, checks) + must_fail),
            "tripwires": (plan["tripwire_files"], names),
            "ignore": restored.added,
        },
        deadline - stopwatch.now(),
    )
    if not (run.finished or run.timed_out or run.started):
        # Without the submission, nothing but the task or the machine can keep the runner from starting.
        submission.empty_workspace()
        suite.check_runner({**plan["runner"], "shifted": False})
    return {**outcome.from_runs(plan, checks, observed, run, must_fail), "ignored": restored.ignored}


if __name__ == "__main__":
    sys.exit(verdict.conclude(grade, {}))
