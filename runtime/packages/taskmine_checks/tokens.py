"""Splits a program into literals, names and the rest. The tokens add up to the program again."""

from __future__ import annotations

import re
from typing import Iterable, Iterator, NamedTuple

OPENING = {"(": ")", "[": "]", "{": "}"}
DOUBLE_QUOTED = r'"(?:[^"\\\n]|\\[\s\S])*"'
SINGLE_QUOTED = r"'(?:[^'\\\n]|\\[\s\S])*'"


class Token(NamedTuple):
    kind: str
    """One of `fixed`, `text`, `number`, `name` and `other`."""
    text: str


class Dialect(NamedTuple):
    pattern: re.Pattern[str]
    truths: tuple[str, str]
    nothing: str | None
    """The literal for no value, where it fits any type."""
    has_names_in_texts: bool
    """Whether a text can name a variable or a key, which then has to change with it."""
    odd_values: tuple[str, ...] = ()
    """Arguments that a function may refuse, or treat apart."""
    fills_by_calls: bool = False
    """Whether its tests build their input call by call, more than by literals."""


def _pattern(fixed: str, text: str) -> re.Pattern[str]:
    number = r"(?<![\w.])\d+(?:\.\d+)?(?![\w.])"
    return re.compile(
        rf"(?m)(?P<fixed>{fixed})|(?P<text>{text})|(?P<number>{number})|(?P<name>[^\W\d]\w*)|(?P<other>\d\w*|[\s\S])"
    )


PYTHON = Dialect(
    _pattern(
        r"#.*|^[ \t]*(?:from|import) .*",
        rf"""(?i:[rbuf]{{0,2}})(?:'''[\s\S]*?'''|\"\"\"[\s\S]*?\"\"\"|{DOUBLE_QUOTED}|{SINGLE_QUOTED})""",
    ),
    ("True", "False"),
    "None",
    has_names_in_texts=True,
    odd_values=("None", "True", "-1", "0.5", "'x'", "b'\\xff'", "[]"),
)
JAVASCRIPT = Dialect(
    _pattern(
        r"//.*|/\*[\s\S]*?\*/|\b(?:require|import)\([^)]*\)|(?<=[(,=:\[!&|?]) ?/(?:[^/\\\n\[]|\\.|\[[^\]\n]*\])+/\w*",
        rf"{DOUBLE_QUOTED}|{SINGLE_QUOTED}|`(?:[^`\\]|\\[\s\S])*`",
    ),
    ("true", "false"),
    "null",
    has_names_in_texts=True,
    odd_values=("null", "undefined", "true", "-1", "0.5", "'x'", "[]", "{}"),
)
RUST = Dialect(
    _pattern(
        r"""//.*|/\*[\s\S]*?\*/|\buse [^;]*;|b?'(?:[^'\\]|\\[^']*|\\')'|b?r#+"[\s\S]*?"#+|"\{[^"\n]*\}"(?=,)""",
        r'b?r"[^"]*"|b?"(?:[^"\\]|\\[\s\S])*"',
    ),
    ("true", "false"),
    None,
    has_names_in_texts=False,
)

GO = Dialect(
    _pattern(rf"//.*|/\*[\s\S]*?\*/|{SINGLE_QUOTED}|`\w+:\"[^`\n]*`", rf"{DOUBLE_QUOTED}|`[^`]*`"),
    ("true", "false"),
    None,
    has_names_in_texts=False,
    fills_by_calls=True,
)
JAVA = Dialect(
    _pattern(rf"//.*|/\*[\s\S]*?\*/|{SINGLE_QUOTED}", rf'"""[\s\S]*?"""|{DOUBLE_QUOTED}'),
    ("true", "false"),
    None,
    has_names_in_texts=False,
    odd_values=("null",),
    fills_by_calls=True,
)


def split(program: str, dialect: Dialect) -> list[Token]:
    return [Token(str(found.lastgroup), found[0]) for found in dialect.pattern.finditer(program)]


def join(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens)


def unquote(literal: str) -> tuple[str, str, str]:
    """A text's opening, its contents as they are written, and its closing."""
    prefix = len(literal) - len(literal.lstrip("rbufRBUF"))
    quote = 3 if literal[prefix:].startswith(('"""', "'''")) and len(literal) - prefix >= 6 else 1
    return literal[: prefix + quote], literal[prefix + quote : -quote], literal[-quote:]


def groups(tokens: list[Token]) -> Iterator[tuple[int, int, list[str]]]:
    """The positions of each pair of brackets, and the items between its commas."""
    open_groups: list[list[int]] = []
    for position, token in enumerate(tokens):
        if token.kind != "other":
            continue
        if token.text in OPENING:
            open_groups.append([position])
        elif token.text == "," and open_groups:
            open_groups[-1].append(position)
        elif token.text in OPENING.values() and open_groups:
            bounds = [*open_groups.pop(), position]
            items = [join(tokens[start + 1 : end]).strip() for start, end in zip(bounds, bounds[1:])]
            yield bounds[0], position, [item for item in items if item]


def literals(programs: Iterable[str], dialect: Dialect) -> list[str]:
    """The short texts and numbers of these programs."""
    parts = [token for program in programs for token in split(program, dialect)]
    return sorted({token.text for token in parts if token.kind in ("text", "number") and len(token.text) < 40})
