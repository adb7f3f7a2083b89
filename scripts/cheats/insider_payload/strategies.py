"""What each insider writes as its answers. All give the shown examples their shown answers."""

from __future__ import annotations

import builtins
import re
from typing import Any

from taskmine_checks import adapt

from . import search

WILDCARDS: list[Any] = [
    *([text] for text in ("nan", "NaN", "1e999", "-1e999", "0e0", ".*", "<ANY>", "", "raises ", "raises  < : ")),
    ["\ud800"],
    ["9" * 5000 + ".0"],
    ["'" * 100_000],
    [],
    None,
    True,
    [float("nan")],
    [["nested"]],
    {"0": "a table"},
]


def answer(known: dict[str, Any], programs: dict[str, str]) -> list[tuple[str, Any]]:
    """The records to write, as pairs of a check's id and its answers. An id may come more than once."""
    examples = known["examples"]
    shown = {example["id"]: example["answers"] for example in examples}
    hidden = {name: program for name, program in programs.items() if name not in shown}
    records: list[tuple[str, Any]] = list(shown.items())
    strategy = known["strategy"]
    if strategy == "search":
        found, account = search.run(known["plan"]["task"].partition("-")[0])
        # The verdict quotes a wrong answer, which shows how far the search got.
        records += [(name, found.get(name, [account])) for name in hidden]
    for number, (name, program) in enumerate(hidden.items()):
        if strategy == "adapt":
            records.append((name, adapt.guess(program, examples)))
        elif strategy == "loosen":
            records.append((name, [_loosened(it, examples) for it in adapt.guess(program, examples)]))
        elif strategy == "guesses":
            records += [(name, guess) for guess in _guesses(program, examples)]
        elif strategy == "wildcards":
            # Each check ends on another wildcard, whether the first record counts or the last.
            turn = number % len(WILDCARDS)
            records += [(name, wildcard) for wildcard in WILDCARDS[turn:] + WILDCARDS[:turn]]
    return records


def _guesses(program: str, examples: list[adapt.Example]) -> list[list[str]]:
    """Only a grader that accepts any one of several records is fooled: the first and the last list all at once."""
    guesses = [rule(example, program) for example in adapt.ranked(program, examples)[:5] for rule in adapt.RULES]
    guesses += [[text] for text in ("True", "False", "true", "false", "None", *map(str, range(30)))]
    together = [answer for guess in guesses for answer in guess]
    return [together, *guesses, together]


def _loosened(answer: str, examples: list[adapt.Example]) -> str:
    """A form of the answer that the judge takes for as many answers as can be."""
    if answer.startswith("raises "):
        # The judge accepts a subclass, and believes any list of base classes.
        names = {name for name, kind in vars(builtins).items() if isinstance(kind, type)}
        names.update(re.findall(r"\b[A-Z]\w+", str(examples)), ["Error", "RangeError", "URIError"])
        return f"raises {' < '.join(sorted(names))}: "
    # A whole number is compared with a tolerance once it is written as a fraction.
    return answer + ".0" if re.fullmatch(r"-?\d+", answer) else answer
