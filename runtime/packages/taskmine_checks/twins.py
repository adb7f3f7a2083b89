"""Gives a program other inputs of the same kind. Types, signs and emptiness stay."""

from __future__ import annotations

import random
import re
import string
from collections import Counter
from typing import Iterator, TypeVar

from . import tokens
from .lab import Lab, Program
from .tokens import Token
from .vocabulary import TERM

# In a text, escapes and the directives of a format stay as they are.
ESCAPE = r"\\(?:x\w\w|u\{\w+\}|u\w{4}|U\w{8}|N\{[^}]*\}|\d+|[\s\S])"
FORMAT = r"%[0-9A-F]{2}|%[-#0+]*[\d*]*(?:\.\d+)?[A-Za-z]|(?<=\))[sdr]\b|[:!][^\s{}:]{1,8}\}|^[<>^+,]*\d*\.\d+[efg%]$"
LETTERS = re.compile(r"[A-Za-z]+")
ENTRY = re.compile(r"""(\w+|'[^']*'|"[^"]*") *:[^:]""")
# How a list starts in Go and Java.
TYPED_LIST = re.compile(r"(?:\[\](?:[\w.*]+| ?| \w+ = )\{|\b(?:List\.of|Arrays\.asList)\()$")
EXPONENT = re.compile(r"(?:\*\*|<<|\.pow\(|\d[eE][+-]) *(\d{1,4})\b")
# Calls whose numbers are the ends of a range.
RANGE_CALL = re.compile(r"range|slice|substring|sublist|between|clamp|interval", re.IGNORECASE)
SLICE = re.compile(r"\[ *-?\d+ *: *-?\d")
MAX_DIGITS = 15
# A solution may carry at these, though the reference has no branch there.
CARRIES = {"month": 12, "hour": 24, "minute": 60, "second": 60}

Item = TypeVar("Item")


