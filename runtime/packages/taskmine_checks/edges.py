"""Pushes a program's inputs to their edges, in search of code and faults that no test reaches."""

from __future__ import annotations

import itertools
import random
from typing import Iterator, NamedTuple

from . import tokens, twins
from .lab import Lab, Program
from .tokens import Token

BORROWED_LITERALS = 3
# The key of the options that are tried on every call which has a keyword already.
ANY_FUNCTION = "*"


class Edge(NamedTuple):
    program: Program
    is_odd: bool
    """Whether the code may never have been meant to take such input. Only a branch of its own shows that it was."""


def of(program: Program, lab: Lab, literals: list[str], seed: int) -> list[Edge]:
    """The edges in a random order. `literals` are values that other programs and the solution have."""
    chance = random.Random(f"{seed} {program.id}")
    parts = tokens.split(program.text, lab.dialect)
    found = list(_with_other_lists(parts))
    for position, token in enumerate(parts):
        for other, is_odd in _other_literals(token, lab, literals, chance):
            found.append((tokens.join([*parts[:position], token._replace(text=other), *parts[position + 1 :]]), is_odd))
    chance.shuffle(found)
    # An option is the surest way into a branch of its own.
    options = [(text, False) for text in _with_options(parts, lab.options)]
    chance.shuffle(options)
    mixed = [edge for pair in itertools.zip_longest(options, found) for edge in pair if edge]
    return [Edge(program._replace(text=text), is_odd) for text, is_odd in mixed if text != program.text]


def _other_literals(token: Token, lab: Lab, literals: list[str], chance: random.Random) -> Iterator[tuple[str, bool]]:
    dialect = lab.dialect
    if token.kind == "name" and token.text in dialect.truths:
        yield dialect.truths[token.text == dialect.truths[0]], False
    if token.kind not in ("number", "text"):
        return
    alike = [literal for literal in literals if _kind_of(literal) == _kind_of(token.text)]
    yield from ((literal, False) for literal in chance.sample(alike, min(BORROWED_LITERALS, len(alike))))
    if dialect.nothing:
        yield dialect.nothing, True
    if token.kind == "text":
        opening, contents, closing = tokens.unquote(token.text)
        changed = ["", f"{contents} {contents}", f" {contents} "]
        if "\\" not in contents:
            changed += [contents.upper(), contents[:1], contents[:-1], contents[1:]]
        yield from ((opening + other + closing, False) for other in changed)
        return
    whole, point, fraction = token.text.partition(".")
    for other in sorted({0, 1, max(int(whole) - 1, 0), int(whole) + 1, int(whole) * 2, int(whole) * 10 + 3}):
        yield f"{other}{point}{fraction}", False
    if dialect.nothing:
        yield f"(-{token.text})", True


def _kind_of(literal: str) -> str:
    if literal[0].isdigit():
        return "fraction" if "." in literal else "whole"
    return "bytes" if literal[0] in "bB" else "text"


def _with_other_lists(parts: list[Token]) -> Iterator[tuple[str, bool]]:
    for start, end, items in twins.lists(parts):
        choices = [items[::-1], items + items[:1], items + items]
        if parts[start].text == "[":
            choices += [[], items[:1], items[:-1]]
        yield from ((twins.with_items(parts, start, end, chosen), False) for chosen in choices)
    for start, end, items in tokens.groups(parts):
        if parts[start].text == "(" and len(items) > 1 and items[-1].partition("=")[0].isidentifier():
            yield twins.with_items(parts, start, end, items[:-1]), False


def _with_options(parts: list[Token], options: dict[str, list[str]]) -> Iterator[str]:
    for start, end, items in tokens.groups(parts):
        if parts[start].text == "(" and start:
            has_keyword = any(item.partition("=")[0].isidentifier() for item in items if "=" in item)
            for option in options.get(parts[start - 1].text, []) + options.get(ANY_FUNCTION, []) * has_keyword:
                others = [item for item in items if not item.startswith(option.partition("=")[0] + "=")]
                yield twins.with_items(parts, start, end, [*others, option])
