"""Runs collected tests in forks of this process, each with some functions' code swapped."""

from __future__ import annotations
import __future__

import ast
import contextlib
import copy
import gc
import json
import marshal
import os
import select
import signal
import time
import warnings
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, Callable, ContextManager, Iterable, Iterator, NamedTuple, Sequence

from .mutants import Change, Source
from .watch import Lines, Watch

# A changed function may loop for ever, or wait for ever. Beyond these, it gets some times what the test took before.
SPARE_CPU_SECONDS = 0.5
SPARE_WAITING_SECONDS = 5.0
SLOWDOWN = 5
# A fork that is asleep at so many glances in a row is waiting for something.
GLANCE_SECONDS = 0.05
MAX_NAPS = 3


class Outcome(NamedTuple):
    passed: list[str]
    failures: list[str]
    """The message of each failed test."""
    ran: int
    ended: bool
    """False when the fork hung or crashed."""


class CannotSwap(Exception):
    """The changed code does not compile, or does not fit the function."""


class Forks:
    """A pytest plugin, since it reads the reports of the tests that it runs."""

    def __init__(self, workspace: str, sources: dict[str, Source]) -> None:
        self._workspace = workspace
        self._sources = sources
        self._failure: str | None = None
        self._live: dict[tuple[str, int, str], list[FunctionType]] = {}
        self._seconds: dict[str, float] = {}

    def pytest_runtest_logreport(self, report: Any) -> None:
        if not report.passed and self._failure is None:
            self._failure = str(getattr(getattr(report.longrepr, "reprcrash", None), "message", report.outcome))

    def find_functions(self) -> None:
        """Finds the functions whose code can be swapped. Those of a module that is loaded later cannot."""
        files = {os.path.join(self._workspace, path) for path in self._sources}
        gc.unfreeze()
        for function in gc.get_objects():
            if type(function) is FunctionType and function.__code__.co_filename in files:
                self._live.setdefault(_place(function.__code__), []).append(function)

    def compiled(self, changes: Sequence[Change]) -> list[CodeType]:
        """The changed code, for many forks. A change spoils its syntax tree, so it is made in a fork of its own."""
        reports = in_fork(lambda send: send(marshal.dumps(list(self._compile(changes))).hex()), lambda _: 600)
        if not reports:
            raise CannotSwap
        codes: list[CodeType] = marshal.loads(bytes.fromhex(reports[0]))
        return codes

    def swap(self, codes: Iterable[CodeType], must_fit: bool = False) -> None:
        with warnings.catch_warnings():
            # Python warns when a generator becomes a plain function, as it does under a stub.
            warnings.simplefilter("ignore", DeprecationWarning)
            for code in codes:
                # Lambdas on one line cannot be told apart, and are mostly made anew by their function anyway.
                for function in self._live.get(_place(code), ()) if code.co_name != "<lambda>" else ():
                    try:
                        function.__code__ = code
                    except ValueError:
                        if must_fit:
                            raise

    def apply(self, changes: Sequence[Change]) -> None:
        """Changes this process for good, so it is called only in a fork."""
        self.swap(list(self._compile(changes)), must_fit=True)

    def survey(self, items: list[Any], watch: Watch, patience: float) -> dict[str, Lines]:
        """Runs each test with the code swapped for itself. A test that fails then would kill every mutant."""

        def work(send: Callable[[Any], None]) -> None:
            self.swap(self._compile([change for source in self._sources.values() for change in source.unchanged()]))
            for item, following in zip(items, [*items[1:], None]):
                started = time.monotonic()
                with watch.watching() as lines:
                    failure = self._run(item, following)
                send([item.nodeid, failure, time.monotonic() - started, list(lines)])

        passed = [report for report in in_fork(work, lambda _: patience) if report[1] is None]
        self._seconds = {test: seconds for test, _, seconds, _ in passed}
        return {test: {(file, line) for file, line in lines} for test, _, _, lines in passed}

    def failing_under(self, items: list[Any], state: Callable[[], ContextManager[None]], patience: float) -> list[str]:
        """The tests that do not pass when each runs in `state`."""

        def work(send: Callable[[Any], None]) -> None:
            for item, following in zip(items, [*items[1:], None]):
                with state():
                    failure = self._run(item, following)
                send(item.nodeid if failure is None else None)

        passed = set(in_fork(work, lambda _: patience))
        return [item.nodeid for item in items if item.nodeid not in passed]

    def run(self, changes: Sequence[Change], items: list[Any], max_failures: int) -> Outcome:
        allowed = [SLOWDOWN * self._seconds[item.nodeid] for item in items] + [0.0]

        def work(send: Callable[[Any], None]) -> None:
            self.apply(changes)
            send("swapped")
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            failures = 0
            for item, following, seconds in zip(items, [*items[1:], None], allowed):
                signal.setitimer(signal.ITIMER_PROF, SPARE_CPU_SECONDS + seconds)
                failure = self._run(item, following)
                send(failure)
                failures += failure is not None
                if failures == max_failures:
                    return

        reports = in_fork(work, lambda done: SPARE_WAITING_SECONDS + allowed[done - 1] if done else 60)
        if not reports:
            raise CannotSwap
        failures = [message for message in reports[1:] if message is not None]
        passed = [item.nodeid for item, message in zip(items, reports[1:]) if message is None]
        ran = len(reports) - 1
        return Outcome(passed, failures, ran, ran == len(items) or len(failures) == max_failures)

    def _run(self, item: Any, following: Any) -> str | None:
        self._failure = None
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._failure

    def _compile(self, changes: Sequence[Change]) -> Iterator[CodeType]:
        for change in changes:
            change.make()
        for path, top in {(change.path, change.top) for change in changes}:
            imports = [node for node in self._sources[path].module.body if isinstance(node, ast.ImportFrom)]
            features = [alias.name for node in imports if node.module == "__future__" for alias in node.names]
            flags = sum(getattr(__future__, name).compiler_flag for name in set(features))
            module = ast.Module([_pruned(top, [change.line for change in changes if change.top is top])], [])
            codes = [compile(module, os.path.join(self._workspace, path), "exec", flags, dont_inherit=True)]
            for code in codes:
                codes.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
            yield from codes


