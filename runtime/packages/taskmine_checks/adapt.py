"""Guesses the answers of a program from the example that is most like it. It knows nothing of the feature."""

from __future__ import annotations

import difflib
import functools
import re
from collections import Counter
from typing import Any, Callable, Dict

from .extend import extended

Example = Dict[str, Any]

# Escapes are pieces of their own, so that the `b` of `%5Bb` and of `\nb` counts as a word.
PIECE = re.compile(r"%(?:25)?[0-9A-F]{2}|\\x\w\w|\\u\w{4}|\\.|[A-Za-z]+|\d+|[\s\S]")
QUOTED = re.compile(r"""'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)\"""")
LIST = re.compile(r"\[([^\[\]]*)\]")
NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")


def ranked(program: str, examples: list[Example]) -> list[Example]:
    """The examples, with the likeliest parent of this twin first."""
    new = _pieces(program)
    counts = Counter(new)

    def distance(example: Example) -> tuple[bool, float]:
        old = _pieces(example["program"])
        if len(old) != len(new) or _outline(old) != _outline(new):
            return True, -sum((Counter(old) & counts).values()) / (len(old) + len(new))
        # A close twin keeps lengths, first letters and repeats, so a change in those speaks against the example.
        changes = [(before, after) for before, after in zip(old, new) if before != after]
        resized = sum(len(before) != len(after) for before, after in changes)
        unrelated = sum(len(before) > 1 and before.isalpha() and before[0] != after[0] for before, after in changes)
        pairs = set(zip(old, new))
        clashes = 2 * len(pairs) - len(set(old)) - len(set(new))
        return False, len(changes) / 10 + 3 * resized + 2 * unrelated + clashes

    return sorted(examples, key=distance)


def guess(program: str, examples: list[Example]) -> list[str]:
    """Uses the rule that best predicts the neighbouring examples from each other."""
    parent, *others = ranked(program, examples)
    alike = [other for other in others if _calls(other["program"]) == _calls(parent["program"])][:6]

    def hits(rule: Callable[[Example, str], list[str]]) -> int:
        return sum(rule(parent, other["program"]) == other["answers"] for other in alike)

    measured = _measured(program, [parent, *alike])
    smaller = _grown_from(program, examples)
    if smaller and not measured and _outline(_pieces(parent["program"])) != _outline(_pieces(program)):
        echoed = swapped(smaller, program)
        is_echo = echoed != smaller["answers"] or echoed[-1].startswith("raises ")
        return echoed if is_echo else extended(smaller["answers"], smaller["program"], program)
    return measured or max(RULES, key=hits)(parent, program)


def _grown_from(program: str, examples: list[Example]) -> Example | None:
    """The longest example that becomes this program by additions alone."""

    def is_within(example: Example) -> bool:
        rest = iter(_pieces(program))
        return all(piece in rest for piece in _pieces(example["program"]))

    return max(filter(is_within, examples), key=lambda example: len(example["program"]), default=None)


def swapped(example: Example, program: str, with_numbers: bool = True) -> list[str]:
    """The example's answers, with each word and number changed as it is in the program."""
    old, new = _pieces(example["program"]), _pieces(program)
    pairs = list(zip(old, new))
    if _outline(old) != _outline(new):
        blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        pairs = [pair for _, a, b, c, d in blocks if b - a == d - c for pair in zip(old[a:b], new[c:d])]
    swaps = {before: after for before, after in pairs if before != after and before.isalnum() and after.isalnum()}
    swaps = {before: after for before, after in swaps.items() if with_numbers or not before.isdigit()}
    for before, after in list(swaps.items()):
        for recase in (str.lower, str.upper, str.title):
            swaps.setdefault(recase(before), recase(after))
        if before.isdigit():
            for width in (1, 2):
                swaps.setdefault(str(int(before)).zfill(width), after.lstrip("0").zfill(width))
    literals = dict(zip(_literals(example["program"]), _literals(program)))
    return [_swap(answer, swaps, literals, set(old)) for answer in example["answers"]]


