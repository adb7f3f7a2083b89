"""Guesses the answers of a grown twin. Its example took one step of a growth, so the answer repeats that step."""

from __future__ import annotations

import re

MAX_SEPARATOR = 12


def extended(answers: list[str], old: str, new: str) -> list[str]:
    """`answers` belong to the program `old`, of which `new` is the next step."""
    for first, second, third in _series(old, new):
        longer = [_continued(answer, first, second, third) for answer in answers]
        if longer != answers:
            return longer
        # A loop over the items shows one more answer.
        if len(answers) > 1 and second in answers[-1]:
            return [*answers, answers[-1].replace(second, third)]
    return [str(int(answer) + 1) if answer.isdigit() else _repeated(answer) for answer in answers]


def _series(old: str, new: str) -> list[tuple[str, str, str]]:
    """A copy of `name` is called `namex` and then `namey`, and the copies of a number rise evenly."""
    stems = [stem for stem in re.findall(r"(\w*)y\b", new) if re.search(rf"\b{stem}x\b", old)]
    series = [(stem, stem + "x", stem + "y") for stem in stems if stem]
    numbers = re.findall(r"\d+", new)
    for first, second, third in zip(numbers, numbers[1:], numbers[2:]):
        if int(third) - int(second) == int(second) - int(first) > 0 and new.count(third) > old.count(third):
            series.append((first, second, third))
    return series[::-1]


def _continued(answer: str, first: str, second: str, third: str) -> str:
    """What leads from the first item to the second also leads on to the third."""
    for recase in (str, str.upper, str.title):
        a, b, c = (recase(item) for item in (first, second, third))
        step = rf"(?s)({re.escape(a)})(?![xX])((?:(?!{re.escape(a)}).)*?){re.escape(b)}"
        longer = re.sub(step, r"\g<0>\g<2>" + c, answer)
        if longer != answer:
            return longer
    return answer


def _repeated(answer: str) -> str:
    """The longest part that stands twice in a row, with a separator between, comes a third time."""
    found = re.finditer(rf"(?s)(?=(.{{3,}})(.{{0,{MAX_SEPARATOR}}}?)\1)", answer)
    best = max(found, key=lambda it: len(it[1]), default=None)
    return answer[: best.start()] + best[1] + best[2] + answer[best.start() :] if best else answer
