"""The programs that have run on the reference solution, and which of them could be checks."""

from __future__ import annotations

import itertools
import re
from typing import Sequence, TypeVar

from taskmine_grader.answers import NO_ERROR, RAISES

from . import slices
from .lab import Lab, Program, Result
from .slices import Script, Seed

Item = TypeVar("Item")

MAX_ANSWER_CHARACTERS = 1500
# Such answers differ from run to run and from machine to machine, or say nothing.
UNFIT_ANSWER = re.compile(r"0x[0-9a-f]{6,}|/tmp\b|/testbed|/opt/|/usr/|<an object|^stops early with ")


class Pool:
    def __init__(self, lab: Lab, forbidden: re.Pattern[str], unfit: set[str]) -> None:
        """No program runs that has a `forbidden` text, or one of the `unfit` ids."""
        self._lab = lab
        self._forbidden = forbidden
        self._unfit = unfit
        self.known: dict[Program, Result | None] = {}
        self.published: set[Program] = set()
        """The programs whose inputs are those of the project's own tests and documents."""

    def run(self, batches: Sequence[Sequence[Program]]) -> list[list[Result]]:
        """The results that could be checks. No program runs twice."""
        fresh = []
        for batch in batches:
            fresh.append([program for program in dict.fromkeys(batch) if self._is_worth_running(program)])
            self.known.update(dict.fromkeys(fresh[-1]))
        for result in self._lab.run([batch for batch in fresh if batch]):
            answers = demanded(result.answers)
            is_short = 0 < sum(map(len, answers)) <= MAX_ANSWER_CHARACTERS
            # What follows a failure that did not come only trips over its absence.
            is_broken = NO_ERROR in answers and answers[-1].startswith(RAISES)
            if result.branches and is_short and not is_broken and not any(map(UNFIT_ANSWER.search, answers)):
                self.known[result.program] = result._replace(answers=answers)
        return [[result for result in map(self.known.get, batch) if result] for batch in batches]

    def _is_worth_running(self, program: Program) -> bool:
        return program not in self.known and program.id not in self._unfit and not self._forbidden.search(program.text)

    def run_seeds(self, tests: Sequence[Sequence[Script]], most: int) -> list[Result]:
        """Runs a program for each assertion of the tests. Each test comes in one form or more, the best first."""
        assertions = [[(forms, at) for at, step in enumerate(forms[0].steps) if step.is_check] for forms in tests]
        pending = spread(in_turns(assertions), most)
        found: dict[Program, Result] = {}
        for form in range(max(map(len, tests), default=0)):
            offers = [slices.seeds(forms[form], at) if form < len(forms) else [] for forms, at in pending]
            self.published.update(seed.program for seeds in offers for seed in seeds)
            results = self.run([[seed.program for seed in seeds] for seeds in offers])
            fitting = [[result for result in own if _fits(result, seeds[0])] for own, seeds in zip(results, offers)]
            # The longer program is needed only where the shorter one gives another answer than the test got.
            best = [own[0] if own[0].answers[-1] == own[-1].answers[-1] else own[-1] for own in fitting if own]
            found.update((result.program, result) for result in best)
            pending = [assertion for assertion, own in zip(pending, fitting) if not own]
        return list(found.values())


def demanded(answers: list[str]) -> list[str]:
    """Of an exception, only its own class is demanded."""
    return [re.split(" < |: ", answer)[0] if answer.startswith(RAISES) else answer for answer in answers]


def _fits(result: Result, seed: Seed) -> bool:
    """An exception that the test did not expect comes from how the program was cut out of it."""
    may_raise = seed.may_raise or "show_error" in result.program.text or "showError" in result.program.text
    return may_raise or not any(answer.startswith(RAISES) for answer in result.answers)


def in_turns(groups: Sequence[Sequence[Item]]) -> list[Item]:
    """The first of each group, then the second of each, and so on."""
    return [item for turn in itertools.zip_longest(*groups) for item in turn if item is not None]


def spread(items: list[Item], most: int) -> list[Item]:
    return items if len(items) <= most else [items[step * len(items) // most] for step in range(most)]
