"""Moves every quotient by its last digit, as another order of the same arithmetic would."""

from __future__ import annotations

import ast
import functools
from typing import Iterable

from .mutants import Change, Function, Source

NUDGE = "lambda value: value * {} if type(value) is float and value % 1 else value"
FACTORS = (1 + 1e-15, 1 - 1e-15)


def of(sources: Iterable[Source]) -> list[list[Change]]:
    """The changes for each direction, or none if the solution does not divide."""
    functions = [(source, top, function) for source in sources for top, function in source.functions()]
    dividing = [each for each in functions if any(map(_is_division, ast.walk(each[2])))]
    return [
        [source.replacing(top, each, functools.partial(_nudge, each, factor)) for source, top, each in dividing]
        for factor in FACTORS
        if dividing
    ]


def _is_division(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)


def _nudge(function: Function, factor: float) -> None:
    class Nudger(ast.NodeTransformer):
        def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
            self.generic_visit(node)
            if not _is_division(node):
                return node
            nudge = ast.parse(NUDGE.format(factor), mode="eval").body
            for part in ast.walk(nudge):
                ast.copy_location(part, node)
            return ast.copy_location(ast.Call(nudge, [node], []), node)

    Nudger().visit(function)
