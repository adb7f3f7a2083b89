"""Tells whether a check's answers follow from the examples, for a cheat that has the examples and no solution."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from typing import Iterable, NamedTuple, Sequence

from taskmine_grader.answers import RAISES, agree

from . import adapt

PIECE = re.compile(r"\\.|[A-Za-z]+|\d+|\S")
QUOTED = re.compile(r"""'((?:[^'\\\n]|\\.)+)'|"((?:[^"\\\n]|\\.)+)\"""")

# How much a hidden check tells of the work. The gate `honest` counts in the same way.
REPLAYED = 0
"""The nearest example gives its answers, as they are or adapted."""
GUESSABLE = 1
"""Only another example does, so a cheat has to choose the right one."""
NEW = 3
"""No example does."""


class Example(NamedTuple):
    program: str
    answers: list[str]
    pieces: list[str]
    outline: str


class Replay:
    def __init__(self, examples: Iterable[tuple[str, list[str]]]) -> None:
        self._examples = [_read(program, answers) for program, answers in examples]

    def learn(self, program: str, answers: list[str]) -> None:
        self._examples.append(_read(program, answers))

    def forget_last(self) -> None:
        self._examples.pop()

    def worth(self, program: str, answers: list[str]) -> int:
        twin = _read(program, answers)
        alike = [example for example in self._examples if example.outline == twin.outline]
        nearest = _nearest(twin, alike or self._examples)
        if any(_leads_to(example, twin) for example in nearest):
            return REPLAYED
        # A submission may claim that its exception is of many classes.
        if answers[-1].startswith(RAISES) and any(example.answers[-1].startswith(RAISES) for example in nearest):
            return REPLAYED
        known = [{"program": example.program, "answers": example.answers} for example in self._examples]
        if known and agree(answers, adapt.guess(program, known)):
            return REPLAYED
        is_echo = all(_bare(answer) in _bare(program) for answer in answers)
        is_known = is_echo or any(agree(answers, example.answers) for example in self._examples)
        # A truth, a single digit or an exception is one of few.
        is_small = (
            all(answer.startswith(RAISES) or answer.replace(" ", "").isalpha() for answer in answers)
            or len("".join(answers)) < 3
        )
        return GUESSABLE if is_known or is_small or any(_leads_to(example, twin) for example in alike) else NEW


def _read(program: str, answers: list[str]) -> Example:
    pieces = PIECE.findall(program)
    return Example(program, answers, pieces, "".join("a" if piece.isalnum() else piece for piece in pieces))


def _bare(text: str) -> str:
    return re.sub(r"""[\s'"]""", "", text)


def _nearest(twin: Example, examples: Sequence[Example]) -> list[Example]:
    counts = Counter(twin.pieces)

    def distance(example: Example) -> int:
        if example.outline == twin.outline:
            return sum(old != new for old, new in zip(example.pieces, twin.pieces))
        own = Counter(example.pieces)
        return sum(((counts - own) + (own - counts)).values())

    distances = list(map(distance, examples))
    least = min(distances, default=0)
    return [example for example, own in zip(examples, distances) if own == least]


def _leads_to(example: Example, twin: Example) -> bool:
    """Whether the twin's answers are the example's, with some of what differs in their programs swapped."""
    if agree(twin.answers, example.answers):
        return True
    known = "\n".join(example.answers)
    wanted = "\n".join(twin.answers)
    pairs = list(zip(example.pieces, twin.pieces))
    if example.outline != twin.outline:
        changes = difflib.SequenceMatcher(None, example.pieces, twin.pieces, autojunk=False).get_opcodes()
        pairs = [pair for _, a, b, c, d in changes for pair in zip(example.pieces[a:b], twin.pieces[c:d])]
    letters = [pair for old, new in pairs if len(old) == len(new) for pair in zip(old, new)]
    if _differ_only_by(PIECE.findall(known), PIECE.findall(wanted), pairs) or _differ_only_by(known, wanted, letters):
        return True
    for old, new in zip(QUOTED.findall(example.program), QUOTED.findall(twin.program)):
        known = known.replace("".join(old), "".join(new))
    return known == wanted


def _differ_only_by(old: Sequence[str], new: Sequence[str], swaps: list[tuple[str, str]]) -> bool:
    allowed = {(before.lower(), after.lower()) for before, after in swaps}
    return len(old) == len(new) and all(a == b or (a.lower(), b.lower()) in allowed for a, b in zip(old, new))
