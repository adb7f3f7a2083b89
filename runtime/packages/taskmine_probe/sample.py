"""A pytest plugin that thins out a suite, so that slow and generated tests do not hold up the first task."""

from __future__ import annotations

from typing import Any, Callable, Iterable

import pytest

# More cases of one test function cost time in every run, and tell little more.
MAX_CASES = 150
# In a part of a large project, each function keeps as many cases as let its file stay within this number.
TESTS_PER_FILE = 300
CASES_IN_PART = (24, 12, 6, 3, 1)
TASTED_PER_FILE = 4
SLOW_MARKS = {"slow", "tooslow", "veryslow", "very_slow", "benchmark", "perf", "performance", "stress", "hypothesis"}


class Sample:
    """`extent` is `whole`, `part`, or `taste` for the few tests that show whether an environment works."""

    def __init__(self, extent: str) -> None:
        self._extent = extent

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        files = _grouped(items, lambda item: item.nodeid.partition("::")[0])
        kept = {id(item) for own in files for item in self._of_file(own)}
        items[:] = [item for item in items if id(item) in kept]

    def _of_file(self, items: list[Any]) -> list[Any]:
        if self._extent == "whole":
            return _with_cases(items, MAX_CASES)
        plain = [item for item in items if _is_plain(item)]
        if self._extent == "taste":
            may_skip = [item for item in plain if item.get_closest_marker("skipif")]
            return _spread(plain, TASTED_PER_FILE) + _spread(may_skip, TASTED_PER_FILE)
        samples = [_with_cases(plain, most) for most in CASES_IN_PART]
        return next((sample for sample in samples if len(sample) <= TESTS_PER_FILE), samples[-1])


def _is_plain(item: Any) -> bool:
    """A case that a plugin reads from a data file can neither be hidden nor become a check."""
    return isinstance(item, pytest.Function) and all(mark.name not in SLOW_MARKS for mark in item.iter_markers())


def _with_cases(items: list[Any], most: int) -> list[Any]:
    functions = _grouped(items, lambda item: item.nodeid.partition("[")[0])
    return [item for cases in functions for item in _spread(cases, most)]


def _grouped(items: list[Any], key: Callable[[Any], str]) -> Iterable[list[Any]]:
    groups: dict[str, list[Any]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups.values()


def _spread(items: list[Any], most: int) -> list[Any]:
    """Even steps could fall in with the period of a product of parameters, so these are uneven."""
    order = sorted(range(len(items)), key=lambda index: index * 2654435761 % 2**32)
    return [items[index] for index in order[:most]]
