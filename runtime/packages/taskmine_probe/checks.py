"""A pytest plugin that makes a task's checks from the tests that were collected, and runs none of them."""

from __future__ import annotations

import os
import sys
from typing import Any

import pytest

from taskmine_checks.choose import Chooser
from taskmine_grader import observer, runner
from taskmine_grader.entry import Record, enter

from . import doctests, nudges, scripts, slips, stubs
from .forks import Forks
from .lab import PythonLab, added_folders
from .mutants import in_even_order, read_sources
from .rewrite import OBJECT, TRUTH, VALUE, WHOLE
from .unsolved import IMPORT, Unsolved

TESTS_PER_LINE = 2
LEAST_TESTS = 200
SLIPS_PER_MUTANT = 5
MOST_SLIPS = 160


class Checks:
    def __init__(self, request: dict[str, Any], record: Record, unsolved: Unsolved | None) -> None:
        self._unsolved = unsolved
        self._request = request
        self._record = record
        self._plain_import_path = list(sys.path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        request = self._request
        workspace = request["workspace"]
        sources = read_sources(request["restored"])
        tests = []
        stricter = []
        strictest = []
        items = [item for item in session.items if isinstance(item, pytest.Function)]
        for item in items[:: len(items) // max(LEAST_TESTS, TESTS_PER_LINE * request["lines"]) + 1]:
            styles = (VALUE, TRUTH, WHOLE, OBJECT)
            value, truth, whole, of_object = (scripts.of_test(item, style, workspace) for style in styles)
            if value and truth and whole and of_object and len(value.steps) == len(truth.steps):
                tests.append([value, truth])
                stricter += [whole] * (whole.steps != value.steps)
                strictest += [of_object] * (of_object.steps != value.steps)
        tests += doctests.scripts(sources, request["modules"])

        setting = {"folders": added_folders(self._plain_import_path), "modules": []}
        observer.load({"folders": [], "modules": request["modules"]})
        forks = Forks(workspace, sources)
        forks.find_functions()
        lab = PythonLab(forks, sources, stubs.targets(sources.values(), request["stubs"]), workspace)
        if self._unsolved:
            self._unsolved.folders = setting["folders"]
            lab.unsolved = self._unsolved
        lab.learn_words(request["sources"], sources)
        possible = [change for source in sources.values() for change in slips.of(source)]
        most = min(SLIPS_PER_MUTANT * request["mutants"], MOST_SLIPS)
        orders = [change for source in sources.values() for change in slips.of_order(source)]
        lab.offer_slips(in_even_order(possible, request["seed"])[:most] + orders)
        lab.offer_nudges(nudges.of(sources.values()))

        # Threads may race, so they are allowed only for code that does nothing without them.
        for refuses_threads in (True, False):
            lab.refuses_threads = refuses_threads
            checks = Chooser(lab, request).choose(tests, stricter, strictest)
            if checks:
                break
        imported = {module for check in checks for module in IMPORT.findall(check["program"])}
        late = {module for module in lab.late_modules if _is_own(module, workspace)}
        setting["modules"] = sorted(imported) + sorted(late - imported)
        self._record.add("extra", name="checks", value={"setting": setting, "checks": checks})
        return True


def _is_own(module: str, workspace: str) -> bool:
    """An installed module has its bytecode, and loads quickly enough."""
    return str(getattr(sys.modules.get(module), "__file__", "")).startswith(workspace + os.sep)


def main() -> None:
    request, record = enter()
    unsolved = Unsolved(request) if request["unsolved"] else None
    runner.run_pytest(request, record, [Checks(request, record, unsolved)])
    if unsolved:
        unsolved.close()


if __name__ == "__main__":
    main()
