"""Takes the submission, starts it, plays the scenarios against it, and writes the verdict."""

from __future__ import annotations

import os
import sys
from typing import Any

from taskmine_grader import doubt, patch, submission, verdict

from . import deploy, process, rounds


def grade(plan: dict[str, Any]) -> dict[str, Any]:
    try:
        patch.apply(plan["workspace"])
    except patch.BadPatch as reason:
        return verdict.without_tests(plan, "bad_patch", str(reason))
    ignored = submission.discard(plan["leftovers"])
    is_shifted = os.environ.get("TASKMINE_SHIFTED") == "1"
    variables = process.SHIFTED if is_shifted else {}
    # One submission always meets the same inputs, and cannot know them without the hidden half.
    seed = f"{plan['secret']}/{submission.digest()}/{is_shifted}"
    stopped = verdict.without_tests(plan, "tampered", "the grader was stopped while submitted code ran")
    verdict.write({"started": False, **stopped})
    try:
        if "deploy" in plan:
            played = deploy.run(plan, seed, variables)
        else:
            played = rounds.run(plan, seed, lambda: process.started(plan["service"], variables))
        result = _judge(plan, played)
    except process.NotStarted as reason:
        if reason.stage == "servers":
            raise OSError(f"{reason}: {reason.log}") from reason
        print(reason.log, file=sys.stderr)
        result = verdict.all_failed(plan, f"the service did not start: {reason}")
        result.update(failed_at=reason.stage, log=reason.log)
        result = doubt.marked(result, is_cut_short=True)
    return {**result, "ignored": ignored}


def _judge(plan: dict[str, Any], played: rounds.Round) -> dict[str, Any]:
    result = verdict.from_failures(plan, played.failures)
    del result["message"]
    if played.failures:
        result["failed_at"] = "answers"
    if played.timed_out:
        message = f"the scenarios did not end within {plan['timeout_seconds']} s"
        result.update(status="timeout", reward=0, message=message)
    return doubt.marked({**result, "started": True}, is_cut_short=played.has_broken_down)


if __name__ == "__main__":
    sys.exit(verdict.conclude(grade, {"started": False}))
