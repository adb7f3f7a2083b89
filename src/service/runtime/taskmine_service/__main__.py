"""Takes the submission, starts it, plays the scenarios against it, and writes the verdict."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from typing import Any, Callable, ContextManager

from taskmine_grader import doubt, patch, places, stopwatch, submission, verdict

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
        result = doubt.marked(result, is_cut_short=True)
    return {**result, "ignored": ignored}


def _play(plan: dict[str, Any], seed: str, start: Callable[[], ContextManager[process.Running]]) -> dict[str, Any]:
    scenarios = {it["name"]: it for it in json.loads((places.TESTS / "scenarios.json").read_bytes())}
    # The guards go first, before unfinished code can spoil the state.
    waiting = plan["pass_to_pass"] + plan["fail_to_pass"]
    failures = dict.fromkeys(waiting, "the scenario did not run")
    deadline, starts, has_broken_down = 0.0, 0, False
    while waiting and starts <= MAX_RESTARTS and (not starts or stopwatch.now() < deadline):
        with contextlib.ExitStack() as stack:
            try:
                running = stack.enter_context(start())
            except process.NotStarted:
                if not starts:
                    raise
                break
            deadline, starts = deadline or stopwatch.now() + plan["timeout_seconds"], starts + 1
            while waiting and stopwatch.now() < deadline:
                name, sender, paused = waiting.pop(0), _Sender(running.port, deadline), stopwatch.paused()
                failures[name] = play.failure(scenarios[name], seed, running.port, sender)
                if sender.was_left_waiting and stopwatch.paused() > paused:
                    raise OSError("the machine stood still in the middle of a scenario")
                has_broken_down |= sender.was_left_waiting
                if sender.was_left_waiting and not running.answers():
                    break
            has_broken_down |= not running.is_alive()
            print(running.log(), file=sys.stderr)
    result = verdict.from_failures(plan, {name: message for name, message in failures.items() if message})
    del result["message"]
    if result["failures"]:
        result["failed_at"] = "answers"
        if stopwatch.now() >= deadline:
            message = f"the scenarios did not end within {plan['timeout_seconds']} s"
            result.update(status="timeout", reward=0, message=message)
    return doubt.marked({**result, "started": True}, is_cut_short=has_broken_down)


class _Sender:
    """Sends the requests of one scenario."""

    def __init__(self, port: int, deadline: float) -> None:
        self._port, self._deadline = port, deadline
        self.was_left_waiting = False

    def __call__(self, _: play.Step, request: dict[str, Any]) -> client.Answer:
        seconds = max(0.01, min(ANSWER_SECONDS, self._deadline - stopwatch.now()))
        answer = client.send(self._port, request, seconds)
        self.was_left_waiting |= answer.status == 0
        return answer


if __name__ == "__main__":
    sys.exit(verdict.conclude(grade, {"started": False}))