def _swap(answer: str, swaps: dict[str, str], literals: dict[str, str], of_program: set[str]) -> str:
    if answer.startswith("raises "):
        return answer
    # An answer that only echoes an input follows it, however much it has changed.
    if answer.replace(" ", "") in literals and answer.startswith("["):
        return literals[answer.replace(" ", "")].replace(",", ", ").replace(":", ": ")
    if answer[:1] in ("'", '"') and answer[1:-1] in literals and len(answer) > 2:
        return answer[0] + literals[answer[1:-1]] + answer[-1]
    pieces = PIECE.findall(answer)
    changed = []
    for at, piece in enumerate(pieces):
        is_article = piece == "a" and pieces[at - 1 : at + 2] == [" ", "a", " "] and pieces[at - 2] not in of_program
        changed.append(piece if is_article else swaps.get(piece) or _swap_within(piece, swaps, of_program))
    return "".join(changed)


def _swap_within(piece: str, swaps: dict[str, str], of_program: set[str]) -> str:
    """Follows a word that is several of the program's joined, or one of them cut or reversed."""
    if not piece.isalpha() or piece in of_program or piece in ("None", "True", "False", "true", "false", "null"):
        return piece
    words = sorted(filter(str.isalpha, {*swaps, *of_program}), key=len, reverse=True)
    parts = re.findall("|".join(words), piece)
    if "".join(parts) == piece:
        return "".join(swaps.get(part, part) for part in parts)
    for before, after in swaps.items():
        for step in (1, -1):
            at = before[::step].find(piece)
            if at >= 0 and len(before) == len(after):
                return after[::step][at : at + len(piece)]
    return piece


def _measured(program: str, alike: list[Example]) -> list[str] | None:
    """A number that is the same simple measure of the input in all these examples."""
    if not all(len(example["answers"]) == 1 and example["answers"][0].isdigit() for example in alike):
        return None
    numbers = [int(example["answers"][0]) for example in alike]
    # A lone small number fits some measure by chance.
    if len(set(numbers)) == 1 and numbers[0] < 10:
        return None
    measures = [_measures(example["program"]) for example in alike]
    for name, value in _measures(program).items():
        if [own.get(name) for own in measures] == numbers:
            return [str(value)]
    return None


def _measures(program: str) -> dict[str, int]:
    numbers = [int(number) for number in NUMBER.findall(program)][-8:]
    sizes = [len("".join(text)) for text in QUOTED.findall(program)]
    sizes += [items.count(",") + bool(items.strip()) for items in LIST.findall(program)]
    measures = {}
    for kind, values in (("number", numbers), ("size", sizes[-8:])):
        measures.update({f"{kind} {at}": value for at, value in enumerate(values)})
        measures.update({f"sum of {kind}": sum(values), f"largest {kind}": max(values, default=0)})
        for i, a in enumerate(values):
            measures.update({f"{kind} {i} + one": a + 1, f"{kind} {i} - one": a - 1})
            for j, b in enumerate(values):
                measures.update({f"{kind} {i}+{j}": a + b, f"{kind} {i}-{j}": a - b, f"{kind} {i}*{j}": a * b})
    return measures


@functools.lru_cache(maxsize=1024)
def _pieces(program: str) -> list[str]:
    return [piece for piece in PIECE.findall(program) if not piece.isspace()]


def _outline(pieces: list[str]) -> list[str]:
    return ["0" if piece.isdigit() else "a" if piece.isalpha() else piece for piece in pieces]


def _calls(program: str) -> list[str]:
    return re.findall(r"\w+(?=\()", program)


def _literals(program: str) -> list[str]:
    lists = [f"[{items.replace(' ', '')}]".replace('"', "'") for items in LIST.findall(program)]
    return ["".join(text) for text in QUOTED.findall(program)] + lists


RULES: list[Callable[[Example, str], list[str]]] = [
    swapped,
    lambda example, program: swapped(example, program, with_numbers=False),
    lambda example, _: list(example["answers"]),
]
