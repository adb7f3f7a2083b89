"""Fails a test that compares against an object which claims to equal everything.

Test modules are compiled here, with each operand of `==` and `in` passed through `_inspect`. That takes the place of
pytest's own rewriting of assertions, which would cost as much as a whole run of many suites.
"""

from __future__ import annotations

import ast
import builtins
import collections
import functools
import importlib.machinery
import itertools
import linecache
import os
import re
import sys
import unittest
from types import CodeType
from typing import Any, Callable

TEST_FILE = re.compile(r"(?i)(^|/)((\w*_|unit)?(tests?|testing|testsuite|specs?)/|(conftest|test\w*|\w*_test)\.py$)")
ASSERTIONS = ("Equal", "AlmostEqual", "In", "ListEqual", "TupleEqual", "DictEqual", "SequenceEqual", "CountEqual")
# Nothing that a test means to compare equals any of these.
STRANGERS = (object(), "\0stranger\0", b"\0stranger\0", -918273645546, ["\0"], ("\0",), {"\0": "\0"})
PLAIN = frozenset((type(None), bool, int, float, str, bytes))
CONTAINERS: tuple[Any, ...] = (list, tuple, collections.deque)
MAX_INSPECTED = 200
# Below these, a comparison may build a query rather than ask a question, as in `db.search(User.age == 3)`.
TAKING_VALUES = (ast.Call, ast.keyword, ast.Assign, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Tuple, ast.List, ast.Dict)
LEAVES = (ast.Name, ast.Constant, ast.expr_context, ast.operator, ast.cmpop)
BRANCHES = {
    value
    for value in vars(ast).values()
    if type(value) is type and issubclass(value, ast.AST) and not issubclass(value, LEAVES)
}
CHECKS = re.compile(r"(?i)assert|check|expect|verify|^(bool|ok_?)$")
# No source can spell these names.
INSPECTOR = "@inspect"
COMPARER = "@compare"
EXPLAINER = "@explain"
MAX_VALUE_CHARACTERS = 300

# Tests may have wildcards of their own. These are the `__eq__` methods that they define.
_own_methods: dict[int, CodeType] = {}
# The two sides of the assertion that has just failed.
_unequal: list[object] = []


def install(workspace: str, submitted: list[str]) -> None:
    """A file that the submission wrote or changed is never taken for a test, whatever its name."""
    loader: Any = importlib.machinery.SourceFileLoader
    plain = loader.source_to_code

    def source_to_code(self: Any, data: Any, path: Any, *arguments: Any, **options: Any) -> Any:
        inside = str(path)[len(workspace) + 1 :] if str(path).startswith(workspace + os.sep) else ""
        if not isinstance(data, bytes) or inside in submitted or not TEST_FILE.search(inside):
            return plain(self, data, path, *arguments, **options)
        return compile_tests(data, str(path))

    loader.source_to_code = source_to_code
    for name in ASSERTIONS:
        setattr(unittest.TestCase, f"assert{name}", _inspecting(getattr(unittest.TestCase, f"assert{name}")))


def compile_tests(source: bytes, path: str) -> CodeType:
    vars(builtins).update({INSPECTOR: _inspect, COMPARER: _compare, EXPLAINER: _explain})
    code = compile(_guarded(ast.parse(source, path), source), path, "exec", dont_inherit=True)
    _note_own_methods(code)
    return code


def _guarded(module: ast.Module, source: bytes) -> ast.Module:
    may_use_mock = b"ANY" in source

    def guard(operand: ast.expr, may_build: bool) -> ast.expr:
        if isinstance(operand, ast.Constant):
            return operand
        name = ast.Name(INSPECTOR, ast.Load())
        flags = [ast.Constant(may_use_mock), ast.Constant(may_build)]
        call = ast.Call(name, [operand, *flags], [])
        for node in (name, *flags, call):
            ast.copy_location(node, operand)
        return call

    # `ast.walk` would take as long as compiling does.
    pending: list[tuple[ast.AST, bool]] = [(module, False)]
    for node, is_value in pending:
        takes_values = isinstance(node, TAKING_VALUES) and not _is_check(node)
        for field in vars(node).values():
            if type(field) is list:
                pending.extend([(child, takes_values) for child in field if type(child) in BRANCHES])
            elif type(field) in BRANCHES:
                pending.append((field, takes_values))
        if isinstance(node, ast.Compare) and any(isinstance(operator, (ast.Eq, ast.In)) for operator in node.ops):
            may_build = is_value and [type(operator) for operator in node.ops] == [ast.Eq]
            node.left, *node.comparators = (guard(operand, may_build) for operand in [node.left, *node.comparators])
    for node, _ in pending:
        if isinstance(node, ast.Assert) and node.msg is None:
            _add_explanation(node)
    return module


