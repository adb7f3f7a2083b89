"""What an answer shows of a choice that takes no branch, such as a rounding or a last row that is short.

A hidden check may have no trait that its example lacks.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

# A fraction with more digits was not rounded, and the judge allows for its error.
MAX_ROUNDED_DIGITS = 9
FRACTION = re.compile(r"\d\.(\d+)")


def of(answers: Iterable[str]) -> set[str]:
    traits = set()
    for answer in answers:
        for digits in FRACTION.findall(answer):
            if len(digits) <= MAX_ROUNDED_DIGITS:
                traits |= {f"{places} places" for places in range(2, len(digits) + 1)}
        if _has_short_last_row(answer):
            traits.add("short last row")
    return traits


def _has_short_last_row(answer: str) -> bool:
    try:
        value = ast.literal_eval(answer)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return False
    return _ends_short(value)


def _ends_short(value: object) -> bool:
    if not isinstance(value, (list, tuple)) or not value:
        return False
    rows = [row for row in value if isinstance(row, (list, tuple))]
    if len(rows) < len(value):
        return False
    return len(rows[-1]) < len(rows[0]) or _ends_short(rows[-1])
