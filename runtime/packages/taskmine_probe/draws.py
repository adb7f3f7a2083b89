"""Finds the tests that pass only if the solution draws its random numbers in one order."""

from __future__ import annotations

import contextlib
import random
import re
import sys
from types import CodeType, FrameType
from typing import Any, Iterator

from .mutants import Source

# An "operand" draws nothing.
MAY_DRAW = re.compile(r"(?i)(?<![a-z])rand|random|randbits|seed|rng|shuffle")
MAX_ATTRIBUTES = 50


class Jostle:
    """Takes a number from every generator in reach, the first time that a call of the solution comes to each line."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self._sources = sources
        self._visited: set[tuple[str, int]] = set()

    @contextlib.contextmanager
    def jostling(self) -> Iterator[None]:
        sys.settrace(self._on_call)
        yield
        sys.settrace(None)

    def _on_call(self, frame: FrameType, *_: object) -> Any:
        if frame.f_code.co_filename not in self._sources:
            return None
        # Two calls with one seed must still agree.
        if not frame.f_back or frame.f_back.f_code.co_filename not in self._sources:
            self._visited = set()
        return self._on_line

    def _on_line(self, frame: FrameType, *_: object) -> Any:
        file, line = place = frame.f_code.co_filename, frame.f_lineno
        if place not in self._visited:
            self._visited.add(place)
            if self._sources[file].is_restored(line):
                for generator in _generators(frame):
                    generator.random()
        return self._on_line


def _generators(frame: FrameType) -> list[Any]:
    numpy = sys.modules.get("numpy.random")
    kinds = (random.Random, *(getattr(numpy, name) for name in ("RandomState", "Generator") if hasattr(numpy, name)))
    values = [frame.f_locals.get(name) for name in _readable_names(frame.f_code)]
    for value in list(values):
        # This avoids `vars`, which would run the code of a proxy.
        with contextlib.suppress(AttributeError):
            values.extend(list(object.__getattribute__(value, "__dict__").values())[:MAX_ATTRIBUTES])
    own = [value for value in [*values, *frame.f_globals.values()] if issubclass(type(value), kinds)]
    return [random, *([numpy] if numpy else []), *own]


def _readable_names(code: CodeType) -> list[str]:
    """Python 3.13.0 crashes on a variable that both a closure and a comprehension have."""
    shared = set(code.co_cellvars).intersection(code.co_varnames[code.co_argcount + code.co_kwonlyargcount :])
    return sorted({*code.co_varnames, *code.co_cellvars, *code.co_freevars} - shared)
