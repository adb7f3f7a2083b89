"""What a language supplies, so that checks can be made for it."""

from __future__ import annotations

import hashlib
import re
from typing import NamedTuple, Protocol, Sequence

from taskmine_grader.answers import RAISES

from .tokens import Dialect

QUOTED = re.compile(r"""'(?:[^'\\]|\\.)+'|"(?:[^"\\]|\\.)+\"""")
SIGNS = re.compile(
    r"(?i)(?<![\w.])(?:-(?=\d)|0(?![\w.]))|\b(?:true|false|none|nil|null|undefined|nan|inf|ok|err|some)\b"
)
EMPTY = re.compile(r"""\[\]|\(\)|\{\}|''|\"\"""")


class Program(NamedTuple):
    frame: str
    """The test file in whose place it runs. A program that stands alone has none."""
    text: str

    @property
    def id(self) -> str:
        return "check::" + hashlib.sha256(ascii(tuple(self)).encode()).hexdigest()[:10]


class Result(NamedTuple):
    """What a program did on the reference solution."""

    program: Program
    answers: list[str]
    branches: frozenset[str]
    """The statements and branches of the solution that it took."""
    path: frozenset[str]
    """The branches, and the type, sign and emptiness of the values in them where the language tells those."""
    functions: list[str]
    """The functions of the solution, in the order in which it entered them."""
    values: str
    """A hash of the values that the solution handled."""
    accidents: frozenset[str]
    """The exceptions among its answers that the project did not raise on purpose."""

    @property
    def signature(self) -> tuple[frozenset[str], frozenset[str]]:
        """Programs with the same signature demand the same of a solution."""
        return self.path, frozenset(sign for answer in self.answers for sign in _signs(answer))


class Slip(NamedTuple):
    """A small fault that guides the search for checks. The gate `strong` counts others."""

    number: int
    branch: str
    """A program that does not take this branch cannot notice it."""


class Lab(Protocol):
    dialect: Dialect
    slips: list[Slip]
    nudges: list[Slip]
    """Changes of every quotient in its last digit. They are no faults, and lie on no one branch."""
    vocabulary: set[str]
    """The words and terms, in lower case, to which the project may give a meaning."""
    literals: list[str]
    """The texts and numbers of the solution, as source code."""
    options: dict[str, list[str]]
    """For the name of a function, arguments that can be added to its calls."""
    guards: dict[str, str]
    """For a branch, one that a program has to take before it."""

    def run(self, batches: Sequence[Sequence[Program]]) -> list[Result]:
        """Leaves out the programs that break off, take long, or depend on chance."""

    def run_as_graded(self, programs: Sequence[Program]) -> list[Result]:
        """Runs programs that have run before, now with only the company that they have in a grading."""

    def first_to_notice(self, slip: Slip, results: Sequence[Result]) -> Result | None: ...

    def passed_unsolved(self, results: Sequence[Result]) -> list[Result]:
        """Those that get the same answers while the solution is missing."""


def _signs(answer: str) -> list[str]:
    """What kind of answer it is: which exception, or which signs, truths and empty parts it has."""
    if answer.startswith(RAISES):
        return [answer]
    return SIGNS.findall(QUOTED.sub("T", answer)) + EMPTY.findall(QUOTED.sub("T", answer))
