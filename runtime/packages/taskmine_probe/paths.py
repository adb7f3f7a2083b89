"""Notes the path of a program through the solution: its branches, and the kind of each value on the way."""

from __future__ import annotations

import ast
import builtins
import functools
import hashlib
from typing import Any, Iterable

from taskmine_grader.program import MODULE

from .mutants import FUNCTIONS, Change, Function, Source

# No source can spell these names.
BRANCH, VALUE, ENTRY = "@branch", "@value", "@entry"
# A program with more steps in the solution is too heavy to be a check, or never ends.
MAX_STEPS = 40_000
MAX_VALUES = 400
# A number of this size is mostly an address or the hash of one, whose digits and sign differ from run to run.
ADDRESSES = range(2**40, 2**64)
SIZED = {bytes, list, tuple, dict, set, frozenset}
NOTED = (ast.Call, ast.BinOp, ast.Compare, ast.Subscript)
LEFT_ALONE = ("annotation", "returns", "pattern", "decorator_list", "format_spec")


class TooLong(BaseException):
    """The program has used up its steps."""


class Path:
    """What one program did. Making one starts its record."""

    def __init__(self) -> None:
        self.branches: set[str] = set()
        self.kinds: set[tuple[str, str]] = set()
        self.functions: dict[str, None] = {}
        self.steps = 0
        self._values: set[object] = set()
        vars(builtins).update({BRANCH: self._branch, VALUE: self._value, ENTRY: self._entry})

    def values(self) -> str:
        return hashlib.sha256(ascii(sorted(map(ascii, self._values))).encode()).hexdigest()

    def _branch(self, place: str, value: Any = None) -> Any:
        self.branches.add(place)
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooLong
        return value

    def _entry(self, name: str, *arguments: Any) -> None:
        self.functions[name] = None
        for number, argument in enumerate(arguments):
            self._value(f"{name}#{number}", argument)

    def _value(self, place: str, value: Any) -> Any:
        """Runs none of the value's own code."""
        kind = type(value)
        # This runs for nearly every expression, so the commonest kinds come first.
        if kind is str:
            name = "str" if value else "str0"
        elif value is None or kind is bool:
            name = str(value)
        elif kind is int:
            is_negative = value < 0 and not _is_address(value)
            name = "int" + "-" * is_negative + "0" * (value == 0)
        elif kind is float:
            name = "float" + "-" * (value < 0) + "0" * (value == 0) + "." * (value % 1 != 0)
        elif type(kind) is type and kind in SIZED:
            name = kind.__name__ + "0" * (not value)
        else:
            name = "own" if kind.__module__ == MODULE else kind.__name__
        self.kinds.add((place, name))
        if len(self._values) < MAX_VALUES:
            for item in value[:10] if kind is list or kind is tuple else (value,):
                if type(item) is str or (type(item) is int and not _is_address(item)):
                    self._values.add(item)
        return value


def _is_address(number: int) -> bool:
    return abs(number) in ADDRESSES


def changes(sources: Iterable[Source]) -> list[Change]:
    """The changes that write the notes into every function of the solution."""
    return [
        source.replacing(top, function, functools.partial(_write_notes, source, top, function))
        for source in sources
        for top, function in source.functions()
    ]


def branch_of(path: str, line: int) -> str:
    """The name of the branch that is the statement on this line."""
    return f"{path}:{line}"


def guards(sources: Iterable[Source]) -> dict[str, str]:
    """For the first statement of each block, the statement that decides whether it runs."""
    found = {}
    for source in sources:
        for *_, node in source.nodes():
            blocks = [getattr(node, field, []) for field in ("body", "orelse")] if isinstance(node, ast.stmt) else []
            blocks += [handler.body for handler in getattr(node, "handlers", [])]
            for block in filter(None, blocks):
                found[branch_of(source.path, block[0].lineno)] = branch_of(source.path, node.lineno)
    return found


def _write_notes(source: Source, top: ast.stmt, function: Function) -> None:
    start = function.body[0]
    _Noter(source).visit_children(function)
    name = function.name if top is function else f"{getattr(top, 'name', '')}.{function.name}".lstrip(".")
    arguments = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    own = [argument for argument in arguments if argument in _parameters(function)]
    entry = _call(ENTRY, name, [ast.Name(argument, ast.Load()) for argument in own], start)
    function.body.insert(0, ast.copy_location(ast.Expr(entry), start))


def _parameters(function: Function) -> set[str]:
    given = function.args
    return {
        each.arg for each in [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg] if each
    }


class _Noter:
    def __init__(self, source: Source) -> None:
        self._source = source

    def visit_children(self, node: ast.AST) -> None:
        for field, value in ast.iter_fields(node):
            if field in LEFT_ALONE or (field == "args" and isinstance(node, FUNCTIONS)):
                continue
            is_arm = isinstance(node, ast.BoolOp) or (isinstance(node, ast.IfExp) and field != "test")
            if isinstance(value, list):
                setattr(node, field, [new for child in value for new in self._visit(child, is_arm)])
            elif isinstance(value, ast.AST):
                setattr(node, field, self._visit(value, is_arm)[0])

    def _visit(self, node: Any, is_arm: bool) -> list[Any]:
        if not isinstance(node, ast.AST):
            return [node]
        self.visit_children(node)
        if not isinstance(node, (ast.stmt, ast.expr)) or not self._source.is_restored(node.lineno):
            return [node]
        place = branch_of(self._source.path, node.lineno)
        if isinstance(node, ast.stmt):
            return [ast.copy_location(ast.Expr(_call(BRANCH, place, [], node)), node), node]
        place += f":{node.col_offset}:{node.end_col_offset}"
        if isinstance(node, NOTED) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            node = _call(VALUE, place, [node], node)
        return [_call(BRANCH, place, [node], node) if is_arm else node]


def _call(name: str, place: str, arguments: list[ast.expr], near: ast.AST) -> ast.expr:
    call = ast.Call(ast.Name(name, ast.Load()), [ast.Constant(place), *arguments], [])
    return ast.fix_missing_locations(ast.copy_location(call, near))
