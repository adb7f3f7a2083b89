"""The words to which a project gives a meaning. A twin that changed one would leave the inputs that are valid."""

from __future__ import annotations

import re
from typing import Iterable

WORD = re.compile(r"[A-Za-z]{2,}")
# A name or a version that has digits, such as HS256, utf-8 or 1.1.
TERM = re.compile(r"[A-Za-z]+[-_]?\d+|\d+(?:\.\d+)+")
QUOTED = re.compile(r"""["'`]([\w.-]{2,30})["'`]""")
# The sessions and calls of a manual hold sample data, which is free to change.
SAMPLE = re.compile(r"(?m)^\W*>>> .*(?:\n[ \t]*\S.*)*|\w\(.*\)")


def of(texts: Iterable[str], prose: Iterable[str]) -> set[str]:
    """`texts` are the project's names and short literals. Of its `prose`, only what stands in quotes counts."""
    quoted = [word for text in prose for word in QUOTED.findall(SAMPLE.sub("", text))]
    return {found.lower() for text in {*texts, *quoted} for found in WORD.findall(text) + TERM.findall(text)}
