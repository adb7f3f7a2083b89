"""Runs the program of one check, and collects what it shows. It knows no expected answer."""

from __future__ import annotations

import ast
import collections
import contextlib
import functools
import inspect
import io
import linecache
import re
import sys
import types
import warnings
from typing import Any, Iterable, Iterator

from . import plain
from .answers import NO_ERROR, RAISES

FILE = "<example>"
MODULE = "example"
# The answer of a program that fails before its last statement.
STOPS = "stops early with "
MAX_ANSWERS = 200
MAX_CHARACTERS = 20_000

Printed = collections.namedtuple("Printed", ["out", "err"])


class Observation:
    def __init__(self) -> None:
        self.answers: list[str] = []
        # The exceptions that are among the answers.
        self.errors: list[BaseException] = []
        self._streams = (io.StringIO(), io.StringIO())

    def run(self, program: str) -> None:
        module = types.ModuleType(MODULE)
        vars(module).update(show=self._show, show_error=self._show_error, show_warnings=self._show_warnings)
        vars(module).update(capsys=types.SimpleNamespace(readouterr=self._take_printed))
        # Pickling and `inspect` look for the program's classes and source.
        sys.modules[MODULE] = module
        linecache.cache[FILE] = (len(program), None, program.splitlines(keepends=True), FILE)
        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.redirect_stdout(self._streams[0]))
            stack.enter_context(contextlib.redirect_stderr(self._streams[1]))
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")
            try:
                setup, last = _compiled(program)
                _execute(setup, vars(module))
            except BaseException as error:
                self.answers.append(STOPS + _describe(error))
                return
            try:
                _execute(last, vars(module))
            except BaseException as error:
                self._note(error)

    def _show(self, value: object) -> None:
        if len(self.answers) < MAX_ANSWERS:
            self.answers.append(plain.text(value)[:MAX_CHARACTERS])

    def _note(self, error: BaseException) -> None:
        self.errors.append(error)
        self.answers.append(RAISES + _describe(error))

    @contextlib.contextmanager
    def _show_error(self) -> Iterator[types.SimpleNamespace]:
        """Stands for `pytest.raises` and `assertRaises`, and so has the attributes of both."""
        caught = types.SimpleNamespace()
        try:
            yield caught
        except BaseException as error:
            vars(caught).update(value=error, exception=error, type=type(error))
            vars(caught).update(match=lambda pattern: bool(re.search(pattern, str(caught.value))))
            self._note(error)
        else:
            self.answers.append(NO_ERROR)

    @contextlib.contextmanager
    def _show_warnings(self) -> Iterator[list[warnings.WarningMessage]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield caught
        self._show(sorted({warning.category.__name__ for warning in caught} - {"ResourceWarning"}))

    def _take_printed(self) -> Printed:
        printed = Printed(*(stream.getvalue() for stream in self._streams))
        for stream in self._streams:
            stream.seek(0)
            stream.truncate()
        return printed


def precompile(programs: Iterable[str]) -> None:
    """Compiling is much slower in a new fork, which first has to copy each page that it writes to."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for program in programs:
            with contextlib.suppress(Exception):
                _compiled(program)


@functools.lru_cache(maxsize=None)
def _compiled(program: str) -> list[types.CodeType]:
    """All statements but the last, and the last."""
    *setup, last = ast.parse(program, FILE).body
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return [compile(ast.Module(part, []), FILE, "exec", flags, dont_inherit=True) for part in (setup, [last])]


def _execute(code: types.CodeType, scope: dict[str, Any]) -> None:
    result = eval(code, scope)
    if code.co_flags & inspect.CO_COROUTINE:
        # The import is late, since it is slow and few programs need it.
        import asyncio

        asyncio.run(result)


def _describe(error: BaseException) -> str:
    """The public classes of an exception, its own first. The message only helps a reader."""
    names = [kind.__name__ for kind in type(error).__mro__ if not kind.__name__.startswith("_")]
    classes = [name for name in names if name not in ("Exception", "BaseException", "object")] or names[:1]
    message = ""
    with contextlib.suppress(Exception):
        message = str(error).partition("\n")[0][:200]
    return f"{' < '.join([*classes, *['Exception'] * ('Exception' in names[1:])])}: {message}"
