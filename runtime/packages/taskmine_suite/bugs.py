"""Tries the faults of /tests/job.json in one build, and writes /logs/bugs.json. It is not part of any task."""

from __future__ import annotations

import json
import re
import time
from typing import Any, Sequence

from taskmine_bugs import hunt, trial
from taskmine_bugs.lab import Fault, read_faults
from taskmine_checks import audit
from taskmine_checks.lab import Result
from taskmine_checks.pool import Pool
from taskmine_grader import answers, places

from .asking import Asked, ask
from .context import IMPATIENT, SHIFTED, RunContext, Runner
from .lab import PATIENCE, RESTARTS, SPARE_SECONDS, SuiteLab, questions, script
from .runners import prepare

MAX_SEEDS = 400


class SuiteFaultLab(SuiteLab):
    def __init__(self, context: RunContext, runner: Runner, job: dict[str, Any]) -> None:
        super().__init__(context, runner, {**job, "functions": {}, "slips": [], "nudges": []})
        self._own: list[dict[str, Any]] = job["functions"]
        self._marks = [frozenset(map(str, function["marks"])) for function in self._own]
        self._tests = [test["id"] for test in job["tests"]]
        self._test_seconds = float(job["seconds"])
        self.circumstances: dict[str, str] = {}

    def branches_in(self, function: int, result: Result) -> frozenset[str]:
        return result.branches & self._marks[function]

    def reaches(self, fault: Fault, result: Result) -> bool:
        return bool(self.branches_in(fault.function, result))

    def tests_reaching(self, fault: Fault) -> list[str]:
        return [self._tests[test] for test in self._own[fault.function]["tests"]]

    def answers_under(self, faults: Sequence[Fault], results: Sequence[Result]) -> list[list[str]]:
        given = self._ask(_switches(faults), results).answers
        ids = [result.program.id for result in results]
        # The runner has an order of its own, so behind a hang nothing is certain.
        return [given[name] for name in ids] if given.keys() >= set(ids) else []

    def graded_answers_under(self, faults: Sequence[Fault], results: Sequence[Result]) -> list[list[str]]:
        return self.answers_under(faults, results)

    def passed_by_stubs(self, functions: Sequence[int], results: Sequence[Result]) -> dict[str, list[Result]]:
        passed: dict[str, list[Result]] = {}
        for name in sorted({name for function in functions for name in self._own[function]["stubs"]}):
            having = [function for function in functions if name in self._own[function]["stubs"]]
            switches = [switch for function in having for switch in (f"in{function}", f"{name}{function}")]
            given: dict[str, list[str]] = {}
            left = list(results)
            for _ in range(RESTARTS):
                asked = self._ask(switches, left)
                given.update(asked.answers)
                left = [result for result in left if result.program.id not in asked.started]
                if not left:
                    break
            passed[name] = [each for each in results if answers.agree(each.answers, given.get(each.program.id, []))]
        return passed

    def time_tests(self) -> None:
        """From now on, tests that take much longer than all of them do on the right code count as hanging."""
        started = time.monotonic()
        self.failing_tests([], self._tests, len(self._tests) + 1)
        self._test_seconds = PATIENCE * (time.monotonic() - started) + SPARE_SECONDS

    def failing_tests(self, faults: Sequence[Fault], tests: Sequence[str], most: int) -> list[str] | None:
        files = list(dict.fromkeys(test.partition("::")[0] for test in tests))
        self._switch(_switches(faults), self._test_seconds)
        self._context.watched = set(tests) if most == 1 else set()
        results = {test: failure for _, own in self._runner.run(files, False) for test, failure in own.items()}
        self._context.watched = set()
        self._context.variables = IMPATIENT
        return None if self._context.timed_out else [test for test in tests if results.get(test) != ""]

    def _ask(self, switches: Sequence[str], results: Sequence[Result]) -> Asked:
        self._switch(switches, PATIENCE * self._seconds + SPARE_SECONDS)
        asked = ask(self._context, self._runner, questions([result.program for result in results]))
        self._context.variables = IMPATIENT
        return asked

    def _switch(self, switches: Sequence[str], seconds: float) -> None:
        self._context.variables = {"TASKMINE_ON": ",".join(switches), **IMPATIENT, **self.circumstances}
        self._context.allow(seconds)


def _switches(faults: Sequence[Fault]) -> list[str]:
    return [switch for fault in faults for switch in (f"in{fault.function}", f"fault{fault.number}")]


def main(job: dict[str, Any]) -> Any:
    context = RunContext(job["seconds"])
    runner = prepare(context, job["suite"])
    if "faults" not in job:
        runner.build()
        return runner.errors, context.output
    lab = SuiteFaultLab(context, runner, job)
    faults = read_faults(job)
    if "bug" in job:
        lab.run([audit.programs(job["bug"]["checks"])])
        lab.time_tests()
        return trial.of_task(lab, faults, job["bug"])
    pool = Pool(lab, re.compile(hunt.private_names(job)), set())
    seeds = pool.run_seeds([[script(each)] for each in job["scripts"]], MAX_SEEDS)
    lab.time_tests()
    found = hunt.Hunt(lab, pool, seeds, job).run()
    lab.circumstances = SHIFTED
    return {**found, "bugs": [{**bug, "setting": {}} for bug in trial.repeating(lab, faults, found["bugs"])]}


if __name__ == "__main__":
    (places.LOGS / "bugs.json").write_text(json.dumps(main(json.loads((places.TESTS / "job.json").read_bytes()))))
