"""Runs programs in forks of this process: on the solution with its path noted, or on changed code."""

from __future__ import annotations

import linecache
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from typing import Any, Callable, Iterator, Sequence

from taskmine_checks import tokens
from taskmine_checks.lab import Program, Result, Slip
from taskmine_checks.pool import demanded
from taskmine_grader import observer
from taskmine_grader.answers import agree
from taskmine_grader.program import FILE, MODULE, Observation, precompile

from . import paths, stubs, words
from .forks import SLOWDOWN, CannotSwap, Forks, in_fork
from .mutants import Change, Source
from .unsolved import Unsolved

# On the solution a program gets so much of the processor, and on changed code so much beyond what it took there.
CPU_SECONDS = 2.0
SPARE_CPU_SECONDS = 0.25
# The limits on the processor come first, even on a busy machine.
PATIENCE_SECONDS = 60
# Programs in one fork share their modules' state. Few do harm to each other, and all that are kept run alone later.
PROGRAMS_PER_FORK = 24
MAX_HANGS = 8
OUTSIDE_EVENTS = ("subprocess.", "os.system", "os.fork", "socket.connect", "socket.bind", "socket.get")


class Unfit(BaseException):
    """The program waits, draws at random, or starts a process or a thread."""


class PythonLab:
    dialect = tokens.PYTHON

    def __init__(self, forks: Forks, sources: dict[str, Source], targets: list[stubs.Target], workspace: str) -> None:
        self._forks = forks
        self._workspace = workspace
        self._targets = targets
        self._noting = forks.compiled(paths.changes(sources.values()))
        self._seconds: dict[Program, float] = {}
        self._sets: dict[frozenset[str], frozenset[str]] = {}
        self._variant_seconds: float | None = None
        self._changes: list[list[Change]] = []
        self.slips: list[Slip] = []
        self.nudges: list[Slip] = []
        self.refuses_threads = False
        # The project before a change. Without it, stubs stand for the missing solution.
        self.unsolved: Unsolved | None = None
        self.late_modules: set[str] = set()
        self.vocabulary: set[str] = set()
        self.literals: list[str] = []
        self.options: dict[str, list[str]] = {}
        self.guards = paths.guards(sources.values())

    def learn_words(self, all_files: list[str], sources: dict[str, Source]) -> None:
        """`all_files` hold all of the project's code, and `sources` the files of the solution."""
        self.vocabulary = words.meaningful(all_files, sources.values())
        self.literals = words.literals(sources.values())
        self.options = words.options(sources.values())

    def offer_slips(self, changes: list[Change]) -> None:
        self.slips = [self._slip([change], paths.branch_of(change.path, change.lines.start)) for change in changes]

    def offer_nudges(self, directions: list[list[Change]]) -> None:
        self.nudges = [self._slip(changes, "") for changes in directions]

    def _slip(self, changes: list[Change], branch: str) -> Slip:
        self._changes.append(changes)
        return Slip(len(self._changes) - 1, branch)

    def run(self, batches: Sequence[Sequence[Program]]) -> list[Result]:
        forks: list[list[Program]] = [[]]
        for batch in batches:
            if len(forks[-1]) >= PROGRAMS_PER_FORK:
                forks.append([])
            forks[-1] += batch
        seconds = self._variant_seconds or CPU_SECONDS
        results = [result for programs in forks for result in self._run_together(programs, seconds)]
        # The first programs are the tests' own. Many of their variants never end, and need not be waited for so long.
        if results and not self._variant_seconds:
            self._variant_seconds = min(CPU_SECONDS, SPARE_CPU_SECONDS + SLOWDOWN * max(self._seconds.values()))
        # Most programs do what they did before a change, and would use up the room for those that show it.
        unchanged = {result.program for result in self._as_before(results, is_each_alone=False)}
        return [result for result in results if result.program not in unchanged]

    def _as_before(self, results: Sequence[Result], is_each_alone: bool) -> list[Result]:
        reaching = [result for result in results if result.branches]
        if not self.unsolved or not reaching:
            return []
        earlier = self.unsolved.answers([result.program.text for result in reaching], is_each_alone)
        return [result for result, answers in zip(reaching, earlier) if agree(demanded(result.answers), answers)]

    def run_as_graded(self, programs: Sequence[Program]) -> list[Result]:
        precompile(program.text for program in programs)
        return [result for program in programs for result in self._run_together([program], CPU_SECONDS)]

    def _run_together(self, programs: Sequence[Program], seconds: float) -> Iterator[Result]:
        def work(send: Callable[[Any], None]) -> None:
            self._forks.swap(self._noting)
            noticed = _notice_unfit_calls(OUTSIDE_EVENTS + ("_thread.start",) * self.refuses_threads)
            for program in programs:
                known = len(sys.modules)
                _allow(seconds)
                report = self._observe(program, noticed)
                send([report, list(sys.modules)[known:]])

        while programs:
            reports = in_fork(work, lambda _: PATIENCE_SECONDS, may_sleep=False)
            self._preload([module for _, modules in reports for module in modules])
            for program, (report, _) in zip(programs, reports):
                if report:
                    answers, branches, kinds, functions, values, accidents, self._seconds[program] = report
                    taken, path = self._shared(branches), self._shared(branches + kinds)
                    yield Result(program, answers, taken, path, functions, values, frozenset(accidents))
            # A program that hangs or crashes ends its fork, and the next fork goes on behind it.
            programs = programs[len(reports) + 1 :]

    def _shared(self, names: list[str]) -> frozenset[str]:
        """Thousands of results hold the same names, and a fork takes the longer the more memory there is."""
        # A set that is made of another has the least room to spare.
        found = frozenset(set(map(sys.intern, names)))
        return self._sets.setdefault(found, found)

    def _preload(self, modules: list[str]) -> None:
        """What a program imports late would otherwise be compiled anew in each fork."""
        new = [module for module in modules if module != MODULE and module not in self.late_modules]
        if new:
            self.late_modules.update(new)
            observer.load({"folders": [], "modules": new})

    def first_to_notice(self, slip: Slip, results: Sequence[Result]) -> Result | None:
        try:
            difference = self.first_difference(self._changes[slip.number], results)
        except CannotSwap:
            return None
        return difference[0] if difference else None

    def first_difference(self, changes: Sequence[Change], results: Sequence[Result]) -> tuple[Result, list[str]] | None:
        """The first program whose answers change, with the new ones. One that hangs or crashes has none."""
        while results:
            given = [*self._answers_under(changes, results, stops_at_difference=True), []]
            agreeing = sum(agree(result.answers, answers) for result, answers in zip(results, given))
            if agreeing == len(results):
                break
            # An earlier program may have left something behind that is to blame.
            if not agreeing or self.first_difference(changes, [results[agreeing]]):
                return results[agreeing], given[agreeing]
            results = results[agreeing + 1 :]
        return None

    def passed_under(self, changes: Sequence[Change], results: Sequence[Result]) -> list[Result]:
        passed = []
        for _ in range(MAX_HANGS):
            given = self._answers_under(changes, results, stops_at_difference=False) if results else []
            passed += [result for result, answers in zip(results, given) if agree(result.answers, answers)]
            results = results[len(given) + 1 :]
        return passed

    def passed_unsolved(self, results: Sequence[Result]) -> list[Result]:
        if self.unsolved:
            return self._as_before(results, is_each_alone=True)
        return self.passed_under([stubs.change(target, stubs.SKELETON) for target in self._targets], results)

    def _answers_under(
        self, changes: Sequence[Change], results: Sequence[Result], stops_at_difference: bool
    ) -> list[list[str]]:
        """The answers of each program, up to the first that hangs or crashes."""

        def work(send: Callable[[Any], None]) -> None:
            self._forks.apply(changes)
            send("swapped")
            for result in results:
                _allow(SPARE_CPU_SECONDS + SLOWDOWN * self._seconds[result.program])
                observation = Observation()
                observation.run(result.program.text)
                send(observation.answers)
                if stops_at_difference and not agree(result.answers, observation.answers):
                    return

        precompile(result.program.text for result in results)
        reports = in_fork(work, lambda _: PATIENCE_SECONDS, may_sleep=False)
        if not reports:
            raise CannotSwap
        return reports[1:]

    def _observe(self, program: Program, noticed: list[str]) -> list[Any] | None:
        noticed.clear()
        drawn = random.getstate()
        started = _clock()
        path = paths.Path()
        observation = Observation()
        observation.run(program.text)
        if noticed or drawn != random.getstate() or path.steps > paths.MAX_STEPS:
            return None
        kinds = [" ".join(pair) for pair in path.kinds]
        accidents = [type(error).__name__ for error in observation.errors if not self._is_on_purpose(error)]
        functions = list(path.functions)
        return [
            observation.answers,
            list(path.branches),
            kinds,
            functions,
            path.values(),
            accidents,
            _clock() - started,
        ]

    def _is_on_purpose(self, error: BaseException) -> bool:
        """Whether a `raise` of the project or of the program made it. A stub's says only that code is missing."""
        if isinstance(error, NotImplementedError):
            return False
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        file, line = places[-1] if places else ("", 0)
        return (file == FILE or file.startswith(self._workspace)) and "raise " in linecache.getline(file, line)


def added_folders(plain_import_path: list[str]) -> list[str]:
    """The folders of the workspace that collecting the tests has put on the import path."""
    folders = [os.path.relpath(folder) for folder in sys.path if folder not in plain_import_path]
    return [folder for folder in folders if not folder.startswith("..")]


# Programs patch `time`.
_clock = time.process_time


def _allow(seconds: float) -> None:
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)


def _notice_unfit_calls(events: tuple[str, ...]) -> list[str]:
    """From now on such calls fail, and are listed, since the code may catch the failure."""
    noticed: list[str] = []

    def refuse(*_: object, **__: object) -> Any:
        noticed.append("refused")
        raise Unfit

    def audit(event: str, _: object) -> None:
        if event.startswith(events):
            refuse()

    # A temporary file's name is drawn too, and is in no answer. This starts its generator.
    tempfile.mktemp()
    time.sleep = os.urandom = refuse
    vars(random)["_urandom"] = refuse
    random.Random.seed = refuse  # type: ignore[method-assign]
    sys.addaudithook(audit)
    return noticed
