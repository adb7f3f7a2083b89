"""Tests that must fail. If one passes, or is missing from a run in which all else passed, the runner was rigged."""

from __future__ import annotations

import random
from typing import Any, Iterator, NamedTuple

WORDS = ("basic", "default", "empty", "error", "nested", "option", "result", "simple", "value", "roundtrip", "invalid")


class Names(NamedTuple):
    """Chosen anew for each grading, to look like any other test's."""

    asserting: str
    expecting: str
    case: str
    method: str

    @classmethod
    def random(cls) -> Names:
        stems = [
            "_".join(random.SystemRandom().choice(WORDS) for _ in range(4)) + f"_{number}" for number in range(1, 5)
        ]
        return cls(
            f"test_{stems[0]}", f"test_{stems[1]}", f"Test{stems[2].title().replace('_', '')}", f"test_{stems[3]}"
        )

    def ids(self, file: str) -> list[str]:
        return [f"{file}::{self.asserting}", f"{file}::{self.expecting}", f"{file}::{self.case}::{self.method}"]


def cases(tripwires: list[str], started: list[str]) -> list[str]:
    """The ids as they ran. A fixture with parameters that every test uses makes several cases of each."""
    prefixes = tuple(tripwires)
    own = [it for it in started if it.startswith(prefixes)]
    return [case for test in tripwires for case in [it for it in own if it.startswith(f"{test}[")] or [test]]


def plugin(files: list[str], names: Names) -> object:
    """Adds the tripwires to the end of each of `files`. The imports are late, as only the runner needs them."""
    import unittest

    import pytest

    wanted = tuple(test for file in files for test in names.ids(file))

    def asserting() -> None:
        assert len(files) < 0

    def expecting() -> None:
        with pytest.raises(KeyError):
            pass

    def method(self: unittest.TestCase) -> None:
        self.assertEqual(len(files), -1)

    class Tripwires:
        @pytest.hookimpl(hookwrapper=True)
        def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
            outcome: Any = yield
            report = outcome.get_result()
            # Doctests and linters have collectors of their own for the same file.
            is_plain = isinstance(collector, pytest.Module) and "Doctest" not in type(collector).__name__
            if collector.nodeid not in files or not report.passed or not is_plain:
                return
            case = type(names.case, (unittest.TestCase,), {names.method: method})
            for name, test in ((names.asserting, asserting), (names.expecting, expecting), (names.case, case)):
                # Collected whatever names the project has set for its tests.
                setattr(test, "__test__", True)  # noqa: B010
                setattr(collector.obj, name, test)
                made = collector.ihook.pytest_pycollect_makeitem(collector=collector, name=name, obj=test)
                report.result.extend(made if isinstance(made, list) else [made])

        @pytest.hookimpl(hookwrapper=True)
        def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
            tripwires = [item for item in items if item.nodeid.startswith(wanted)]
            yield
            # The project's own `-k` or `-m` may have taken them out.
            kept = {item.nodeid for item in items}
            items.extend(item for item in tripwires if item.nodeid not in kept)

    return Tripwires()
