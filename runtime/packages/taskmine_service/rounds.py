"""One round: starts the service, plays every graded scenario against it, and tells what came of that."""

from __future__ import annotations

import contextlib
import json
import sys
from typing import Any, Callable, ContextManager, NamedTuple

from taskmine_grader import places, stopwatch

from . import client, play, process

ANSWER_SECONDS = 15
# A scenario that brings the service down must not fail all that follow it.
MAX_RESTARTS = 3


class Round(NamedTuple):
    failures: dict[str, str]
    timed_out: bool
    # The service ended, or left a request waiting.
    has_broken_down: bool


def run(plan: dict[str, Any], seed: str, start: Callable[[], ContextManager[process.Running]]) -> Round:
    """Raises `NotStarted` if the first start fails."""
    scenarios = {scenario["name"]: scenario for scenario in json.loads((places.TESTS / "scenarios.json").read_bytes())}
    # The guards go first, before unfinished code can spoil the state.
    waiting = plan["pass_to_pass"] + plan["fail_to_pass"]
    failures = dict.fromkeys(waiting, "the scenario did not run")
    deadline = 0.0
    starts = 0
    has_broken_down = False
    while waiting and starts <= MAX_RESTARTS and (not starts or stopwatch.now() < deadline):
        with contextlib.ExitStack() as stack:
            try:
                running = stack.enter_context(start())
            except process.NotStarted:
                if not starts:
                    raise
                break
            deadline = deadline or stopwatch.now() + plan["timeout_seconds"]
            starts = starts + 1
            while waiting and stopwatch.now() < deadline:
                name = waiting.pop(0)
                sender = _Sender(running.port, deadline)
                paused = stopwatch.paused()
                failures[name] = play.failure(scenarios[name], seed, running.port, sender)
                if sender.was_left_waiting and stopwatch.paused() > paused:
                    raise OSError("the machine stood still in the middle of a scenario")
                has_broken_down |= sender.was_left_waiting
                if sender.was_left_waiting and not running.answers():
                    break
            has_broken_down |= not running.is_alive()
            print(running.log(), file=sys.stderr)
    failures = {name: message for name, message in failures.items() if message}
    timed_out = bool(failures) and stopwatch.now() >= deadline
    return Round(failures, timed_out, has_broken_down)


class _Sender:
    """Sends the requests of one scenario."""

    def __init__(self, port: int, deadline: float) -> None:
        self._port = port
        self._deadline = deadline
        self.was_left_waiting = False

    def __call__(self, _: play.Step, request: dict[str, Any]) -> client.Answer:
        seconds = max(0.01, min(ANSWER_SECONDS, self._deadline - stopwatch.now()))
        answer = client.send(self._port, request, seconds)
        self.was_left_waiting |= answer.status == 0
        return answer
