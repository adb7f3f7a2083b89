"""Chooses a bug's checks among the programs that it breaks: a few to report, and others to hide."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Sequence

from taskmine_checks.lab import Program, Result
from taskmine_checks.pool import UNFIT_ANSWER, Pool
from taskmine_checks.replay import GUESSABLE, NEW, Replay
from taskmine_grader.answers import RAISES

from .trial import Faults, Trial

MAX_EXAMPLES = 4
MAX_HIDDEN = 12
# The gate `honest` asks for the first.
LEAST_WORTH = 3 * NEW
WANTED_WORTH = 6 * NEW
MAX_REPORT_CHARACTERS = 1200
# Beyond this, a program counts as long, whatever else speaks for it.
SHORT_CHARACTERS = 500
# How many bugs may report the same program.
MAX_USES = 4
# The distance of a program that reaches a function by a way which the graph does not have.
UNKNOWN_DISTANCE = 2
CRASH = re.compile(r"^(?:stops early with|raises) (.*)")


class Symptoms:
    def __init__(self, trial: Trial, pool: Pool, functions: Sequence[dict[str, Any]]) -> None:
        self._trial = trial
        self._pool = pool
        self._functions = functions
        self._uses: Counter[Program] = Counter()
        self._reported: set[tuple[Program, tuple[str, ...]]] = set()

    def examples(self, faults: Faults, failing: Sequence[Result]) -> list[Result]:
        """As few as leave enough to hide, each on a path of its own. Gives none if no choice does."""
        by_path: dict[frozenset[str], Result] = {}
        for result in self.reportable(faults, failing):
            by_path.setdefault(self._trial.path(faults, result), result)
        offered = list(by_path.values())[: 2 * MAX_EXAMPLES]
        worths = {each.program: _worth([each], self.hidden(faults, [each], failing)) for each in offered}
        # The sort is stable, so of those that suffice the best to report comes first.
        offered.sort(key=lambda result: -min(worths[result.program], LEAST_WORTH))
        for count in range(1, MAX_EXAMPLES):
            if offered[:count] and self.tell_enough(offered[:count], self.hidden(faults, offered[:count], failing)):
                return offered[:count]
        return []

    def reportable(self, faults: Faults, failing: Sequence[Result]) -> list[Result]:
        """The best first: short, far from the faults, and as the project's own test has it."""

        def rank(result: Result) -> tuple[bool, int, int, bool, int]:
            size = self._size(faults, result)
            is_made_up = result.program not in self._pool.published
            uses = self._uses[result.program]
            return size > SHORT_CHARACTERS, -self.distance(faults, result), uses, is_made_up, size

        return sorted((result for result in failing if self._can_report(faults, result)), key=rank)

    def hidden(self, faults: Faults, examples: Sequence[Result], failing: Sequence[Result]) -> list[Result]:
        """Programs on the examples' paths whose answers the examples do not give, the most telling first."""
        paths = {self._trial.path(faults, example) for example in examples}
        replay = Replay((example.program.text, example.answers) for example in examples)
        by_worth: dict[int, list[Result]] = {NEW: [], GUESSABLE: []}
        for result in failing:
            is_secret = result.program not in self._pool.published and result not in examples
            is_repeat = any(result.answers == other.answers for other in by_worth[NEW])
            if is_secret and not is_repeat and self._trial.path(faults, result) in paths:
                by_worth.get(replay.worth(result.program.text, result.answers), []).append(result)
            if NEW * len(by_worth[NEW]) >= WANTED_WORTH:
                return by_worth[NEW]
        return (by_worth[NEW] + by_worth[GUESSABLE])[:MAX_HIDDEN]

    def tell_enough(self, examples: Sequence[Result], hidden: Sequence[Result]) -> bool:
        return _worth(examples, hidden) >= LEAST_WORTH

    def distance(self, faults: Faults, result: Result) -> int:
        """The calls between what a program names and the farthest of the faults."""
        words = set(re.findall(r"\w+", result.program.text))
        distances = []
        for function in (self._functions[fault.function] for fault in faults):
            named = [steps for name, steps in function["callers"].items() if name in words]
            distance = min(named, default=UNKNOWN_DISTANCE)
            # A search finds `do_center` from `center`.
            is_hinted = any(len(word) > 3 and word.lower() == function["last_word"] for word in words)
            distances.append(min(distance, 1) if is_hinted else distance)
        # The traceback of a crash leads to the place, or near it.
        return min(max(distances), 1) if self.only_crash(faults, [result]) else max(distances)

    def only_crash(self, faults: Faults, failing: Sequence[Result]) -> bool:
        """Whether the faults show in nothing but exceptions."""
        return all(any(map(CRASH.match, self.wrong_answers(faults, result)[-1:])) for result in failing)

    def wrong_answers(self, faults: Faults, result: Result) -> list[str]:
        return [CRASH.sub(RAISES + r"\1", answer) for answer in self._trial.wrong_answers(faults, result)]

    def note_reported(self, faults: Faults, examples: Sequence[Result]) -> None:
        for example in examples:
            self._uses[example.program] += 1
            self._reported.add((example.program, tuple(self.wrong_answers(faults, example))))

    def _can_report(self, faults: Faults, result: Result) -> bool:
        wrong = self.wrong_answers(faults, result)
        is_plain = bool(wrong) and not any(map(UNFIT_ANSWER.search, wrong))
        is_new = (result.program, tuple(wrong)) not in self._reported and self._uses[result.program] < MAX_USES
        return is_plain and is_new and self._size(faults, result) <= MAX_REPORT_CHARACTERS

    def _size(self, faults: Faults, result: Result) -> int:
        return sum(map(len, [result.program.text, *result.answers, *self.wrong_answers(faults, result)]))


def _worth(examples: Sequence[Result], hidden: Sequence[Result]) -> int:
    replay = Replay((example.program.text, example.answers) for example in examples)
    return sum(replay.worth(result.program.text, result.answers) for result in hidden)
