"""Cuts a test into programs: one for each assertion, with only the statements that it needs."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from .lab import Program

MAX_STEPS = 30
MAX_CHARACTERS = 3000


class Step(NamedTuple):
    """One statement. Its assertions have become calls of `show`."""

    text: str
    defines: frozenset[str]
    uses: frozenset[str]
    is_check: bool = False
    may_raise: bool = False
    """Whether it checks for an exception, and lets that through."""


class Script(NamedTuple):
    frame: str
    definitions: Sequence[Step]
    """What the test's file declares. A program takes those that it names."""
    steps: Sequence[Step]
    imports: Sequence[Step] = ()
    """What stands for the definitions in a program that they would make too long."""


class Seed(NamedTuple):
    program: Program
    may_raise: bool


def seeds(script: Script, position: int) -> list[Seed]:
    """The programs that end in one check. The second, if any, has all earlier steps, for their side effects."""
    check = script.steps[position]
    earlier = [step for step in script.steps[:position] if not step.may_raise]
    found: list[Seed] = []
    for steps in ([*_needed(earlier, check), check], [*earlier, check]):
        names = _free_names(steps)
        heads = [_named(script.definitions, names), *[_named(script.imports, names)] * bool(script.imports)]
        texts = ["\n".join(step.text for step in [*head, *steps]) for head in heads]
        short = [text for text in texts if len(text) <= MAX_CHARACTERS and len(steps) <= MAX_STEPS]
        found += [Seed(Program(script.frame, text), check.may_raise) for text in short[:1]]
    return list(dict.fromkeys(found))


def _needed(earlier: list[Step], check: Step) -> list[Step]:
    """The steps that make the check's variables, and those that may change them."""
    variables = {name for step in earlier for name in step.defines}
    taken = []
    needed = check.uses
    for step in reversed(earlier):
        may_change = not (step.is_check or _only_assigns(step) or (step.uses & variables).isdisjoint(needed))
        if may_change or not step.defines.isdisjoint(needed):
            taken.append(step)
            needed = (needed - step.defines) | step.uses
    return taken[::-1]


def _free_names(steps: list[Step]) -> set[str]:
    free: set[str] = set()
    for step in reversed(steps):
        free = (free - step.defines) | step.uses
    return free


def _only_assigns(step: Step) -> bool:
    """A decorated function does more: it may register itself. So does a call in Go that gives only an error."""
    return bool(step.defines - {"err"}) and not step.text.startswith(("@", "for", "while", "with", "if", "try"))


def _named(definitions: Sequence[Step], names: set[str]) -> list[Step]:
    needed = set(names)
    while True:
        taken = [step for step in definitions if not step.defines.isdisjoint(needed)]
        wider = needed.union(*(step.uses for step in taken))
        if wider == needed:
            return list(dict.fromkeys(taken))
        needed = wider
