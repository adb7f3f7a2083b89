"""The ways in which a reasonable solution could differ. They guide the search for checks, and no gate counts them."""

from __future__ import annotations

import ast
import functools
from typing import Any, Callable, Iterator

from .mutants import Change, Source, replace

BOUNDARIES: dict[type, type] = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
# A call of these gives nearly what it was given, so a solution may well lack it.
ADJUSTING_FUNCTIONS = {"sorted", "reversed", "abs", "round", "int", "float", "str", "max", "min", "set"}
ADJUSTING_METHODS = {"strip", "lstrip", "rstrip", "lower", "upper", "casefold", "replace", "copy", "title"}
MAPPING_VIEWS = {"items", "keys", "values"}


def of(source: Source) -> Iterator[Change]:
    return _changes(source, _slips)


def of_order(source: Source) -> Iterator[Change]:
    """Each loop over a mapping, backwards. Its order is often an accident, which only a second entry brings out."""
    return _changes(source, _reversals)


def _changes(source: Source, find: Callable[[ast.AST, str, Any], Iterator[Callable[[], None]]]) -> Iterator[Change]:
    for top, statement, holder, field, node in source.nodes():
        for make in find(holder, field, node):
            yield Change(source.path, node.lineno, range(statement.lineno, statement.lineno + 1), "slip", top, make)


def _reversals(holder: ast.AST, field: str, node: Any) -> Iterator[Callable[[], None]]:
    if field == "iter" and isinstance(node, ast.Call) and getattr(node.func, "attr", "") in MAPPING_VIEWS:
        entries = ast.List([ast.Starred(node, ast.Load())], ast.Load())
        backwards = ast.Subscript(entries, ast.Slice(None, None, ast.Constant(-1)), ast.Load())
        ast.fix_missing_locations(ast.copy_location(backwards, node))
        yield functools.partial(replace, holder, field, node, backwards)


def _slips(holder: ast.AST, field: str, node: Any) -> Iterator[Callable[[], None]]:
    def replacing(new: ast.AST) -> Callable[[], None]:
        return functools.partial(replace, holder, field, node, ast.copy_location(new, node))

    if field == "test" and isinstance(holder, (ast.If, ast.IfExp)):
        yield replacing(ast.Constant(True))
        yield replacing(ast.Constant(False))
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        if type(node.ops[0]) in BOUNDARIES:
            yield functools.partial(setattr, node, "ops", [BOUNDARIES[type(node.ops[0])]()])
        # `x is None` and `not x` differ on what is empty.
        if isinstance(node.ops[0], ast.Is) and getattr(node.comparators[0], "value", 0) is None:
            yield replacing(ast.UnaryOp(ast.Not(), node.left))
    if isinstance(node, ast.BoolOp):
        yield from map(replacing, node.values)
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv)):
        yield replacing(node.left)
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)) and type(node.value) is not bool:
        yield replacing(ast.Constant(node.value - 1))
        yield replacing(ast.Constant(node.value * 2 + 2))
    if isinstance(node, ast.Call):
        if getattr(node.func, "id", "") in ADJUSTING_FUNCTIONS and node.args:
            yield replacing(node.args[0])
        if isinstance(node.func, ast.Attribute) and node.func.attr in ADJUSTING_METHODS:
            yield replacing(node.func.value)
        for keyword in node.keywords:
            yield functools.partial(setattr, node, "keywords", [each for each in node.keywords if each is not keyword])
    # These three are noticed only by a program that looks at what the statement does.
    if isinstance(node, (ast.Expr, ast.AugAssign)):
        yield replacing(ast.If(ast.copy_location(ast.Constant(True), node), [node, node], []))
    if isinstance(node, ast.Return) and node.value is not None:
        yield functools.partial(setattr, node, "value", ast.copy_location(ast.List([node.value], ast.Load()), node))
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Attribute, ast.Subscript)):
        yield functools.partial(setattr, node, "value", ast.copy_location(ast.Constant(None), node))
