"""A pytest plugin that records what the tests read: the files of the workspace, and the doctests of its modules.

It gets a run without the tracer, whose every look at a frame would pass through the audit hook too.
"""

from __future__ import annotations

import contextlib
import doctest
import os
import sys
from types import FrameType, ModuleType
from typing import Any, Iterator

import pytest

from taskmine_grader.entry import Record


class Readers:
    """The tests and modules that opened one file."""

    def __init__(self) -> None:
        self.tests: set[str] = set()
        self.fixtures: set[str] = set()
        self.imports: set[tuple[str, int]] = set()
        self.through: set[str] = set()


class Opened:
    def __init__(self, workspace: str, record: Record) -> None:
        self._prefix = workspace + os.sep
        self._record = record
        self._files: dict[str, Readers] = {}
        self._doctests: dict[str, dict[str, Any]] = {}
        self._users_of_fixture: dict[str, set[str]] = {}
        # The running test. It is empty outside any test, and a file that is read then counts for all.
        self._test = ""
        self._shared_fixture = ""
        self._has_ended = False
        sys.addaudithook(self._on_audit)
        self._watch_doctests()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_generate_tests(self, metafunc: Any) -> Iterator[None]:
        yield from self._within(metafunc.definition.nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        for name in getattr(item, "fixturenames", ()):
            self._users_of_fixture.setdefault(name, set()).add(_function_of(item.nodeid))
        yield from self._within(item.nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        outer = self._shared_fixture
        if fixturedef.scope != "function":
            self._shared_fixture = fixturedef.argname
        yield
        self._shared_fixture = outer

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Iterator[None]:
        yield
        # Plugins then look through all snapshots, for those that no test used.
        self._has_ended = True

    def pytest_sessionfinish(self) -> None:
        opened = {}
        for path, readers in self._files.items():
            tests = readers.tests.union(*(self._users_of_fixture.get(name, ()) for name in readers.fixtures))
            opened[path] = {"tests": list(tests), "imports": list(readers.imports), "through": list(readers.through)}
        self._record.add("extra", name="reads", value={"files": opened, "doctests": self._doctests})

    def _within(self, test: str) -> Iterator[None]:
        outer = self._test
        self._test = _function_of(test)
        yield
        self._test = outer

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not self._has_ended and isinstance(arguments[0], (str, os.PathLike)):
            # Tests patch `os`, and remove the current folder.
            with contextlib.suppress(Exception):
                path = os.path.abspath(arguments[0])
                if path.startswith(self._prefix) and not path.endswith(".pyc"):
                    self._note(self._files.setdefault(path[len(self._prefix) :], Readers()))

    def _note(self, readers: Readers) -> None:
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            code = frame.f_code
            if code.co_filename.startswith(self._prefix):
                path = code.co_filename[len(self._prefix) :]
                readers.through.add(path)
                if code.co_name == "<module>":
                    readers.imports.add((path, frame.f_lineno))
                    return
            frame = frame.f_back
        readers.tests.add(self._test)
        if self._shared_fixture:
            readers.fixtures.add(self._shared_fixture)

    def _watch_doctests(self) -> None:
        finder: Any = doctest.DocTestFinder
        plain = finder.find

        def find(own: Any, obj: Any, *arguments: Any, **options: Any) -> Any:
            found = plain(own, obj, *arguments, **options)
            file = getattr(obj, "__file__", None) if isinstance(obj, ModuleType) else None
            if file and file.startswith(self._prefix):
                entry = self._doctests.setdefault(obj.__name__, {"path": file[len(self._prefix) :], "tests": []})
                entry["docstrings"] = [(test.name, test.docstring) for test in found if test.examples]
                entry["tests"].append(self._test)
            return found

        finder.find = find


def _function_of(test: str) -> str:
    """The id without the case."""
    file, separator, name = test.partition("::")
    return file + separator + name.partition("[")[0]
