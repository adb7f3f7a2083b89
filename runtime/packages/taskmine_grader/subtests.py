"""Lets a test count by the subtests that pass, though others skip.

A subtest is known by its number within its test. Only those that skip on the original may skip on a submission.
"""

from __future__ import annotations

import contextlib
import unittest
from typing import Any, Callable, ContextManager, Iterator

import pytest

Opener = Callable[..., ContextManager[None]]


class Subtests:
    """A pytest plugin. Without `allowed`, any subtest may skip."""

    def __init__(self, allowed: dict[str, list[int]] | None, record: Callable[..., None]) -> None:
        self._allowed = allowed
        self._record = record
        self._reasons: dict[str, dict[int, str]] = {}
        self._test = ""
        self._started = 0
        self._has_passed = False
        case: Any = unittest.TestCase
        case.subTest = self._watched(case.subTest)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test = nodeid
        self._started = 0
        self._has_passed = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        fixture: Any = getattr(item, "funcargs", {}).get("subtests")
        if type(fixture).__name__.lower() == "subtests":
            fixture.test = self._watched(fixture.test)
        yield

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid in self._reasons and not self._has_passed:
            reason = next(iter(self._reasons[nodeid].values()))
            self._record("report", test=nodeid, phase="call", outcome="skipped", message=reason)

    def pytest_sessionfinish(self) -> None:
        self._record("extra", name="skipped_subtests", value=self._reasons)

    def _watched(self, open_subtest: Opener) -> Opener:
        @contextlib.contextmanager
        def watched(*arguments: Any, **options: Any) -> Iterator[None]:
            self._started += 1
            number = self._started
            with open_subtest(*arguments, **options):
                try:
                    yield
                except (unittest.SkipTest, pytest.skip.Exception) as reason:
                    if self._allowed is not None and number not in self._allowed.get(self._test, ()):
                        raise
                    self._reasons.setdefault(self._test, {})[number] = str(reason)[:200]
                else:
                    # A subtest that only holds others proves nothing by itself.
                    self._has_passed |= number == self._started

        return watched
