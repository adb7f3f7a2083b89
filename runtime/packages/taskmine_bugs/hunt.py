"""Tries faults in the job's order, until enough of them have become bugs with checks."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple, Sequence

from taskmine_checks import edges, growth, tokens
from taskmine_checks.lab import Program, Result
from taskmine_checks.pool import Pool, in_turns, spread
from taskmine_checks.twins import Twins

from .lab import Fault, FaultLab, read_faults
from .symptoms import MAX_EXAMPLES, Symptoms
from .trial import Faults, Trial

# The variants of so many faults' programs are run together, since some languages pay a build for that.
NOTICED_AT_ONCE = 24
SEEDS_PER_FAULT = 40
PARENTS_PER_FAULT = 6
CANDIDATES_PER_FAULT = 110
EDGES_PER_PARENT = 4
# How many faults each bug in turn should have.
FAULTS_IN_TURN = (1, 2, 1, 1, 3, 1)
PARTNERS_TRIED = 5
# A fault that has spoilt so many bugs is not tried in more.
MAX_MISFITS = 2
NEAR_GUARDS = 50
MAX_GUARDS = 80
MAX_GUARD_FILES = 6


class Rejected(Exception):
    """Says in a few words why faults make no task."""


class Bug(NamedTuple):
    faults: Faults
    examples: list[Result]
    stored: dict[str, Any]
    """What taskmine is told of it."""


class Hunt:
    def __init__(self, lab: FaultLab, pool: Pool, seeds: Sequence[Result], job: dict[str, Any]) -> None:
        self._lab = lab
        self._pool = pool
        self._seeds = sorted(seeds, key=lambda result: len(result.program.text))
        self._job = job
        self._faults = read_faults(job)
        self._trial = Trial(lab, self._faults)
        self._symptoms = Symptoms(self._trial, pool, job["functions"])
        # The tests that leave the workspace together, such as the cases of one function, have one group.
        self._groups: dict[str, str | None] = {test["id"]: test["group"] for test in job["tests"]}
        self._variants: dict[Program, list[Program]] = {}
        self._noticed: list[Fault] = []
        self._misfits: Counter[Fault] = Counter()
        self._literals = tokens.literals((seed.program.text for seed in seeds), lab.dialect)
        self._postponed: set[Fault] = set()
        self._used_lines: set[tuple[str, int]] = set()
        self._bugs: list[dict[str, Any]] = []
        self._rejections: Counter[str] = Counter()

    def run(self) -> dict[str, Any]:
        by_number = {fault.number: fault for fault in self._faults}
        untried = [by_number[number] for number in reversed(self._job["order"]) if number in by_number]
        while untried and not self._has_enough():
            noticed = self._screen(untried)
            self._noticed += noticed
            parents = {fault: self._parents(fault, failing) for fault, failing in noticed.items()}
            self._vary([parent for own in parents.values() for parent in own])
            for fault in noticed:
                if self._is_free(fault) and not self._has_enough():
                    self._attempt(fault, parents[fault])
        return {"bugs": self._bugs, "rejections": self._rejections, "is_exhausted": not self._has_enough()}

    def _has_enough(self) -> bool:
        return bool(len(self._bugs) >= self._job["wanted"])

    def _is_free(self, fault: Fault) -> bool:
        """A second bug on one line would be a near twin of the first."""
        return (fault.file, fault.line) not in self._used_lines

    def _screen(self, untried: list[Fault]) -> dict[Fault, list[Result]]:
        """Takes faults off the end of `untried`. Gives those that the tests' own programs notice, with these."""
        noticed: dict[Fault, list[Result]] = {}
        while untried and len(noticed) < NOTICED_AT_ONCE:
            fault = untried.pop()
            if not self._is_free(fault):
                continue
            reaching = [seed for seed in self._seeds if self._lab.reaches(fault, seed)]
            failing = self._trial.noticing((fault,), self._across_paths((fault,), reaching)[:SEEDS_PER_FAULT])
            if not self._trial.is_usable((fault,)) or (fault,) in self._trial.hanging:
                self._rejections["crashes or hangs"] += 1
            elif failing and fault not in self._postponed and self._symptoms.only_crash((fault,), failing):
                # A traceback makes an easy task, so the other faults of its line come first.
                self._postponed.add(fault)
                untried.insert(0, fault)
            elif failing:
                noticed[fault] = failing
            else:
                self._rejections["no program notices it" if reaching else "no program reaches it"] += 1
        return noticed

    def _across_paths(self, faults: Faults, results: Sequence[Result]) -> list[Result]:
        """One of each path, then a second of each, and so on. Those with the same answers come last."""
        by_path: dict[frozenset[str], list[Result]] = {}
        seen: Counter[tuple[str, ...]] = Counter()
        repeats = {}
        for result in results:
            repeats[result.program] = seen[tuple(result.answers)]
            seen[tuple(result.answers)] += 1
        for result in sorted(results, key=lambda result: repeats[result.program]):
            by_path.setdefault(self._trial.path(faults, result), []).append(result)
        return in_turns(list(by_path.values()))

    def _parents(self, fault: Fault, failing: Sequence[Result]) -> list[Result]:
        """Those of the commonest paths, since each of them is new to the others."""
        paths = [self._trial.path((fault,), result) for result in failing]
        counts = Counter(paths)
        ranked = sorted(zip(paths, failing), key=lambda pair: -counts[pair[0]])
        return [result for _, result in ranked[:PARENTS_PER_FAULT]]

    def _vary(self, parents: Sequence[Result]) -> None:
        seed = self._job["seed"]
        new = sorted({parent.program for parent in parents} - self._variants.keys())
        for program in new:
            twins = Twins(program, self._lab, seed)
            close = twins.close()[:3] + Twins(program, self._lab, seed + 1).close()[:1]
            grown = [each for pair in growth.of(program, self._lab, seed)[:2] for each in pair]
            pushed = [edge.program for edge in edges.of(program, self._lab, self._literals, seed) if not edge.is_odd]
            self._variants[program] = in_turns([close, grown, twins.bold(), pushed[:EDGES_PER_PARENT]])
        self._pool.run([self._variants[program] for program in new])

    def _attempt(self, fault: Fault, parents: Sequence[Result]) -> None:
        try:
            bug = self._bug((fault,), parents)
        except Rejected as reason:
            self._rejections[str(reason)] += 1
            return
        turn = len(self._bugs) % len(FAULTS_IN_TURN)
        bug = self._with_partners(bug, parents, FAULTS_IN_TURN[turn])
        self._bugs.append(bug.stored)
        self._symptoms.note_reported(bug.faults, bug.examples)
        self._used_lines.update((fault.file, fault.line) for fault in bug.faults)

    def _with_partners(self, bug: Bug, parents: Sequence[Result], most: int) -> Bug:
        """Adds faults of other functions that the report runs. The earliest have made no bug of their own."""
        reported = bug.examples[0]
        on_path = [other for other in self._noticed if self._is_free(other) and self._lab.reaches(other, reported)]
        tries = 0
        for other in on_path:
            if len(bug.faults) == most or tries == PARTNERS_TRIED:
                break
            is_apart = all(other.function != fault.function for fault in bug.faults)
            if is_apart and self._misfits[other] < MAX_MISFITS and self._trial.noticing((other,), [reported]):
                tries += 1
                try:
                    bug = self._bug(tuple(sorted([*bug.faults, other])), parents)
                except Rejected:
                    self._misfits[other] += 1
        return bug

    def _bug(self, faults: Faults, parents: Sequence[Result]) -> Bug:
        failing = self._failing(faults, parents)
        examples = self._symptoms.examples(faults, failing)
        if not examples:
            raise Rejected("cannot be judged outside")
        broken, guards = self._sort_tests(faults)
        failing = self._show_mutants(faults, examples, failing, guards)
        hidden = self._symptoms.hidden(faults, examples, failing)
        if not self._symptoms.tell_enough(examples, hidden):
            raise Rejected("cannot be judged outside")
        distance = self._distance(faults, examples, broken)
        checks = self._checks(faults, examples, hidden)
        trial = self._trial.measure(faults, checks, {each.program.id: each for each in examples + hidden}, guards)
        if trial["killed"] < self._job["floor"] * (trial["killed"] + len(trial["survivors"])) - 1e-9:
            raise Rejected("gate strong")
        stored = {
            "faults": [fault.number for fault in faults],
            "checks": checks,
            "wrong_answers": [self._trial.wrong_answers(faults, example) for example in examples],
            "distance": distance,
            "broken": broken,
            "guards": guards,
            "trial": trial,
        }
        return Bug(faults, examples, stored)

    def _distance(self, faults: Faults, examples: Sequence[Result], broken: Sequence[str]) -> int:
        """An example in the documentation cannot be hidden. If it fails, it is a report of its own."""
        distance = min(self._symptoms.distance(faults, example) for example in examples)
        if all(self._groups[test] for test in broken):
            return distance
        from_documents: int = min(self._job["functions"][fault.function]["from_public"] for fault in faults)
        if from_documents == 0 < distance:
            raise Rejected("a doctest would tell where it is")
        return min(distance, from_documents)

    def _failing(self, faults: Faults, parents: Sequence[Result]) -> list[Result]:
        """The parents and their variants that fail until every one of the faults is repaired, and under each stub."""
        offers = []
        for parent in parents:
            variants = filter(None, map(self._pool.known.get, self._variants[parent.program]))
            offers.append([parent, *(each for each in variants if each.accidents <= parent.accidents)])
        failing = list({result.program: result for result in in_turns(offers)}.values())[:CANDIDATES_PER_FAULT]
        for change in dict.fromkeys([faults, *((fault,) for fault in faults)]):
            failing = self._trial.noticing(change, failing)
            if change in self._trial.hanging or not self._trial.is_usable(change):
                raise Rejected("crashes or hangs")
        # Stubs cost runs, and most faults are lost without them.
        if not self._symptoms.examples(faults, failing):
            raise Rejected("cannot be judged outside")
        stubs = self._trial.stubs_passing(faults, failing)
        return [result for result in failing if not stubs[result.program]]

    def _sort_tests(self, faults: Faults) -> tuple[list[str], list[str]]:
        """The tests that the faults break, and some of those that stay in the workspace."""
        reaching = {test for fault in faults for test in self._lab.tests_reaching(fault)}
        in_order = [test for test in self._groups if test in reaching]
        most = self._job["most_broken"]
        broken = self._lab.failing_tests(faults, in_order, most + 1) if in_order else []
        if broken is None:
            raise Rejected("crashes or hangs")
        if len(broken) > most:
            raise Rejected("breaks too many tests")
        # What no test demands, such as the value of a hash, may be arbitrary.
        if not broken:
            raise Rejected("no test notices it")
        gone = {self._groups[test] for test in broken} - {None}
        staying = [test for test, group in self._groups.items() if group not in gone and test not in broken]
        nearest_first = dict.fromkeys(_file_of(test) for test in sorted(staying, key=lambda test: test not in reaching))
        files = list(nearest_first)[:MAX_GUARD_FILES]
        staying = [test for test in staying if _file_of(test) in files]
        near = spread([test for test in staying if test in reaching], NEAR_GUARDS)
        chosen = {*near, *spread([test for test in staying if test not in reaching], MAX_GUARDS - len(near))}
        return broken, [test for test in staying if test in chosen]

    def _show_mutants(
        self, faults: Faults, examples: list[Result], failing: Sequence[Result], guards: Sequence[str]
    ) -> list[Result]:
        """Adds an example for each wrong repair that nothing visible notices. Gives the programs that may be hidden."""
        fair = list(failing)
        for mutant in self._trial.mutants(faults):
            is_shown = self._trial.noticing((mutant,), examples)
            if is_shown or not self._trial.is_usable((mutant,)) or self._trial.is_guarded(mutant, guards):
                continue
            noticing = self._trial.noticing((mutant,), failing)
            telling = self._symptoms.reportable(faults, noticing)
            if telling and len(examples) < MAX_EXAMPLES:
                examples.append(telling[0])
            else:
                fair = [result for result in fair if result not in noticing]
        return fair

    def _checks(self, faults: Faults, examples: Sequence[Result], hidden: Sequence[Result]) -> list[dict[str, Any]]:
        """They name no function, since the agent can read the examples."""
        siblings = {self._trial.path(faults, example): example.program.id for example in reversed(examples)}
        return [
            {
                "id": result.program.id,
                "frame": result.program.frame,
                "program": result.program.text,
                "answers": result.answers,
                "functions": [],
                "is_original": result.program in self._pool.published,
                "is_hidden": result in hidden,
                "sibling": siblings[self._trial.path(faults, result)] if result in hidden else None,
            }
            for result in [*examples, *hidden]
        ]


def _file_of(test: str) -> str:
    return test.partition("::")[0]


def private_names(job: dict[str, Any]) -> str:
    """A pattern for the calls that no user could make."""
    return r"\b(?:" + "|".join(map(re.escape, job["private"] or ["\0"])) + r")\("
