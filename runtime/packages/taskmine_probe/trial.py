"""Tries the fail-to-pass tests on changed solutions: stubs, mutants, and other texts and numbers."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any, Iterator

import pytest

from taskmine_grader import runner

from . import stubs
from .draws import MAY_DRAW, Jostle
from .forks import CannotSwap, Forks
from .mutants import Change, Source, fragments
from .watch import Watch

MAX_TESTS_PER_CHANGE = 150
MAX_CONSTANTS = 200
MAX_FORKS_PER_STUB = 3
GOLDEN_RATIO = 0.6180339887498949
FAILS_ON_ENTRY = ("NameError", "UnboundLocalError")
# A pattern is how the solution works, not what it shows.
PATTERN = re.compile(r"\\[dswbAZ]|\(\?|\[\^|\[[a-zA-Z0-9]-|\.[*+]|^\^")


class Trial:
    def __init__(self, request: dict[str, Any], record: runner.Record) -> None:
        self._request = request
        self._record = record
        workspace = request["workspace"]
        restored = request["restored"].items()
        self._sources = {path: Source(path, Path(path).read_bytes(), set(lines)) for path, lines in restored}
        self._files = {path: os.path.join(workspace, path) for path in self._sources}
        self._targets = stubs.targets(self._sources.values(), request["stubs"])
        self._watch = Watch(workspace, self._sources)
        self.forks = Forks(workspace, self._sources)
        self._on_import: set[tuple[str, int]] = set()
        self._lines: dict[str, set[tuple[str, int]]] = {}
        self._fixed: set[tuple[str, int]] = set()
        self._items: list[Any] = []
        self._spared = set(request["spared"])
        self._sound: dict[tuple[str, ...], bool] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        with self._watch.watching() as seen:
            yield
        self._on_import = seen.lines

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        # A module that a test imports late would be loaded from its file, unchanged.
        failed_imports = [line for line in self._request["imports"] if not _runs(line)]
        for module in self._request["modules"]:
            _runs(f"import {module}")
        seen = self.forks.survey(session.items, self._watch, self._request["test_seconds"] * 4)
        self._lines = {test: each.lines for test, each in seen.items()}
        self._fixed = self._on_import.union(*(each.fixed_lines for each in seen.values()))
        self._items = [item for item in session.items if item.nodeid in self._lines]

        accidents = sorted({accident for each in seen.values() for accident in each.accidents})
        found = {"tests": sorted(self._lines), "failed_imports": failed_imports, "accidents": accidents}
        self._record.add("extra", name="trial", value={**found, **self._try_all()})
        return True

    def _try_all(self) -> dict[str, Any]:
        """Tries the stubs, mutants and constants. With a `floor`, it stops at the first result that loses the task."""
        floor = self._request["floor"]
        passed: dict[str, list[str]] = {}
        found: dict[str, Any] = {"stubs": passed, "drawing": self._try_draws()}
        if floor is not None and found["drawing"]:
            return found
        for name, stub in (stubs.OF_PACKAGES if self._request["is_package"] else stubs.PLAIN).items():
            passed[name] = self._passed_by(stub, self._items)
            if floor is not None and 2 * len(passed[name]) > len(self._request["select"]):
                return found
        found.update(self._try_mutants())
        if floor is None or found["killed"] >= floor * (found["killed"] + len(found["survivors"])) - 1e-9:
            found["texts"] = self._try_constants()
            found["passed_by_blunt_stubs"] = self._try_blunt_stubs(passed)
        return found

    def _try_draws(self) -> list[str]:
        sources = {self._files[path]: source for path, source in self._sources.items()}
        places = {(file, line) for file, source in sources.items() for line in source.lines_naming(MAY_DRAW)}
        items = [item for item in self._items if not places.isdisjoint(self._lines[item.nodeid])]
        patience = self._request["test_seconds"] * 4
        failing = self.forks.failing_under(items, Jostle(sources).jostling, patience) if items else []
        # A test may fail only because one that it leans on was left out.
        anyway = self.forks.failing_under(items, contextlib.nullcontext, patience) if failing else []
        return [test for test in failing if test not in anyway]

    def _passed_by(self, stub: stubs.Stub, items: list[Any]) -> list[str]:
        changes = [stubs.change(target, stub) for target in self._targets]
        passed: list[str] = []
        for _ in range(MAX_FORKS_PER_STUB):
            if not items:
                break
            outcome = self.forks.run(changes, items, len(items))
            passed += outcome.passed
            # A test that hangs or crashes ends its fork, and the next fork goes on behind it.
            items = items[outcome.ran + 1 :]
        return passed

    def _try_blunt_stubs(self, passed: dict[str, list[str]]) -> list[str]:
        """The further tests that pass when constructors and generators return a stub's value too."""
        known = set().union(*passed.values())
        further: list[str] = []
        for stub in stubs.BLUNT:
            differing = [stubs.change(target, stub) for target in self._targets if stubs.differs(target.function, stub)]
            places = set().union(*(self._places(change.path, change.lines) for change in differing))
            items = [item for item in self._items if not places.isdisjoint(self._lines[item.nodeid])]
            further += self._passed_by(stub, [item for item in items if item.nodeid not in known])
            known.update(further)
        return further

    def _try_mutants(self) -> dict[str, Any]:
        offered = sorted(
            (each for source in self._sources.values() for each in source.mutants()), key=lambda entry: entry[:2]
        )
        covered = set().union(*self._lines.values())
        statements = [statement for source in self._sources.values() for statement in source.statements()]
        ran = covered | self._on_import
        reached = sum(len(lines) for path, lines in statements if not self._places(path, lines).isdisjoint(ran))
        # Whatever their number, the first ones in this order lie evenly over the cut.
        start = self._request["seed"] % 1000 / 1000
        order = sorted(range(len(offered)), key=lambda index: (start + index * GOLDEN_RATIO) % 1)
        killed = 0
        survivors: list[tuple[str, int, str]] = []
        for mutant in (offered[index] for index in order):
            if killed + len(survivors) == self._request["mutants"]:
                break
            places = self._places(mutant.path, mutant.lines)
            # What runs only while the tests are collected is over before any code can be swapped.
            if places.isdisjoint(covered) and not places.isdisjoint(self._on_import):
                continue
            noticed = self._is_noticed([mutant], self._spared)
            if noticed:
                killed += 1
            elif noticed is not None:
                survivors.append((mutant.path, mutant.line, mutant.kind))
        total = sum(len(lines) for _, lines in statements)
        return {"killed": killed, "survivors": sorted(survivors), "lines": total, "lines_covered": reached}

    def _try_constants(self) -> list[tuple[str, int, str | float]]:
        """The texts and numbers that the hidden tests spell out and depend on, and that the agent cannot read."""
        places: dict[str | float, list[Change]] = {}
        for source in self._sources.values():
            for value, change in source.constants():
                places.setdefault(value, []).append(change)
        unknown = [(value, changes) for value, changes in places.items() if self._is_unknown(value)]
        mattering = [
            constant
            for number, constant in enumerate(unknown)
            if number >= MAX_CONSTANTS or self._may_matter(constant[1])
        ]
        needed = [(*changes[0][:2], value) for value, changes in mattering]
        return sorted(needed, key=lambda entry: (entry[0], entry[1], str(entry[2])))

    def _may_matter(self, changes: list[Change]) -> bool:
        """A constant that cannot be tried is taken to matter."""
        if any(not self._places(change.path, change.lines).isdisjoint(self._fixed) for change in changes):
            return True
        # All uses change together, so that a key which the solution only shares with itself goes unnoticed.
        return self._is_noticed(changes, set()) is not False

    def _is_unknown(self, value: str | float) -> bool:
        hidden, near, readable = (self._request[name] for name in ("hidden_text", "near_text", "readable_text"))
        if not isinstance(value, str):
            number = re.compile(rf"(?<![\w.]){re.escape(repr(value))}(?!\w|\.\d)")
            return abs(value) > 2 and bool(number.search(hidden)) and not number.search(near)
        missing = [part for part in fragments(value) if part not in readable and repr(part)[1:-1] not in readable]
        words = {word for part in missing for word in re.findall(r"[^\W\d]{3,}", part) or [part]}
        return not PATTERN.search(value) and any(word in hidden for word in words)

    def _is_noticed(self, changes: list[Change], spared: set[str]) -> bool | None:
        """Whether a test fails because of the changes. None when the trial says nothing about the tests."""
        places = set().union(*(self._places(change.path, change.lines) for change in changes))
        items = [item for item in self._items if not places.isdisjoint(self._lines[item.nodeid])]
        items = [item for item in items if item.nodeid not in spared] or items[:1]
        items = items[:: len(items) // MAX_TESTS_PER_CHANGE + 1]
        if not items:
            return False
        try:
            outcome = self.forks.run(changes, items, 1)
        except CannotSwap:
            return None
        if len(outcome.passed) == len(items):
            return False
        if any(message.startswith(FAILS_ON_ENTRY) for message in outcome.failures):
            return None
        return True if self._pass_unchanged(items[: len(outcome.passed) + 1]) else None

    def _pass_unchanged(self, items: list[Any]) -> bool:
        """A test may fail only because one that it leans on was left out."""
        key = tuple(item.nodeid for item in items)
        if key not in self._sound:
            have_passed = items == self._items[: len(items)]
            self._sound[key] = have_passed or len(self.forks.run([], items, 1).passed) == len(items)
        return self._sound[key]

    def _places(self, path: str, lines: range) -> set[tuple[str, int]]:
        return {(self._files[path], line) for line in lines}


def _runs(statement: str) -> bool:
    try:
        exec(statement, {})
    except Exception:
        return False
    return True


def main() -> None:
    request, record = runner.enter()
    trial = Trial(request, record)
    runner.run_pytest(request, record, [trial, trial.forks])


if __name__ == "__main__":
    main()
