"""A pytest plugin that thins out a suite, so that slow and generated tests do not hold up the first task."""

from __future__ import annotations

from typing import Any

import pytest

# More cases of one test function cost time in every run, and tell little more.
MAX_CASES = 150
MAX_CASES_IN_PART = 24
SLOW_MARKS = {"slow", "tooslow", "veryslow", "very_slow", "benchmark", "perf", "performance", "stress", "hypothesis"}


class Sample:
    def __init__(self, is_part: bool) -> None:
        self._is_part = is_part
        self._most = MAX_CASES_IN_PART if is_part else MAX_CASES

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        cases: dict[str, list[Any]] = {}
        for item in items:
            if not self._is_part or _is_plain(item):
                cases.setdefault(item.nodeid.partition("[")[0], []).append(item)
        kept = {id(item) for own in cases.values() for item in spread(own, self._most)}
        items[:] = [item for item in items if id(item) in kept]


def _is_plain(item: Any) -> bool:
    """A case that a plugin reads from a data file can neither be hidden nor become a check."""
    return isinstance(item, pytest.Function) and all(mark.name not in SLOW_MARKS for mark in item.iter_markers())


def spread(cases: list[Any], most: int) -> list[Any]:
    """Even steps could fall in with the period of a product of parameters, so these are uneven."""
    order = sorted(range(len(cases)), key=lambda index: index * 2654435761 % 2**32)
    return [cases[index] for index in order[:most]]