def _pruned(top: ast.stmt, lines: list[int]) -> ast.stmt:
    """A class with only the members that hold `lines`, since a large one takes long to compile."""
    if isinstance(top, ast.ClassDef):
        top = copy.copy(top)
        top.body = [
            statement
            for statement in top.body
            if any(statement.lineno <= line <= (statement.end_lineno or line) for line in lines)
        ]
    return top


def _place(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename, code.co_firstlineno, code.co_name


def in_fork(
    work: Callable[[Callable[[Any], None]], None], patience: Callable[[int], float], may_sleep: bool = True
) -> list[Any]:
    """What `work` sends, until it ends or is silent for longer than `patience` allows after so many messages."""
    source, sink = os.pipe()
    # Otherwise the fork's first collection would copy all of the memory.
    gc.freeze()
    child = os.fork()
    if child == 0:
        try:
            os.setpgid(0, 0)
            # Tests patch `os` and `json`, and some fork.
            write = os.write
            encode = json.JSONEncoder().encode
            getpid = os.getpid
            own = os.getpid()

            def send(value: Any) -> None:
                if getpid() == own:
                    write(sink, encode(value).encode() + b"\n")

            work(send)
        finally:
            os._exit(0)
    os.close(sink)
    received = bytearray()
    messages = 0
    while _has_more(source, child, patience(messages), may_sleep):
        block = os.read(source, 1 << 16)
        if not block:
            break
        received += block
        messages += block.count(b"\n")
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    os.close(source)
    return [json.loads(line) for line in received.split(b"\n")[:-1]]


def _has_more(source: int, child: int, seconds: float, may_sleep: bool) -> bool:
    """A child that only lacks a core is never asleep, so a busy machine does not make it look idle."""
    naps = 0
    for _ in range(int(seconds / GLANCE_SECONDS) + 1):
        if select.select([source], [], [], GLANCE_SECONDS)[0]:
            return True
        with contextlib.suppress(OSError):
            threads = [status.read_bytes() for status in Path(f"/proc/{child}/task").glob("*/stat")]
            states = {status.rpartition(b")")[2].split()[0] for status in threads}
            naps = naps + 1 if states == {b"S"} else 0
        if naps == MAX_NAPS and not may_sleep:
            break
    return False
