"""Chooses a task's checks: examples that are shown, and hidden twins that take the same paths on other inputs."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Iterable, Sequence

from taskmine_grader.answers import RAISES

from . import cover, edges, growth, misuse, tokens, traits
from .lab import Lab, Program, Result, Slip
from .pool import MAX_ANSWER_CHARACTERS, Pool, demanded, in_turns, spread
from .replay import GUESSABLE, NEW, PIECE, Replay
from .slices import Script
from .twins import LETTERS, Twins

LINES_PER_EXAMPLE = 6
LEAST_EXAMPLES = 16
MOST_EXAMPLES = 130
SEEDS_PER_EXAMPLE = 10
EDGES_PER_EXAMPLE = 12
# The search for branches that nothing has reached. The second round starts from what the first one found.
PURSUITS = 2
MISUSES_PER_EXAMPLE = 20
PARENTS_PER_GUARD = 2
EXAMPLES_PER_SLIP = 16
TRIED_PER_SLIP = 30
# How many programs are changed boldly or grown, if the close twins tell too little.
PARENTS = 20
# How many hidden checks of each worth a task should have. A cheat needs other tricks for each.
WANTED = {NEW: 6, GUESSABLE: 6}
ATTEMPTS = 4
# The gate `honest` asks for three new checks, and the later steps may take one away.
LEAST_WORTH = 4 * NEW


class Chooser:
    def __init__(self, lab: Lab, job: dict[str, Any]) -> None:
        self._lab = lab
        self._seed: int = job["seed"]
        unstated = re.compile(r"(\.|import |::)(" + "|".join(map(re.escape, job["unstated"] or ["\0"])) + r")\b")
        self._pool = Pool(lab, unstated, set(job["unfit"]))
        self._budget = min(max(job["lines"] // LINES_PER_EXAMPLE, LEAST_EXAMPLES), MOST_EXAMPLES)
        self._solution_words = {word for literal in lab.literals for word in LETTERS.findall(literal) if len(word) > 2}
        self._shown: list[Result] = []
        self._hidden: list[Result] = []
        # Programs that may be shown, if a slip or the want of telling twins calls for them.
        self._reserve: list[Result] = []
        # Odd programs for which the solution has a branch. One may need that branch where its example does not.
        self._provided_for: list[Result] = []
        self._pursued: set[str] = set()

    def choose(
        self, tests: Sequence[Sequence[Script]], stricter: Sequence[Script], strictest: Sequence[Script] = ()
    ) -> list[dict[str, Any]]:
        """Each test comes in one form or more, the best first. `stricter` ones compare more than their tests did.

        The `strictest` pin much that no test asks for, so they serve only a task that would else be lost.
        """
        seeds = self._pool.run_seeds(tests, self._budget * SEEDS_PER_EXAMPLE)
        self._cover(seeds)
        self._reserve = seeds + self._pool.run_seeds([[script] for script in stricter], self._budget)
        self._explore()
        for _ in range(PURSUITS):
            self._pursue()
        surviving = self._show_what_notices(self._lab.slips)
        self._add_close_twins()
        if self._add_telling_twins(self._shown + self._reserve) < LEAST_WORTH and strictest:
            self._add_telling_twins(self._pool.run_seeds([[script] for script in strictest], self._budget))
        self._drop_fragile_twins()
        self._show_unfair_twins(surviving)
        return self._finished()

    def _cover(self, seeds: Sequence[Result]) -> None:
        self._cover_branches(seeds)
        self._shown += cover.extend(self._shown, seeds, _features, self._budget - len(self._shown))
        # One path can serve many cases, as a pattern or a table does.
        self._shown += cover.extend(self._shown, seeds, _answers, self._budget * 3 // 4 - len(self._shown))

    def _cover_branches(self, offered: Sequence[Result]) -> None:
        self._shown += cover.extend(self._shown, offered, lambda result: result.branches, 2 * self._budget)

    def _explore(self) -> None:
        """Tries the edges of the examples, and shows those that take a new branch."""
        literals = self._literals()
        offers = [edges.of(parent.program, self._lab, literals, self._seed) for parent in self._shown]
        odd = {edge.program for own in offers for edge in own if edge.is_odd}
        programs = [[edge.program for edge in own] for own in offers]
        meant = self._run_variants(self._shown, programs, self._budget * EDGES_PER_EXAMPLE)
        self._show_new_branches(meant)
        self._reserve += [result for result in meant if result.program not in odd]

    def _pursue(self) -> None:
        """Varies the programs that come closest to a branch which no example takes, and shows those that get there."""
        taken = self._taken_branches()
        guards = {guard for branch, guard in self._lab.guards.items() if guard in taken and branch not in taken}
        shortest = sorted(self._shown, key=lambda result: len(result.program.text))
        closest = [[each for each in shortest if guard in each.branches] for guard in sorted(guards - self._pursued)]
        self._pursued |= guards
        parents = list({each.program: each for own in closest for each in own[:PARENTS_PER_GUARD]}.values())
        literals = self._literals()
        offers = []
        for parent in parents:
            pushed = [edge.program for edge in edges.of(parent.program, self._lab, literals, self._seed + 1)]
            offers.append(in_turns([misuse.of(parent, self._lab, self._seed), pushed]))
        self._show_new_branches(self._run_variants(parents, offers, self._budget * MISUSES_PER_EXAMPLE))

    def _show_new_branches(self, variants: Sequence[Result]) -> None:
        taken = self._taken_branches()
        self._provided_for += [variant for variant in variants if not variant.branches <= taken]
        self._cover_branches(variants)

    def _taken_branches(self) -> set[str]:
        return {branch for example in self._shown for branch in example.branches}

    def _run_variants(self, parents: Sequence[Result], offers: Sequence[Sequence[Program]], most: int) -> list[Result]:
        """Runs the first of each parent's variants. Leaves out those on which the solution fails by accident."""
        chosen = set(in_turns(offers)[:most])
        results = self._pool.run([[program for program in own if program in chosen] for own in offers])
        pairs = zip(parents, results)
        return in_turns([[each for each in own if each.accidents <= parent.accidents] for parent, own in pairs])

    def _literals(self) -> list[str]:
        literals = tokens.literals((result.program.text for result in self._reserve), self._lab.dialect)
        return sorted({*literals, *self._lab.literals})

    def _show_what_notices(self, slips: Sequence[Slip]) -> list[Slip]:
        """Shows a program for each slip that no example notices. Gives the slips for which there is none."""
        offered = self._reserve + self._provided_for
        distinct = list({(result.path, result.values): result for result in offered}.values())
        surviving = []
        for slip in slips:
            examples = spread(_reaching(slip, self._shown), EXAMPLES_PER_SLIP)
            others = spread(_reaching(slip, distinct), TRIED_PER_SLIP)
            others.sort(key=lambda result: len(result.program.text))
            noticing = self._lab.first_to_notice(slip, examples + others) if examples + others else None
            if noticing is None:
                surviving.append(slip)
            elif noticing not in self._shown:
                self._shown.append(noticing)
        return surviving

    def _show_unfair_twins(self, surviving: Sequence[Slip]) -> None:
        """A twin that notices a slip which no example does would fail a solution for something unshown."""
        for slip in surviving:
            twins = _reaching(slip, self._hidden)
            noticing = self._lab.first_to_notice(slip, twins) if twins else None
            # Examples have been added since the slip was first tried.
            examples = _reaching(slip, self._shown) if noticing else []
            if noticing and not (examples and self._lab.first_to_notice(slip, examples[::-1])):
                self._hidden.remove(noticing)
                self._shown.append(noticing)

    def _drop_fragile_twins(self) -> None:
        """A twin that sits on a threshold has an answer that turns on how the reference happens to round."""
        for nudge in self._lab.nudges:
            while self._hidden and (fragile := self._lab.first_to_notice(nudge, self._hidden)):
                self._hidden.remove(fragile)

    def _add_close_twins(self) -> None:
        """Each example gets the most changed twin that takes its path, if it has one."""
        pending = [(example, Twins(example.program, self._lab, self._seed).close()) for example in self._shown]
        # The first twin mostly holds, and then the others need not run.
        for tried in (slice(1), slice(1, None)):
            results = self._pool.run([programs[tried] for _, programs in pending])
            fair = [[twin for twin in own if self._may_hide(twin, [pair[0]])] for pair, own in zip(pending, results)]
            self._hidden += [twins[0] for twins in fair if twins]
            pending = [pair for pair, twins in zip(pending, fair) if not twins]

    def _add_telling_twins(self, offered: Sequence[Result]) -> int:
        """Adds twins whose answers do not follow from the examples, until there are enough. Gives the worth of all."""
        replay = Replay((example.program.text, example.answers) for example in self._shown)

        def worth(twin: Result) -> int:
            return replay.worth(twin.program.text, twin.answers)

        found = Counter(map(worth, self._hidden))
        # Much that is new needs nothing to be guessed beside it.
        if found[NEW] >= sum(WANTED.values()):
            return sum(found.elements())
        # Only a task that would be lost is worth further attempts.
        attempts = (each for each in range(ATTEMPTS) if not each or sum(found.elements()) < LEAST_WORTH)
        for example, twin in (pair for attempt in attempts for pair in self._bolder_pairs(offered, attempt)):
            is_enough = all(found[kind] >= wanted for kind, wanted in WANTED.items())
            if is_enough or example in self._hidden or not self._may_hide(twin, [example]):
                continue
            replay.learn(example.program.text, example.answers)
            kind = worth(twin)
            is_needed = kind == GUESSABLE and sum(found.elements()) < LEAST_WORTH
            if found[kind] < WANTED.get(kind, 0) or is_needed:
                found[kind] += 1
                self._shown += [example] * (example not in self._shown)
                self._hidden.append(twin)
            else:
                replay.forget_last()
        return sum(found.elements())

    def _bolder_pairs(self, offered: Sequence[Result], attempt: int) -> list[tuple[Result, Result]]:
        """Programs that could be shown, each with one that could be its twin. The grown ones come first."""
        by_answers = sorted(offered, key=_lack_of_room)
        by_path: dict[frozenset[str], list[Result]] = {}
        for result in by_answers:
            by_path.setdefault(result.path, []).append(result)
        parents = [alike[attempt % len(alike)] for alike in by_path.values()][:PARENTS]
        grown = [growth.of(parent.program, self._lab, self._seed + attempt) for parent in parents]
        # Another seed gives other close twins than those that were tried.
        varied = [Twins(parent.program, self._lab, self._seed + attempt + 1) for parent in parents]
        bold = [twins.close()[:1] + twins.bold() for twins in varied]
        self._pool.run([[program for pair in pairs for program in pair] for pairs in grown] + bold)

        def meant(program: Program, parent: Result) -> Result | None:
            result = self._pool.known.get(program)
            return result if result and result.accidents <= parent.accidents else None

        siblings = {example.signature: example for example in self._shown}
        offers: list[list[tuple[Result | None, Result | None]]] = []
        for parent, pairs in zip(parents, grown):
            offers.append([(meant(first, parent), meant(second, parent)) for first, second in pairs])
        for parent, programs in zip(parents, bold):
            twins = filter(None, (meant(program, parent) for program in programs))
            # Whatever is odd in a parent is odd in its twins, so one that is not shown yet has to be their example.
            others = siblings if parent in self._shown else {}
            offers.append([(others.get(twin.signature, parent), twin) for twin in twins])
        in_order = in_turns(offers[: len(parents)]) + in_turns(offers[len(parents) :])
        return [(example, twin) for example, twin in in_order if example and twin]

    def _may_hide(self, twin: Result, examples: Sequence[Result]) -> bool:
        """Whether it demands no more than one of the examples shows, and is no repeat of what is known."""
        if twin.program in self._pool.published or twin in self._hidden or twin in self._shown:
            return False
        if any((example.values, example.answers) == (twin.values, twin.answers) for example in self._shown):
            return False
        # A word of the solution's in the answer comes from a table or a message, which the example must show too.
        quoted = self._solution_words.intersection(_words(twin.answers)) - _words([twin.program.text])
        alike = [example for example in examples if example.path == twin.path and example.signature == twin.signature]
        own_traits = traits.of(twin.answers)
        return any(quoted <= _words(example.answers) and own_traits <= traits.of(example.answers) for example in alike)

    def _finished(self) -> list[dict[str, Any]]:
        chosen = {result.program: result for result in self._shown + self._hidden}
        repeated = {
            result.program: result._replace(answers=chosen[result.program].answers)
            for result in self._lab.run_as_graded(list(chosen))
            if demanded(result.answers) == chosen[result.program].answers and result.branches
        }
        for result in self._lab.passed_unsolved(list(repeated.values())):
            del repeated[result.program]
        shown = [repeated.pop(result.program) for result in self._shown if result.program in repeated]
        checks = [self._stored(result, None) for result in shown]
        for twin in (repeated[program] for program in chosen if program in repeated):
            alike = [example.program for example in shown if example.signature == twin.signature]
            if alike:
                checks.append(self._stored(twin, _most_like(twin.program, alike).id))
        return checks

    def _stored(self, result: Result, sibling: str | None) -> dict[str, Any]:
        return {
            "id": result.program.id,
            "frame": result.program.frame,
            "program": result.program.text,
            "answers": result.answers,
            "functions": result.functions,
            "is_original": result.program in self._pool.published,
            "is_hidden": sibling is not None,
            "sibling": sibling,
        }


def _most_like(program: Program, others: Sequence[Program]) -> Program:
    own = set(PIECE.findall(program.text))
    return min(others, key=lambda other: len(own ^ set(PIECE.findall(other.text))))


def _reaching(slip: Slip, results: Sequence[Result]) -> list[Result]:
    return [result for result in results if slip.branch in result.branches]


def _lack_of_room(result: Result) -> tuple[bool, bool]:
    """More input mostly gives more of a collection, sometimes more of a text, and never more of a truth."""
    last = result.answers[-1]
    is_fixed = last.isalpha() or last.startswith(RAISES) or len(result.program.text) > MAX_ANSWER_CHARACTERS
    return is_fixed, not re.search(r"[\[{(][^\]})]|\w\W+\w", last)


def _answers(result: Result) -> frozenset[str]:
    return frozenset(result.answers[-1:])


def _features(result: Result) -> frozenset[str]:
    return result.path | {answer for answer in result.answers if answer.startswith(RAISES)}


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in LETTERS.findall(text)}
