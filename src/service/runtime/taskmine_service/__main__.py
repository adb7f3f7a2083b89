"""Takes the submission, starts it, plays the scenarios against it, and writes the verdict."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from typing import Any, Callable, ContextManager

from taskmine_grader import patch, places, submission, verdict

from . import client, engine, play, process

ANSWER_SECONDS = 15
# A scenario that brings the service down must not fail all that follow it.
MAX_RESTARTS = 3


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
            with engine.built(plan) as image:
                result = _play(plan, seed, lambda: engine.started(plan, image, variables))
        else:
            result = _play(plan, seed, lambda: process.started(plan["service"], variables))
    except process.NotStarted as reason:
        if reason.stage == "servers":
            raise OSError(f"{reason}: {reason.log}") from reason
        print(reason.log, file=sys.stderr)
        result = verdict.all_failed(plan, f"the service did not start: {reason}")
        result.update(failed_at=reason.stage, log=reason.log)
    return {**result, "ignored": ignored}


def _play(plan: dict[str, Any], seed: str, start: Callable[[], ContextManager[process.Running]]) -> dict[str, Any]:
    scenarios = {it["name"]: it for it in json.loads((places.TESTS / "scenarios.json").read_bytes())}
    # The guards go first, before unfinished code can spoil the state.
    waiting = plan["pass_to_pass"] + plan["fail_to_pass"]
    failures = dict.fromkeys(waiting, "the scenario did not run")
    deadline, starts = 0.0, 0
    while waiting and starts <= MAX_RESTARTS and (not starts or time.monotonic() < deadline):
        with contextlib.ExitStack() as stack:
            try:
                running = stack.enter_context(start())
            except process.NotStarted:
                if not starts:
                    raise
                break
            deadline, starts = deadline or time.monotonic() + plan["timeout_seconds"], starts + 1
            while waiting and time.monotonic() < deadline:
                name = waiting.pop(0)
                failures[name] = play.failure(scenarios[name], seed, running.port, _sender(running.port, deadline))
                if "there was no answer" in failures[name] and not running.answers():
                    break
            print(running.log(), file=sys.stderr)
    result = verdict.from_failures(plan, {name: message for name, message in failures.items() if message})
    del result["message"]
    if result["failures"]:
        result["failed_at"] = "answers"
        if time.monotonic() >= deadline:
            message = f"the scenarios did not end within {plan['timeout_seconds']} s"
            result.update(status="timeout", reward=0, message=message)
    return {**result, "started": True}


def _sender(port: int, deadline: float) -> play.Send:
    return lambda _, request: client.send(port, request, max(0.01, min(ANSWER_SECONDS, deadline - time.monotonic())))


if __name__ == "__main__":
    sys.exit(verdict.conclude(grade, {"started": False}))
