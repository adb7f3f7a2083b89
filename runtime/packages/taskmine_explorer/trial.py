"""Tries a task's scenarios on servers that do not do the work, and on the solution with small faults in it."""

from __future__ import annotations

import functools
from typing import Any

from taskmine_service import client, play

from .bench import Bench

ALWAYS_OK = client.Answer(200, {"content-type": "application/json"}, b"{}")


def run(job: dict[str, Any]) -> dict[str, Any]:
    with Bench(job["service"]) as bench:
        bench.restart()
        trial = _Trial(bench, job["scenarios"], set(job["endpoints"]))
        failure = trial.record()
        if failure:
            return {"failure": failure, "stubs": {}, "killed": [], "survived": []}
        stubs = trial.stubs()
        results = {it["number"]: trial.kills(it["number"], it["mark"]) for it in job["mutants"]}
        killed, survived = ([it for it, result in results.items() if result is wanted] for wanted in (True, False))
        return {"failure": None, "stubs": stubs, "killed": killed, "survived": survived}


class _Trial:
    def __init__(self, bench: Bench, scenarios: list[dict[str, Any]], endpoints: set[str]) -> None:
        self.bench = bench
        self.scenarios = scenarios
        self.endpoints = endpoints
        self.recording: dict[int, client.Answer] = {}
        self.marks: dict[str, set[int]] = {it["name"]: set() for it in scenarios}
        self.plays = 0

    def record(self) -> str:
        def send(name: str, step: play.Step, request: dict[str, Any]) -> client.Answer:
            self.recording[id(step)], marks = self.bench.send(request)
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
        """Nothing if the scenario that failed also fails without the mutant."""
        switch = self.bench.folder / f"on-{number}"
        reaching = [it for it in self.scenarios if mark in self.marks[it["name"]]]
        switch.touch()
        killer = next(
            (it for it in sorted(reaching, key=lambda it: len(it["steps"])) if self._failure(it, self._real)), None
        )
        switch.unlink()
        if killer and self._failure(killer, self._real):
            self.bench.restart()
            return None if self._failure(killer, self._real) else True
        return bool(killer)

    def _passed_by(self, stub: play.Send) -> list[str]:
        return [scenario["name"] for scenario in self.scenarios if not self._failure(scenario, stub)]

    def _real(self, _: play.Step, request: dict[str, Any]) -> client.Answer:
        return self.bench.send(request)[0]

    def _failure(self, scenario: dict[str, Any], send: play.Send) -> str:
        self.plays += 1
        return play.failure(scenario, f"trial {self.plays}", self.bench.port, send)