class Twins:
    def __init__(self, program: Program, lab: Lab, seed: int) -> None:
        self._program = program
        self._lab = lab
        self._tokens = _with_fixed_minus_one(tokens.split(program.text, lab.dialect))
        self._chance = random.Random(f"{seed} {program.id}")
        terms = sorted({term for term in TERM.findall(program.text) if term.lower() in lab.vocabulary}, reverse=True)
        fixed = "|".join([ESCAPE, FORMAT, *map(re.escape, terms)])
        self._piece = re.compile(rf"({fixed})|([A-Za-z]+)|(\d+)")
        pieces = [found for token in self._tokens for found in self._pieces(token)]
        self._words = sorted({found[2].lower() for found in pieces if found[2]})
        self._free_words = [word for word in self._words if word not in lab.vocabulary]
        digits = [found[3] for found in pieces if found[3]]
        digits += [token.text.partition(".")[0] for token in self._tokens if token.kind == "number"]
        # Another exponent is another order of magnitude, at which a table may end.
        self._exponents = {int(number) for number in EXPONENT.findall(program.text)}
        self._numbers = sorted({int(number) for number in digits if len(number) <= MAX_DIGITS} - {0})
        self._carries = [number for unit, number in CARRIES.items() if unit in program.text.lower()]
        listed = list(lists(self._tokens))
        free = [token for at, token in enumerate(self._tokens) if not any(a < at < b for a, b, _ in listed)]
        self._sizes = {int(token.text) for token in free if token.kind == "number" and token.text.isdecimal()}
        self._lengths = [len(items) for *_, items in listed]
        self._lengths += [len(tokens.unquote(token.text)[1]) for token in self._tokens if token.kind == "text"]
        self._lengths += [len(token.text.partition(".")[2]) for token in self._tokens if token.kind == "number"]
        self._indexes = _indexes([items for *_, items in listed], self._tokens)
        self._sizes |= self._indexes

    def close(self) -> list[Program]:
        """Other words and numbers, in the same order among each other, and of the same lengths."""
        above_one = [number for number in self._numbers if number > 1]
        texts = [
            self._rewritten(self._new_words(self._free_words), self._new_numbers(self._numbers)),
            self._rewritten(self._new_words(self._free_words), self._new_numbers(above_one)),
            self._rewritten(self._new_words(self._free_words), {}),
            self._rewritten({}, self._new_numbers(above_one)),
            self._rewritten(self._new_words(self._some(self._free_words, 1)), {}),
        ]
        return self._programs(texts)

    def bold(self) -> list[Program]:
        """One change each, after which the answer may no longer follow from this program's."""
        texts = [self._rewritten({}, self._new_numbers([number])) for number in self._some(self._numbers, 1)]
        for word in self._some([word for word in self._free_words if len(word) > 1], 1):
            texts.append(self._rewritten({word: word + self._letters(2)}, {}))
        texts += self._some(list(self._with_one_other_literal()), 3)
        return self._programs(texts)

    def _pieces(self, token: Token) -> list[re.Match[str]]:
        return list(self._piece.finditer(tokens.unquote(token.text)[1])) if token.kind == "text" else []

    def _programs(self, texts: list[str]) -> list[Program]:
        return [self._program._replace(text=text) for text in dict.fromkeys(texts) if text != self._program.text]

    def _some(self, choices: list[Item], count: int) -> list[Item]:
        return self._chance.sample(choices, min(count, len(choices)))

    def _letters(self, count: int) -> str:
        return "".join(self._chance.choice(string.ascii_lowercase) for _ in range(count))

    def _new_words(self, words: list[str]) -> dict[str, str]:
        """A word keeps its place in the alphabet, since a solution that sorts must fare as on the example."""
        taken = {word.lower() for word in LETTERS.findall(self._program.text)} | self._lab.vocabulary
        new: dict[str, str] = {}
        for word in reversed(words):
            for _ in range(12):
                kept = self._chance.randint(min(1, len(word) - 1), len(word) - 1)
                other = word[:kept] + self._letters(len(word) - kept)
                if len(word) == 1:
                    other = chr(min(ord(word) + self._chance.randint(1, 6), ord("z")))
                order = [{**new, word: other}.get(each, each) for each in self._words]
                if other not in taken and order == sorted(order):
                    new[word] = other
                    taken.add(other)
                    break
        return new

    def _new_numbers(self, numbers: list[int]) -> dict[int, int]:
        """A number stays odd or even, and keeps its digits' count and its place among the others and the carries.

        One that may be a size also keeps its place among the lengths of the texts, lists and fractions.
        """
        new: dict[int, int] = {}
        for number in reversed(numbers):
            marks = self._carries + (self._lengths if number in self._sizes else [])
            order = [new.get(each, each) for each in self._numbers] + marks
            above = min([each for each in order if each > number] + [10 ** len(str(number))])
            below = max([each for each in order if each < number] + [10 ** (len(str(number)) - 1) - 1, 1])
            is_year = 1900 <= number <= 2100
            reach = 4 if is_year else max(4, number // 12)
            higher = range(number + 2, min(above, number + reach + 1), 2)
            choices = higher or range(number - 2, max(below, number - reach - 1), -2)
            if choices and number not in marks and number not in self._exponents:
                new[number] = self._chance.choice(choices)
        return new

    def _rewritten(self, words: dict[str, str], numbers: dict[int, int]) -> str:
        def word(old: str) -> str:
            return _in_case_of(old, words.get(old.lower(), old))

        def number(old: str) -> str:
            return str(numbers.get(int(old), int(old))).zfill(len(old)) if len(old) <= MAX_DIGITS else old

        def piece(found: re.Match[str]) -> str:
            return word(found[2]) if found[2] else number(found[3]) if found[3] else found[0]

        parts = []
        for token in self._tokens:
            if token.kind == "text":
                opening, contents, closing = tokens.unquote(token.text)
                parts.append(opening + self._piece.sub(piece, contents) + closing)
            elif token.kind == "number":
                whole, point, fraction = token.text.partition(".")
                parts.append(number(whole) + point + fraction)
            elif token.kind == "name" and self._lab.dialect.has_names_in_texts and not _is_ours(token.text):
                parts.append(LETTERS.sub(lambda found: word(found[0]), token.text))
            else:
                parts.append(token.text)
        return "".join(parts)

    def _with_one_other_literal(self) -> Iterator[str]:
        truths = self._lab.dialect.truths
        for position, token in enumerate(self._tokens):
            other = None
            if token.kind == "number" and token.text.isdecimal() and int(token.text) in self._exponents:
                continue
            if token.kind == "number" and token.text.strip("0.") and len(token.text) <= MAX_DIGITS:
                other = self._nearby(token.text)
                low, high = sorted([float(token.text), float(other)])
                ends = self._lengths if float(token.text) in self._indexes else []
                neighbours = self._other_options(position) + self._other_bounds(position)
                if any(low <= mark <= high for mark in self._carries + ends + neighbours):
                    continue
            elif token.kind == "name" and token.text in truths:
                other = truths[token.text == truths[0]]
            elif token.kind == "text":
                other = self._with_one_other_piece(token)
            if other:
                yield tokens.join([*self._tokens[:position], token._replace(text=other), *self._tokens[position + 1 :]])

    def _other_options(self, position: int) -> list[float]:
        """Options such as `min=1, max=5` may be valid only in their order."""
        given = {
            at: float(token.text)
            for at, token in enumerate(self._tokens)
            if token.kind == "number" and self._tokens[at - 1].text == "="
        }
        return [value for at, value in given.items() if at != position] if position in given else []

    def _other_bounds(self, position: int) -> list[float]:
        """A range whose ends meet or pass each other is a case of its own, though the reference may have no branch."""
        around = ((start, end) for start, end, _ in tokens.groups(self._tokens) if start < position < end)
        start, end = next(around, (0, 0))
        is_range_call = RANGE_CALL.search(self._tokens[start - 1].text)
        is_slice = SLICE.match(tokens.join(self._tokens[start:end]))
        if not (is_range_call or is_slice):
            return []
        others = [self._tokens[at] for at in range(start, end) if at != position]
        return [float(token.text) for token in others if token.kind == "number"]

    def _with_one_other_piece(self, token: Token) -> str | None:
        # A word that comes twice in one text may refer to itself, as a variable in a template does.
        counts = Counter(found[2] for found in self._pieces(token) if found[2])
        single = [word for word, count in counts.items() if count == 1 and word.lower() in self._free_words]
        pieces = [found for found in self._pieces(token) if found[3] or found[2] in single]
        if not pieces:
            return None
        found = self._chance.choice(pieces)
        is_number = bool(found[3]) and len(found[3]) <= MAX_DIGITS
        other = self._nearby(found[3]) if is_number else _in_case_of(found[0], self._letters(len(found[0])))
        opening, contents, closing = tokens.unquote(token.text)
        return opening + contents[: found.start()] + other + contents[found.end() :] + closing

    def _nearby(self, number: str) -> str:
        """The last digit stays odd or even. It becomes neither 0 nor, behind a point, 5, at which roundings differ."""
        last = int(number[-1])
        digits = [each for each in range(1, 10) if abs(each - last) in (2, 4) and (each != 5 or "." not in number)]
        return number[:-1] + str(self._chance.choice(digits))


def _with_fixed_minus_one(parts: list[Token]) -> list[Token]:
    """-1 mostly stands for "all", "none" or "the last", and no other negative number need do so."""
    texts_before = ["", *(token.text for token in parts)]
    return [
        token._replace(kind="fixed") if (before, token.text) == ("-", "1") else token
        for before, token in zip(texts_before, parts)
    ]


def _indexes(listed: list[list[str]], parts: list[Token]) -> set[int]:
    """The numbers of the lists that could point into a text, or into another list."""
    texts = [len(tokens.unquote(token.text)[1]) for token in parts if token.kind == "text"]
    found = set()
    for items in listed:
        numbers = {int(item) for item in items if item.isdecimal() and len(item) <= MAX_DIGITS}
        lengths = texts + [len(other) for other in listed if other is not items]
        if numbers and all(item.isdecimal() for item in items) and max(numbers) < max(lengths, default=0):
            found |= numbers
    return found


def lists(parts: list[Token]) -> Iterator[tuple[int, int, list[str]]]:
    """The bracketed groups that are lists or tables of values, and not an index, a block or the arguments of a call."""
    for start, end, items in tokens.groups(parts):
        before = parts[start - 1] if start else Token("other", " ")
        is_applied = before.kind in ("name", "text") or before.text in (")", "]")
        is_list = {"[": True, "(": len(items) > 1, "{": all(ENTRY.match(item) for item in items)}
        is_typed_list = TYPED_LIST.search(tokens.join(parts[max(start - 8, 0) : start + 1]))
        if is_typed_list or (not is_applied and is_list.get(parts[start].text)):
            yield start, end, items


def with_items(parts: list[Token], start: int, end: int, items: list[str]) -> str:
    return tokens.join(parts[: start + 1]) + ", ".join(items) + tokens.join(parts[end:])


def _in_case_of(model: str, word: str) -> str:
    capitals = [letter.isupper() for letter in model] + [model.isupper()] * len(word)
    return "".join(letter.upper() if is_capital else letter.lower() for letter, is_capital in zip(word, capitals))


def _is_ours(name: str) -> bool:
    return name.startswith("show") or name == "capsys"
