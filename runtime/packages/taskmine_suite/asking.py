"""Has a runner answer the programs of checks. The answers come back in a file, which is read as data."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

from .context import Question, RunContext, Runner

ANSWER = re.compile(r"(?m)^([0-9a-f]+)( =(?: x(?:[0-9a-f]{2})*)*)?$")


class Asked(NamedTuple):
    answers: dict[str, list[str]]
    started: set[str]
    """The checks whose programs began. One of those without an answer has hung or crashed."""


def ask(context: RunContext, runner: Runner, questions: Sequence[Question], is_traced: bool = False) -> Asked:
    """The runner has been given these questions, and has been built."""
    asked = Asked({}, set())
    if not questions:
        return asked
    names = context.folder / "asked"
    written = context.folder / "answers"
    context.take(written)
    context.give(names, " ".join(question.name for question in questions))
    runner.observe(questions, is_traced, TASKMINE_ASKED=str(names), TASKMINE_ANSWERS=str(written))
    ids = {question.name: question.id for question in questions}
    for name, encoded in ANSWER.findall(context.take(written)):
        if name in ids:
            asked.started.add(ids[name])
            answers = [bytes.fromhex(answer).decode(errors="replace") for answer in encoded.split(" x")[1:]]
            if encoded:
                asked.answers.setdefault(ids[name], answers)
    return asked
