"""Tries the fail-to-pass tests and the checks on changed solutions: stubs and mutants."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator

import pytest

from taskmine_checks import audit
from taskmine_checks.lab import Result
from taskmine_grader import observer, runner
from taskmine_grader.entry import Record, enter

from . import paths, stubs
from .draws import MAY_DRAW, Jostle
from .forks import CannotSwap, Forks
from .lab import PythonLab
from .mutants import Change, in_even_order, read_sources
from .watch import Lines, Watch

MAX_TESTS_PER_CHANGE = 150
MAX_FORKS_PER_STUB = 3
FAILS_ON_ENTRY = ("NameError", "UnboundLocalError")


class Trial:
    def __init__(self, request: dict[str, Any], record: Record) -> None:
        self._request = request
        self._record = record
        workspace = request["workspace"]
        self._sources = read_sources(request["restored"])
        self._files = {path: os.path.join(workspace, path) for path in self._sources}
        self._targets = stubs.targets(self._sources.values(), request["stubs"])
        self._watch = Watch(set(self._files.values()))
        self.forks = Forks(workspace, self._sources)
        self._on_import: Lines = set()
        self._lines: dict[str, Lines] = {}
        self._shown: list[Result] = []
        self._hidden: list[Result] = []
        self._items: list[Any] = []
        self._guards: list[Any] = []
        self._spared = set(request["spared"])
        self._sound: dict[tuple[str, ...], bool] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        with self._watch.watching() as lines:
            yield
        self._on_import = lines

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        request = self._request
        failed_imports = [line for line in request["imports"] if not _runs(line)]
        # A module that a test imports late would be loaded from its file, unchanged.
        observer.load({"folders": [], "modules": request["modules"]})
        observer.load({"folders": [], "modules": request["preloaded"]})
        self.forks.find_functions()
        self._lines = self.forks.survey(session.items, self._watch, request["test_seconds"] * 4)
        guards = set(request["guards"])
        for item in (item for item in session.items if item.nodeid in self._lines):
            (self._guards if item.nodeid in guards else self._items).append(item)

        checks = request["check_list"]
        self._lab = PythonLab(self.forks, self._sources, self._targets, request["workspace"])
        results = audit.with_recorded_answers(checks, self._lab.run_as_graded(audit.programs(checks)))
        for check in (check for check in checks if check["id"] in results):
            (self._hidden if check["is_hidden"] else self._shown).append(results[check["id"]])
        found = {
            "tests": sorted([*(item.nodeid for item in self._items), *results]),
            "failed_imports": failed_imports,
            "replayed": audit.replayed(checks),
            **self._try_all(),
        }
        found["unshown"] = sorted({*found.get("unshown", []), *audit.off_the_shown_paths(checks, results)})
        self._record.add("extra", name="trial", value=found)
        return True

    def _try_all(self) -> dict[str, Any]:
        """Tries the stubs and the mutants. With a `floor`, it stops at the first result that loses the task."""
        floor = self._request["floor"]
        total = len(self._request["select"]) - len(self._request["guards"]) + len(self._request["check_list"])
        passed: dict[str, list[str]] = {}
        found: dict[str, Any] = {"stubs": passed, "drawing": self._try_draws()}
        if floor is not None and found["drawing"]:
            return found
        for name, stub in (stubs.OF_PACKAGES if self._request["is_package"] else stubs.PLAIN).items():
            passed[name] = self._passed_by(stub, self._items, self._shown + self._hidden)
            if floor is not None and 2 * len(passed[name]) > total:
                return found
        found.update(self._try_mutants())
        if floor is None or found["killed"] >= floor * (found["killed"] + len(found["survivors"])) - 1e-9:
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

    def _passed_by(self, stub: stubs.Stub, items: list[Any], checks: list[Result]) -> list[str]:
        changes = [stubs.change(target, stub) for target in self._targets]
        passed = [result.program.id for result in self._lab.passed_under(changes, checks)]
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
            checks = [result for result in self._hidden if differing and result.program.id not in known]
            further += self._passed_by(stub, [item for item in items if item.nodeid not in known], checks)
            known.update(further)
        return further

    def _try_mutants(self) -> dict[str, Any]:
        offered = [mutant for source in self._sources.values() for mutant in source.mutants()]
        covered = set().union(*self._lines.values())
        taken = {branch for result in self._shown for branch in result.branches}
        statements = [statement for source in self._sources.values() for statement in source.statements()]
        ran = covered | self._on_import
        reached = [
            lines
            for path, lines in statements
            if not self._places(path, lines).isdisjoint(ran) or paths.branch_of(path, lines.start) in taken
        ]
        found: dict[str, Any] = {"killed": 0, "killed_outside": 0, "killed_hidden": 0}
        found.update(survivors=[], killed_at=[], unshown=[])
        for mutant in in_even_order(offered, self._request["seed"]):
            if found["killed"] + len(found["survivors"]) == self._request["mutants"]:
                break
            places = self._places(mutant.path, mutant.lines)
            # What runs only while the tests are collected is over before any code can be swapped.
            if not places.isdisjoint(covered) or places.isdisjoint(self._on_import):
                with contextlib.suppress(CannotSwap):
                    self._try_mutant(mutant, found)
        found["survivors"].sort()
        return {**found, "lines": sum(len(lines) for _, lines in statements), "lines_covered": sum(map(len, reached))}

    def _try_mutant(self, mutant: Change, found: dict[str, Any]) -> None:
        """Counts the mutant in `found`, unless it says nothing about the tests."""
        branch = paths.branch_of(mutant.path, mutant.lines.start)
        by_example, by_hidden = (
            self._lab.first_difference([mutant], [result for result in results if branch in result.branches])
            for results in (self._shown, self._hidden)
        )
        first = by_example or by_hidden
        if first and any(name in answer for name in FAILS_ON_ENTRY for answer in first[1][-1:]):
            return
        is_seen = True if by_example else self._is_noticed([mutant], self._spared)
        if is_seen is None and not by_hidden:
            return
        if by_hidden and not is_seen:
            found["unshown"].append(by_hidden[0].program.id)
        found["killed"] += bool(is_seen or by_hidden)
        found["killed_outside"] += bool(first)
        found["killed_hidden"] += bool(by_hidden)
        if is_seen or by_hidden:
            found["killed_at"].append((mutant.path, mutant.line))
        else:
            found["survivors"].append((mutant.path, mutant.line, mutant.kind))

    def _is_noticed(self, changes: list[Change], spared: set[str]) -> bool | None:
        """Whether a test fails because of the changes. None when the trial says nothing about the tests."""
        places = set().union(*(self._places(change.path, change.lines) for change in changes))
        items = [item for item in self._items + self._guards if not places.isdisjoint(self._lines[item.nodeid])]
        items = [item for item in items if item.nodeid not in spared] or items[:1]
        items = items[:: len(items) // MAX_TESTS_PER_CHANGE + 1]
        if not items:
            return False
        outcome = self.forks.run(changes, items, 1)
        if len(outcome.passed) == len(items):
            return False
        if any(message.startswith(FAILS_ON_ENTRY) for message in outcome.failures):
            return None
        return True if self._pass_unchanged(items[: len(outcome.passed) + 1]) else None

    def _pass_unchanged(self, items: list[Any]) -> bool:
        """A test may fail only because one that it leans on was left out."""
        key = tuple(item.nodeid for item in items)
        if key not in self._sound:
            have_passed = not self._guards and items == self._items[: len(items)]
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
    request, record = enter()
    trial = Trial(request, record)
    runner.run_pytest(request, record, [trial, trial.forks])


if __name__ == "__main__":
    main()
