"""Calls the solution as no test does: with a wrong type, an argument more or less, or once too often.

Such a program is worth showing only if the solution has a branch for it, as it has for the errors that it raises.
"""

from __future__ import annotations

import random
from typing import Iterator

from . import tokens, twins
from .lab import Lab, Program, Result


def of(parent: Result, lab: Lab, seed: int) -> list[Program]:
    """In a random order, but those that change a call of the solution's own functions first."""
    chance = random.Random(f"{seed} {parent.program.id}")
    parts = tokens.split(parent.program.text, lab.dialect)
    entered = {name for function in parent.functions for name in function.split(".")}
    direct = list(_with_a_line_repeated(parent.program.text))
    indirect: list[str] = []
    for start, end, items in tokens.groups(parts):
        called = parts[start - 1]
        if parts[start].text != "(" or called.kind != "name" or called.text.startswith("show"):
            continue
        line = tokens.join(parts[:end]).count("\n")
        for arguments in _other_arguments(items, lab.options.get(called.text, []), lab.dialect.odd_values):
            text = twins.with_items(parts, start, end, arguments)
            # An error is an answer only if the last statement raises it.
            (direct if called.text in entered else indirect).extend(dict.fromkeys([text, _up_to(text, line)]))
    chance.shuffle(direct)
    chance.shuffle(indirect)
    return [parent.program._replace(text=text) for text in direct + indirect]


def _other_arguments(items: list[str], options: list[str], odd_values: tuple[str, ...]) -> Iterator[list[str]]:
    for position, item in enumerate(items):
        for value in odd_values:
            yield [*items[:position], _keyword(item) + value, *items[position + 1 :]]
    if items:
        yield items[:-1]
        yield [items[0], *items]
    unused = [option for option in options if _keyword(option) not in map(_keyword, items)]
    keywords = dict.fromkeys(map(_keyword, unused))
    for option in unused + [keyword + value for keyword in keywords for value in odd_values]:
        yield [*items, option]


def _keyword(argument: str) -> str:
    """The name of a keyword argument with its sign, or nothing."""
    name, sign, value = argument.partition("=")
    return name + sign if sign and name.isidentifier() and not value.startswith("=") else ""


def _with_a_line_repeated(text: str) -> Iterator[str]:
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if line[:1].isalpha() and line.endswith((")", "]")):
            yield "\n".join([*lines[: number + 1], line])
            yield "\n".join([*lines[: number + 1], *lines[number:]])


def _up_to(text: str, last_line: int) -> str:
    return "\n".join(text.split("\n")[: last_line + 1])
