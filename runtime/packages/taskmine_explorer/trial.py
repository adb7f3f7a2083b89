"""Tries a task's scenarios on servers that do not do the work, and on the solution with small faults in it."""

from __future__ import annotations

import functools
from typing import Any

from taskmine_service import client, play

from .probed import ProbedService

ALWAYS_OK = client.Answer(200, {"content-type": "application/json"}, b"{}")


def run(job: dict[str, Any]) -> dict[str, Any]:
    with ProbedService(job["service"]) as probed:
        probed.restart()
        trial = _Trial(probed, job["scenarios"], set(job["endpoints"]))
        failure = trial.record()
        if failure:
            return {"failure": failure, "stubs": {}, "killed": [], "survived": []}
        stubs = trial.stubs()
        results = {mutant["number"]: trial.kills(mutant["number"], mutant["mark"]) for mutant in job["mutants"]}
        killed, survived = ([name for name, result in results.items() if result is wanted] for wanted in (True, False))
        return {"failure": None, "stubs": stubs, "killed": killed, "survived": survived}


class _Trial:
    def __init__(self, probed: ProbedService, scenarios: list[dict[str, Any]], endpoints: set[str]) -> None:
        self.probed = probed
        self.scenarios = scenarios
        self.endpoints = endpoints
        self.recording: dict[int, client.Answer] = {}
        self.marks: dict[str, set[int]] = {scenario["name"]: set() for scenario in scenarios}
        self.plays = 0

    def record(self) -> str:
        def send(name: str, step: play.Step, request: dict[str, Any]) -> client.Answer:
            self.recording[id(step)], marks = self.probed.send(request)
            self.marks[name].update(marks)
            return self.recording[id(step)]

        for scenario in self.scenarios:
            failure = self._failure(scenario, functools.partial(send, scenario["name"]))
            if failure:
                return f"{scenario['name']} fails with the solution: {failure}"
        return ""

    def stubs(self) -> dict[str, list[str]]:
        """The scenarios that each passes. The last two leave all but the task's own endpoints to the real service."""

        def partly(stub: play.Send) -> play.Send:
            return lambda step, request: (stub if step["endpoint"] in self.endpoints else self._real)(step, request)

        whole: dict[str, play.Send] = {
            "always 200": lambda *_: ALWAYS_OK,
            "replay": lambda step, _: self.recording[id(step)],
        }
        stubs = {**whole, **{f"{name}, in the service": partly(stub) for name, stub in whole.items()}}
        return {name: self._passed_by(stub) for name, stub in stubs.items()}

    def kills(self, number: int, mark: int) -> bool | None:
        """Whether a scenario fails with the mutant. It is `None` if that scenario also fails without it."""
        switch = self.probed.folder / f"on-{number}"
        reaching = [scenario for scenario in self.scenarios if mark in self.marks[scenario["name"]]]
        switch.touch()
        killer = next(
            (
                scenario
                for scenario in sorted(reaching, key=lambda scenario: len(scenario["steps"]))
                if self._failure(scenario, self._real)
            ),
            None,
        )
        switch.unlink()
        if killer and self._failure(killer, self._real):
            self.probed.restart()
            return None if self._failure(killer, self._real) else True
        return bool(killer)

    def _passed_by(self, stub: play.Send) -> list[str]:
        return [scenario["name"] for scenario in self.scenarios if not self._failure(scenario, stub)]

    def _real(self, _: play.Step, request: dict[str, Any]) -> client.Answer:
        return self.probed.send(request)[0]

    def _failure(self, scenario: dict[str, Any], send: play.Send) -> str:
        self.plays += 1
        return play.failure(scenario, f"trial {self.plays}", self.probed.port, send)
