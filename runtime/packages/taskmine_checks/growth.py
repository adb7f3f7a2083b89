"""Gives a program more of what it has: an item, a field, a line or a repeat of a text.

Much code only passes its input on, so that the answer to other words follows from the example. The answer to more
input does not. The example shows the first step of a growth, and the hidden check takes a later one.
"""

from __future__ import annotations

import functools
import random
import re
import string
from typing import Callable, Iterator

from . import tokens, twins
from .lab import Lab, Program
from .twins import LETTERS

MAX_GROWTHS = 5
STEPS = 3
MAX_REPEATED_CHARACTERS = 200
LINE_END = r"\n"

Growth = Callable[[int], str]
"""The program after so many steps."""


def of(program: Program, lab: Lab, seed: int) -> list[tuple[Program, Program]]:
    """Pairs of one step and three steps of a growth. Their counts of items are both odd or both even."""
    grower = _Grower(program, lab, seed)
    kinds = [list(grower.by_names()), list(grower.by_items()), list(grower.by_repeats()), list(grower.by_lines())]
    kinds += [list(grower.by_calls())] * lab.dialect.fills_by_calls
    for growths in kinds:
        random.Random(f"{seed} {program.id}").shuffle(growths)
    chosen = [growth for turn in range(MAX_GROWTHS) for growths in kinds for growth in growths[turn : turn + 1]]
    return [(program._replace(text=grow(1)), program._replace(text=grow(STEPS))) for grow in chosen[:MAX_GROWTHS]]


