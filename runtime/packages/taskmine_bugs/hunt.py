"""Tries faults in the job's order, until enough of them have become bugs with checks."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Sequence

from taskmine_checks import growth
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
CANDIDATES_PER_FAULT = 90
# One fault in so many looks for others on its call path.
JOINING = 6
MAX_FAULTS = 3
PARTNERS_TRIED = 6
NEAR_GUARDS = 50
MAX_GUARDS = 80
MAX_GUARD_FILES = 6


class Rejected(Exception):
    """Says in a few words why faults make no task."""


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
        # Each fault that the tests' own programs notice, with those programs.
        self._noticed: dict[Fault, list[Result]] = {}
        self._postponed: set[Fault] = set()
        self._used_lines: set[tuple[str, int]] = set()
        self._bugs: list[dict[str, Any]] = []
        self._rejections: Counter[str] = Counter()

    def run(self) -> dict[str, Any]:
        by_number = {fault.number: fault for fault in self._faults}
        untried = [by_number[number] for number in reversed(self._job["order"]) if number in by_number]
        while untried and not self._has_enough():
            noticed = self._screen(untried)
            earlier = list(reversed(self._noticed))
            self._noticed.update(noticed)
            parents = {fault: self._parents((fault,), failing) for fault, failing in noticed.items()}
            # A fault that comes before it in this round would be a bug of its own by then.
            turns = list(noticed)
            joined = {
                turns[at]: self._joined(turns[at], turns[at + 1 :] + earlier) for at in range(0, len(turns), JOINING)
            }
            self._vary([*parents.values(), *(own for _, own in joined.values())])
            for fault in noticed:
                if fault in joined and len(joined[fault][0]) > 1:
                    self._attempt(*joined[fault])
                self._attempt((fault,), parents[fault])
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

    def _parents(self, faults: Faults, failing: Sequence[Result]) -> list[Result]:
        """Those of the commonest paths, since each of them is new to the others."""
        paths = [self._trial.path(faults, result) for result in failing]
        counts = Counter(paths)
        ranked = sorted(zip(paths, failing), key=lambda pair: -counts[pair[0]])
        return [result for _, result in ranked[:PARENTS_PER_FAULT]]

    def _joined(self, first: Fault, offered: Sequence[Fault]) -> tuple[Faults, list[Result]]:
        """Faults of other functions that break the same programs, and some of those programs."""
        faults = [first]
        common = self._noticed[first]
        most = 2 + first.number % (MAX_FAULTS - 1)
        others = [other for other in offered if other.function != first.function and self._is_free(other)]
        on_path = [other for other in others if any(self._lab.reaches(other, result) for result in common)]
        for other in on_path[:PARTNERS_TRIED]:
            is_open = len(faults) < most and all(other.function != each.function for each in faults)
            shared = self._trial.noticing((other,), common) if is_open else []
            if shared:
                faults.append(other)
                common = shared
        return tuple(sorted(faults)), self._parents(tuple(faults), common)

    def _vary(self, groups: Sequence[Sequence[Result]]) -> None:
        seed = self._job["seed"]
        new = {parent.program for group in groups for parent in group} - self._variants.keys()
        for program in sorted(new):
            twins = Twins(program, self._lab, seed)
            grown = [each for pair in growth.of(program, self._lab, seed)[:2] for each in pair]
            others = Twins(program, self._lab, seed + 1).close()[:1]
            self._variants[program] = in_turns([twins.close()[:3] + others, grown, twins.bold()])
        self._pool.run([self._variants[program] for program in sorted(new)])

    def _attempt(self, faults: Faults, parents: Sequence[Result]) -> None:
        if self._has_enough() or not all(map(self._is_free, faults)):
            return
        try:
            self._bugs.append(self._bug(faults, parents))
        except Rejected as reason:
            self._rejections[str(reason)] += 1
        else:
            self._used_lines.update((fault.file, fault.line) for fault in faults)

    def _bug(self, faults: Faults, parents: Sequence[Result]) -> dict[str, Any]:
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
        self._symptoms.note_reported(faults, examples)
        return {
            "faults": [fault.number for fault in faults],
            "checks": checks,
            "wrong_answers": [self._trial.wrong_answers(faults, example) for example in examples],
            "distance": distance,
            "broken": broken,
            "guards": guards,
            "trial": trial,
        }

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
