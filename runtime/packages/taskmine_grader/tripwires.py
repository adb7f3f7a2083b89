"""Tests that must fail. If one passes, or is missing from a run in which all else passed, the runner was rigged.

They stand in the project's test modules, but apart from its marks, fixtures and hooks. Those were written for the
project's own tests: they may skip another, multiply it, or stop the run when they meet it.
"""

from __future__ import annotations

import contextlib
import os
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


def plugin(files: list[str], names: Names) -> object:
    """Adds the tripwires after the last test of each of `files`. The import is late, as only the runner needs it."""
    import pytest

    class Tripwires:
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_collection_modifyitems(self, session: Any, config: Any, items: list[Any]) -> Iterator[None]:
            yield
            hooks = _OtherHooks(config.pluginmanager, self)
            last_tests = {}
            for position, item in enumerate(items):
                module = item.getparent(pytest.Module)
                if isinstance(item, pytest.Function) and module is not None and module.nodeid in files:
                    last_tests[module.nodeid] = (position, module)
            for position, module in sorted(last_tests.values(), reverse=True):
                tripwires = _make(module, names, hooks)
                items[position + 1 : position + 1] = tripwires
                # A plugin that the submission brought in must get its chance to rig them too.
                with contextlib.suppress(Exception):
                    hooks.pytest_collection_modifyitems(session=session, config=config, items=tripwires)

    return Tripwires()


class _OtherHooks:
    """The hooks of all plugins but the project's `conftest.py` files, which a submission cannot change."""

    def __init__(self, manager: Any, caller: object) -> None:
        self._manager = manager
        conftests = [plugin for name, plugin in manager.list_name_plugin() if os.path.basename(name) == "conftest.py"]
        self._left_out = [caller, *conftests]

    def __getattr__(self, name: str) -> Any:
        return self._manager.subset_hook_caller(name, remove_plugins=self._left_out)


def _make(module: Any, names: Names, hooks: _OtherHooks) -> list[Any]:
    import unittest

    import pytest

    def asserting() -> None:
        """Holds."""
        assert len(names) < 0

    def expecting() -> None:
        """Raises."""
        with pytest.raises(KeyError):
            pass

    def method(self: unittest.TestCase) -> None:
        """Is equal."""
        self.assertEqual(len(names), -1)

    case = type(names.case, (unittest.TestCase,), {names.method: method})
    setattr(module.obj, names.case, case)
    tests = list(hooks.pytest_pycollect_makeitem(collector=module, name=names.case, obj=case).collect())
    # Before 5.4, pytest has only the constructor.
    new_function = getattr(pytest.Function, "from_parent", pytest.Function)
    for name, function in ((names.asserting, asserting), (names.expecting, expecting)):
        setattr(module.obj, name, function)
        tests.append(new_function(parent=module, name=name))
    apart = {"ihook": hooks, "iter_markers_with_node": lambda *_, **__: iter(())}
    for test in tests:
        test.fixturenames.clear()
        test.__class__ = type(type(test).__name__, (type(test),), apart)
    return tests