def _add_explanation(assertion: ast.Assert) -> None:
    """Makes `assert a == b` say what both sides were, if it fails."""
    test = assertion.test
    if isinstance(test, ast.Compare) and [type(operator) for operator in test.ops] == [ast.Eq]:
        assertion.test = ast.Call(ast.Name(COMPARER, ast.Load()), [test.left, *test.comparators], [])
        assertion.msg = ast.Call(ast.Name(EXPLAINER, ast.Load()), [], [])
        for node in (assertion.test, assertion.test.func, assertion.msg, assertion.msg.func):
            ast.copy_location(node, test)


def _compare(left: Any, right: Any) -> bool:
    if left == right:
        return True
    _unequal[:] = [left, right]
    return False


def _explain() -> str:
    frame = sys._getframe(1)
    statement = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
    sides = []
    while _unequal:
        try:
            sides.append(repr(_unequal.pop(0))[:MAX_VALUE_CHARACTERS])
        except Exception:
            sides.append("a value whose repr fails")
    return f"{statement}, which compares {' with '.join(sides)}"


def _is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return bool(CHECKS.search(getattr(node.func, "attr", getattr(node.func, "id", ""))))
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def _note_own_methods(code: CodeType) -> None:
    if code.co_name in ("__eq__", "<lambda>"):
        _own_methods[id(code)] = code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _note_own_methods(constant)


def _inspecting(assertion: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(assertion)
    def inspecting(self: Any, *arguments: Any, **options: Any) -> None:
        scope = sys._getframe(1).f_globals
        may_use_mock = "ANY" in scope or "mock" in scope or "__unittest" in scope
        for operand in arguments[:2]:
            _inspect(operand, may_use_mock)
        assertion(self, *arguments, **options)

    return inspecting


def _inspect(value: Any, may_use_mock: bool, may_build: bool = False) -> Any:
    # A profiler of ours would take these comparisons for the test's own.
    if type(type(value)) is type and type(value) in PLAIN or sys.getprofile() is not None:
        return value
    found = [value]
    for item in itertools.islice(found, MAX_INSPECTED):
        kind = type(item)
        if type(kind) is type and kind in PLAIN:
            continue
        if issubclass(kind, dict):
            found.extend(itertools.islice(dict.values(item), MAX_INSPECTED))
        for container in CONTAINERS:
            if issubclass(kind, container):
                found.extend(itertools.islice(container.__iter__(item), MAX_INSPECTED))
        # A container makes a plain yes of whatever its items answer.
        is_query = may_build and item is value
        if _is_suspect(kind, may_use_mock) and any(_equals(item, stranger, is_query) for stranger in STRANGERS):
            raise AssertionError(f"an object of type {kind.__name__} claims to equal anything")
    return value


def _is_suspect(kind: type, may_use_mock: bool) -> bool:
    method = next(vars(base)["__eq__"] for base in kind.__mro__ if "__eq__" in vars(base))
    if isinstance(method, type(object.__eq__)):
        return False
    code = getattr(method, "__code__", None)
    if code is None or kind.__module__ in ("unittest.mock", "mock.mock"):
        return not may_use_mock
    # Matcher libraries have wildcards too, and the standard library's wrappers do not make one honest.
    return id(code) not in _own_methods and "site-packages" not in code.co_filename


def _equals(item: Any, stranger: object, is_query: bool) -> bool:
    try:
        answer = item == stranger
        return answer is True if is_query else bool(answer)
    except Exception:
        return False
