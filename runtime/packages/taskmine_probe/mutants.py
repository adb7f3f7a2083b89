"""Small changes to the restored code, made in its syntax tree."""

from __future__ import annotations

import ast
import functools
import re
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SWAPS: dict[type, type] = {
    one: other
    for pair in (
        (ast.Add, ast.Sub),
        (ast.Mult, ast.FloorDiv),
        (ast.LShift, ast.RShift),
        (ast.BitAnd, ast.BitOr),
        (ast.And, ast.Or),
        (ast.Eq, ast.NotEq),
        (ast.Lt, ast.GtE),
        (ast.Gt, ast.LtE),
        (ast.Is, ast.IsNot),
        (ast.In, ast.NotIn),
    )
    for one, other in (pair, pair[::-1])
}
SWAPS[ast.Div] = ast.Mult
GOLDEN_RATIO = 0.6180339887498949


class Change(NamedTuple):
    path: str
    line: int
    lines: range
    """The lines of its statement. A test that runs none of them cannot notice the change."""
    kind: str
    top: ast.stmt
    """The statement of the module that has to be compiled again."""
    make: Callable[[], None]
    """Changes the tree for good, so it is called only in a fork."""


class Source:
    """One file of the solution. `restored` holds the numbers of the lines that the solution adds to it."""

    def __init__(self, path: str, text: bytes, restored: set[int]) -> None:
        self.path = path
        self.text = text
        self.module = ast.parse(text)
        self._restored = restored

    def is_restored(self, line: int) -> bool:
        """A function that the solution only alters counts whole, since the path through all of it decides an answer."""
        return line in self._restored or line in self._lines_of_functions

    @functools.cached_property
    def _lines_of_functions(self) -> set[int]:
        return {line for _, function in self.functions() for line in _lines(function)}

    def functions(self) -> Iterator[tuple[ast.stmt, Function]]:
        """The outermost functions that hold restored lines."""
        for top in self.module.body:
            pending: list[ast.AST] = [top]
            for node in pending:
                if not isinstance(node, FUNCTIONS):
                    pending.extend(ast.iter_child_nodes(node))
                elif self._restored.intersection(_lines(node)):
                    yield top, node

    def replacing(self, top: ast.stmt, function: Function, make: Callable[[], None]) -> Change:
        """A change to the whole of a function."""
        return Change(self.path, function.lineno, _lines(function), "whole", top, make)

    def statements(self) -> set[tuple[str, range]]:
        return {(self.path, head(node)) for *_, node in self.nodes() if isinstance(node, ast.stmt)}

    def lines_naming(self, pattern: re.Pattern[str]) -> set[int]:
        names = [(statement, getattr(node, "id", getattr(node, "attr", ""))) for _, statement, *_, node in self.nodes()]
        return {line for statement, name in names if pattern.search(name) for line in head(statement)}

    def unchanged(self) -> Iterator[Change]:
        for top, function in self.functions():
            yield self.replacing(top, function, lambda: None)

    def mutants(self) -> Iterator[Change]:
        for top, statement, holder, field, node in self.nodes():
            for kind, make in _mutations(holder, field, node):
                yield Change(self.path, node.lineno, head(statement), kind, top, make)

    def nodes(self) -> Iterator[tuple[ast.stmt, ast.stmt, ast.AST, str, Any]]:
        """Each restored statement and expression that runs, with its statement and the field that holds it."""
        for top, function in self.functions():
            pending: list[tuple[ast.stmt, ast.AST, str, Any]] = [
                (node, function, "body", node) for node in function.body
            ]
            for statement, holder, field, node in pending:
                if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                    continue
                if isinstance(node, (ast.stmt, ast.expr)) and node.lineno in self._restored:
                    yield top, statement, holder, field, node
                for name, value in ast.iter_fields(node):
                    for child in value if isinstance(value, list) else [value]:
                        if isinstance(child, ast.AST) and name not in ("annotation", "returns"):
                            pending.append((child if isinstance(child, ast.stmt) else statement, node, name, child))


def read_sources(restored: dict[str, list[int]]) -> dict[str, Source]:
    return {path: Source(path, Path(path).read_bytes(), set(lines)) for path, lines in restored.items()}


def in_even_order(changes: list[Change], seed: int) -> list[Change]:
    """Whatever their number, the first ones in this order lie evenly over the cut."""
    by_place = sorted(changes, key=lambda change: (change.path, change.line))
    start = seed % 1000 / 1000
    order = sorted(range(len(by_place)), key=lambda index: (start + index * GOLDEN_RATIO) % 1)
    return [by_place[index] for index in order]


def _mutations(holder: ast.AST, field: str, node: Any) -> Iterator[tuple[str, Callable[[], None]]]:
    def replacing(new: ast.AST) -> Callable[[], None]:
        return functools.partial(replace, holder, field, node, ast.copy_location(new, node))

    if isinstance(node, (ast.BinOp, ast.BoolOp, ast.AugAssign)) and type(node.op) in SWAPS:
        yield "operator", functools.partial(setattr, node, "op", SWAPS[type(node.op)]())
    if isinstance(node, ast.Compare):
        yield "comparison", functools.partial(setattr, node, "ops", [SWAPS[type(each)]() for each in node.ops])
    elif field == "test" and isinstance(holder, (ast.If, ast.IfExp, ast.While)):
        yield "branch", replacing(ast.UnaryOp(ast.Not(), node))
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        yield "constant", replacing(ast.Constant(not node.value if type(node.value) is bool else node.value + 1))
    # Without an assignment to a name, the code would fail at once, and prove nothing about the tests.
    stores = isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Attribute, ast.Subscript))
    if stores or isinstance(node, (ast.Expr, ast.AugAssign, ast.Raise, ast.Delete, ast.Break, ast.Continue)):
        yield "dropped statement", replacing(ast.Pass())
    if isinstance(node, ast.Return) and node.value is not None and getattr(node.value, "value", 0) is not None:
        yield "dropped result", replacing(ast.Return(None))


def replace(holder: ast.AST, field: str, old: ast.AST, new: ast.AST) -> None:
    value = getattr(holder, field)
    setattr(holder, field, [new if each is old else each for each in value] if isinstance(value, list) else new)


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def head(statement: ast.stmt) -> range:
    """The lines of a statement, without the block below it."""
    body = getattr(statement, "body", None)
    return range(statement.lineno, max(body[0].lineno, statement.lineno + 1)) if body else _lines(statement)
