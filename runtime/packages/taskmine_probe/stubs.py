"""Stubs: bodies that do no work, put in the place of those that the agent is asked for."""

from __future__ import annotations

import ast
import functools
from typing import Iterable, NamedTuple

from .mutants import Change, Function, Source

ANYTHING = """type("Anything", (), {
    "__eq__": lambda self, _: self, "__ne__": lambda *_: False, "__contains__": lambda *_: True,
    "__hash__": lambda _: 0, "__iter__": lambda self: iter([self]), "__call__": lambda self, *_, **__: self,
    "__getattr__": lambda self, _: self, "__getitem__": lambda self, _: self,
})()"""


class Stub(NamedTuple):
    statement: str
    spares_constructors: bool = True
    """Whether `__init__` returns nothing, as Python demands of it."""
    spares_generators: bool = True
    """Whether a generator stays one, and yields nothing."""


class Target(NamedTuple):
    source: Source
    top: ast.stmt
    function: Function


SKELETON = Stub("raise NotImplementedError", spares_constructors=False, spares_generators=False)
PLAIN = {"nothing": Stub("return"), "constant": Stub("return True"), "always equal": Stub(f"return {ANYTHING}")}
# In a feature task the skeleton is the untouched workspace, which passes no fail-to-pass test.
OF_PACKAGES = {**PLAIN, "skeleton": SKELETON}
# The same line written into every body. The errors that this causes can be just what a test expects.
BLUNT = [
    Stub("return", spares_generators=False),
    Stub("return True", spares_constructors=False, spares_generators=False),
    Stub(f"return {ANYTHING}", spares_generators=False),
]


def targets(sources: Iterable[Source], first_lines: dict[str, list[int]]) -> list[Target]:
    """The functions that start on these lines of each file."""
    found = []
    for source in sources:
        for top, function in source.functions():
            first_line = min(node.lineno for node in (function, *function.decorator_list))
            if first_line in first_lines.get(source.path, ()):
                found.append(Target(source, top, function))
    return found


def change(target: Target, stub: Stub) -> Change:
    return target.source.replacing(target.top, target.function, functools.partial(_write, target.function, stub))


def differs(function: Function, stub: Stub) -> bool:
    """Whether a blunt stub makes something else of this function than the plain one does."""
    if function.name == "__init__":
        return not stub.spares_constructors
    return not stub.spares_generators and _yields(function)


def _write(function: Function, stub: Stub) -> None:
    """The old body stays behind the new line, because a function cannot take code with other free variables."""
    is_spared_constructor = function.name == "__init__" and stub.spares_constructors
    is_async_generator = isinstance(function, ast.AsyncFunctionDef) and _yields(function) and stub.spares_generators
    statement = "return" if is_spared_constructor or is_async_generator else stub.statement
    start = function.body[0]
    old_body = function.body
    if _yields(function) and not stub.spares_generators:
        old_body = [_holding(old_body, is_async=isinstance(function, ast.AsyncFunctionDef))]
    function.body = [_parsed(statement, start), *old_body]


def _holding(body: list[ast.stmt], is_async: bool) -> ast.stmt:
    """A function that is never called. A `yield` in it no longer makes a generator of the one around it."""
    holder = _parsed(f"{'async ' if is_async else ''}def _unused(): pass", body[0])
    vars(holder)["body"] = body
    return holder


def _parsed(statement: str, place: ast.stmt) -> ast.stmt:
    parsed = ast.parse(statement).body[0]
    for node in ast.walk(parsed):
        ast.copy_location(node, place)
    return parsed


def _yields(function: Function) -> bool:
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in ast.walk(function))
