"""Measures a bug's checks and guards for the gates. Mining and `verify` both do it here."""

from __future__ import annotations

from typing import Any, Sequence, Tuple

from taskmine_checks import audit
from taskmine_checks.lab import Program, Result
from taskmine_checks.pool import demanded
from taskmine_grader.answers import agree

from .lab import CannotApply, Fault, FaultLab

Faults = Tuple[Fault, ...]

# Code that fails like this would not get past a compiler, and is no slip that lasts.
FAILS_ON_ENTRY = ("NameError", "UnboundLocalError", "ReferenceError")


class Trial:
    """It remembers what it has run, so a question may be asked twice."""

    def __init__(self, lab: FaultLab, faults: Sequence[Fault]) -> None:
        self._lab = lab
        self._by_line: dict[tuple[str, int], list[Fault]] = {}
        for fault in sorted(faults):
            self._by_line.setdefault((fault.file, fault.line), []).append(fault)
        self._answers: dict[Faults, dict[Program, list[str]]] = {}
        self._stubs: dict[tuple[int, ...], dict[Program, list[str]]] = {}
        self._guarded: dict[tuple[Fault, tuple[str, ...]], bool] = {}
        self._unusable: set[Faults] = set()
        self.hanging: set[Faults] = set()

    def path(self, faults: Faults, result: Result) -> frozenset[str]:
        """The branches that a program takes in the functions that have these faults."""
        return frozenset().union(*(self._lab.branches_in(fault.function, result) for fault in faults))

    def noticing(self, faults: Faults, results: Sequence[Result]) -> list[Result]:
        """The programs whose answers the faults change. Of those that hang, only the first is known."""
        known = self._answers.setdefault(faults, {})
        reaching = [result for result in results if any(self._lab.reaches(fault, result) for fault in faults)]
        new = [result for result in reaching if result.program not in known]
        if new and faults not in self._unusable:
            self._observe(faults, new)
        ran = [result for result in reaching if result.program in known]
        return [result for result in ran if not agree(result.answers, known[result.program])]

    def wrong_answers(self, faults: Faults, result: Result) -> list[str]:
        return self._answers[faults][result.program]

    def is_usable(self, faults: Faults) -> bool:
        return faults not in self._unusable

    def _observe(self, faults: Faults, results: Sequence[Result]) -> None:
        try:
            given = self._lab.answers_under(faults, results)
        except CannotApply:
            self._unusable.add(faults)
            return
        if len(given) < len(results):
            self.hanging.add(faults)
        if any(name in answer for answers in given for answer in answers[-1:] for name in FAILS_ON_ENTRY):
            self._unusable.add(faults)
        self._answers[faults].update(zip((result.program for result in results), [*given, []]))

    def stubs_passing(self, faults: Faults, results: Sequence[Result]) -> dict[Program, list[str]]:
        """For each program, the stubs of the faulty functions under which it keeps its answers."""
        functions = tuple(sorted({fault.function for fault in faults}))
        known = self._stubs.setdefault(functions, {})
        new = [result for result in results if result.program not in known]
        passed = self._lab.passed_by_stubs(functions, new) if new else {}
        for result in new:
            known[result.program] = [name for name, own in passed.items() if result in own]
        return {result.program: known[result.program] for result in results}

    def mutants(self, faults: Faults) -> list[Fault]:
        """Each fault alone is a repair that stops half way, and another on its line a repair that is wrong."""
        return [other for fault in faults for other in self._by_line[fault.file, fault.line]]

    def is_guarded(self, mutant: Fault, guards: Sequence[str]) -> bool:
        reaching = set(self._lab.tests_reaching(mutant))
        tests = tuple(test for test in guards if test in reaching)
        if tests and (mutant, tests) not in self._guarded:
            self._guarded[mutant, tests] = self._lab.failing_tests([mutant], tests, 1) != []
        return self._guarded.get((mutant, tests), False)

    def measure(
        self, faults: Faults, checks: Sequence[dict[str, Any]], results: dict[str, Result], guards: Sequence[str]
    ) -> dict[str, Any]:
        """`results` has what the checks did on the right code, by their ids."""
        ran = [check for check in checks if check["id"] in results]
        examples = [results[check["id"]] for check in ran if not check["is_hidden"]]
        hidden = [results[check["id"]] for check in ran if check["is_hidden"]]
        stubs: dict[str, list[str]] = {}
        for program, names in self.stubs_passing(faults, examples + hidden).items():
            for name in names:
                stubs.setdefault(name, []).append(program.id)
        shown_paths = {self.path(faults, example) for example in examples}
        unshown = {check["id"] for check in checks if check["id"] not in results}
        unshown |= {result.program.id for result in hidden if self.path(faults, result) not in shown_paths}

        found: dict[str, Any] = {"killed": 0, "killed_outside": 0, "killed_hidden": 0, "survivors": []}
        for mutant in self.mutants(faults):
            noticing = self.noticing((mutant,), examples + hidden)
            if not self.is_usable((mutant,)):
                continue
            by_hidden = [result for result in noticing if result in hidden]
            is_seen = len(noticing) > len(by_hidden) or self.is_guarded(mutant, guards)
            if not is_seen:
                unshown.update(result.program.id for result in by_hidden)
            found["killed"] += bool(is_seen or by_hidden)
            found["killed_outside"] += bool(noticing)
            found["killed_hidden"] += bool(by_hidden)
            if not (is_seen or by_hidden):
                found["survivors"].append(f"{mutant.file}:{mutant.line} {mutant.kind}")
        return {**found, "stubs": stubs, "unshown": sorted(unshown), "replayed": audit.replayed(checks)}


def of_task(lab: FaultLab, faults: Sequence[Fault], bug: dict[str, Any]) -> dict[str, Any]:
    """Measures a finished task."""
    checks = bug["checks"]
    results = audit.with_recorded_answers(checks, lab.run_as_graded(audit.programs(checks)))
    return Trial(lab, faults).measure(faults_of(bug, faults), checks, results, bug["guards"])


def repeating(lab: FaultLab, faults: Sequence[Fault], bugs: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The bugs whose checks and guards do, as graded, just what they are meant to: with the faults and without."""
    programs = dict.fromkeys(program for bug in bugs for program in audit.programs(bug["checks"]))
    ran = lab.run_as_graded(list(programs))

    def holds(bug: dict[str, Any]) -> bool:
        own = faults_of(bug, faults)
        results = list(audit.with_recorded_answers(bug["checks"], ran).values())
        if len(results) < len(bug["checks"]):
            return False
        given = lab.graded_answers_under(own, results)
        if len(given) < len(results) or any(agree(right.answers, wrong) for right, wrong in zip(results, given)):
            return False
        # The statement quotes the wrong answers of the examples.
        if any(demanded(said) != demanded(wrong) for said, wrong in zip(bug["wrong_answers"], given)):
            return False
        return all(lab.failing_tests(change, bug["guards"], 1) == [] for change in (own, ()) if bug["guards"])

    return list(filter(holds, bugs))


def faults_of(bug: dict[str, Any], faults: Sequence[Fault]) -> Faults:
    return tuple(fault for fault in faults if fault.number in bug["faults"])