class _Grower:
    def __init__(self, program: Program, lab: Lab, seed: int) -> None:
        self._program = program
        self._lab = lab
        # What sets each copy apart. It rises, so that the copies stand in order, but by no rule.
        chance = random.Random(f"{seed} {program.id}")
        self._suffixes = sorted(chance.sample(string.ascii_lowercase, STEPS))
        self._increments = sorted(chance.sample(range(1, 9), STEPS))
        self._tokens = tokens.split(program.text, lab.dialect)

    def by_items(self) -> Iterator[Growth]:
        def grow(start: int, end: int, items: list[str], steps: int) -> str:
            return twins.with_items(self._tokens, start, end, items + self._copies(items[-1], steps))

        for start, end, items in twins.lists(self._tokens):
            if items and self._copies(items[-1], 1) != items[-1:]:
                yield functools.partial(grow, start, end, items)

    def by_calls(self) -> Iterator[Growth]:
        """A statement such as `list.Add("a")` is followed by others like it."""
        lines = self._program.text.split("\n")

        def grow(at: int, steps: int) -> str:
            return "\n".join([*lines[: at + 1], *self._copies(lines[at], steps), *lines[at + 1 :]])

        for at, line in enumerate(lines):
            if re.fullmatch(r"\w+\.\w+\(.*\);?( *//.*)?", line) and self._copies(line, 1) != [line]:
                yield functools.partial(grow, at)

    def by_repeats(self) -> Iterator[Growth]:
        def grow(position: int, separator: str, steps: int) -> str:
            contents = tokens.unquote(self._tokens[position].text)[1]
            return self._with_text(position, separator.join([contents] * (steps + 1)))

        for position, token in enumerate(self._tokens):
            contents = tokens.unquote(token.text)[1] if token.kind == "text" else ""
            # A text of one word is mostly a name, which means nothing once it is doubled.
            separator = re.search(r"[&;,/|]|\\n| ", contents)
            if not separator or len(contents) > MAX_REPEATED_CHARACTERS:
                continue
            # Two separators in a row mean something else than one.
            if not contents.startswith(separator[0]) and not contents.endswith(separator[0]):
                yield functools.partial(grow, position, separator[0])

    def by_lines(self) -> Iterator[Growth]:
        """A text of several lines, such as a document for a parser, gets more lines like one of them."""

        def grow(position: int, at: int, steps: int) -> str:
            lines = tokens.unquote(self._tokens[position].text)[1].split(LINE_END)
            lines[at + 1 : at + 1] = [self._other_line(lines[at], step) for step in range(steps)]
            return self._with_text(position, LINE_END.join(lines))

        for position, token in enumerate(self._tokens):
            lines = tokens.unquote(token.text)[1].split(LINE_END) if token.kind == "text" else []
            for at, line in enumerate(lines if len(lines) > 1 else []):
                if "\\" not in line and self._other_line(line, 0) != line:
                    yield functools.partial(grow, position, at)

    def _with_text(self, position: int, contents: str) -> str:
        opening, _, closing = tokens.unquote(self._tokens[position].text)
        text = opening + contents + closing
        return tokens.join(self._tokens[:position]) + text + tokens.join(self._tokens[position + 1 :])

    def _other_line(self, line: str, step: int) -> str:
        """Its first word or number that the project does not name changes, so that it is no duplicate."""
        for found in re.finditer(r"[A-Za-z]+|\d{1,9}", line):
            piece = found[0]
            if piece.lower() not in self._lab.vocabulary:
                other = str(int(piece) + self._increments[step]) if piece.isdecimal() else piece + self._suffixes[step]
                return line[: found.start()] + other + line[found.end() :]
        return line

    def by_names(self) -> Iterator[Growth]:
        """A name that stands in several places, such as a field's, gets a copy in each."""
        quoted = [token.text for token in self._tokens if token.kind == "text"]
        for name in sorted({word for text in quoted for word in re.findall(r"\b[A-Za-z]\w*", tokens.unquote(text)[1])}):
            if len(re.findall(rf"\b{name}\b", self._program.text)) > 1:
                yield functools.partial(self._with_copies_of, name)

    def _with_copies_of(self, name: str, steps: int) -> str:
        mention = re.compile(rf"\b{name}\b")
        names = [name + letter for letter in self._suffixes[:steps]]
        parts = self._tokens
        # The copies go to the end of their groups, so the later groups come first.
        for start, end, items in sorted(tokens.groups(parts), key=lambda group: -group[1]):
            is_entry = re.compile(rf"""['"]?{name}['"]?\s*[:=]""")
            is_listed = parts[start].text == "[" and len(items) > 1
            own = [item for item in items if is_entry.match(item) or (is_listed and item.strip("'\"") == name)]
            copies = "".join(f", {mention.sub(new, item)}" for item in own[:1] for new in names)
            last = max(at for at in range(start, end) if parts[at].text.strip(", \t\n"))
            parts = [*parts[: last + 1], tokens.Token("other", copies), *parts[last + 1 :]]
        declaration = re.compile(rf"(?m)^[ \t]+{name} = .*[^,(\[{{\n]$")
        return declaration.sub(
            lambda line: "\n".join([line[0], *(mention.sub(new, line[0]) for new in names)]), tokens.join(parts)
        )

    def _copies(self, item: str, count: int) -> list[str]:
        """Further items like this one. Each starts otherwise, so that none is taken for a duplicate."""
        parts = tokens.split(item, self._lab.dialect)
        is_key = len(parts) > 1 and parts[0].kind == "name" and parts[1].text == ":"
        first = next((at for at, token in enumerate(parts) if is_key or token.kind in ("text", "number")), None)
        if first is None:
            return [item] * count
        copies = []
        for step in range(count):
            token = parts[first]
            if token.kind == "number":
                whole, point, fraction = token.text.partition(".")
                other = f"{int(whole) + self._increments[step]}{point}{fraction}"
            else:
                words = list(LETTERS.finditer(token.text))
                at = words[-1].end() if words and "\\" not in token.text else len(token.text) - 1
                other = token.text[:at] + self._suffixes[step] + token.text[at:]
            copies.append(tokens.join([*parts[:first], token._replace(text=other), *parts[first + 1 :]]))
        return copies
