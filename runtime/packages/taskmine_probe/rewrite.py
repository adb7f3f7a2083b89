"""Rewrites a test's statements as steps of a program: each assertion shows a value, and compares it with nothing."""

from __future__ import annotations

import ast
import math
import re
from typing import Any, Iterator

from taskmine_checks.slices import Step

# How a comparison is shown: by the value that the code gave, by its own truth, by all that was searched, or by the
# variable of which it looks at a part.
VALUE, TRUTH, WHOLE, OBJECT = "value", "truth", "whole", "object"
RAISING = re.compile(r"(?:\w+\.)?(?:raises|assert_?[rR]aises\w*)")
WARNING = re.compile(r"(?:\w+\.)?(?:warns|deprecated_call|assertWarns\w*)")
EXPECTED = re.compile(r"(?i)expect|\bexp\b|\bwant|\banswer\b|\bapprox\(|\bcorrect")
EQUALITIES = re.compile(r"assert(?:Almost|List|Tuple|Dict|Set|MultiLine|Sequence)?Equals?")
# How numerical libraries compare: by a function that asserts, or by one that gives a truth.
ARRAY_ASSERTIONS = re.compile(
    r"assert_(?:(?:array|frame|series|index|quantity)_)?(?:almost_|approx_)?(?:equal|allclose)"
)
ARRAY_TRUTHS = re.compile(r"(?:\w+\.)*(?:(?:quantity_)?allclose|isclose|array_equal)")
DIGITS = 6
UNITTEST_TRUTHS = {
    "assertTrue": "bool({})",
    "assertFalse": "bool({})",
    "assertIsNone": "({}) is None",
    "assertIsNotNone": "({}) is None",
    "assertNotEqual": "({}) == ({})",
    "assertIs": "({}) is ({})",
    "assertIsNot": "({}) is ({})",
    "assertIn": "({}) in ({})",
    "assertNotIn": "({}) in ({})",
    "assertIsInstance": "isinstance({}, {})",
    "assertNotIsInstance": "isinstance({}, {})",
    "assertLess": "({}) < ({})",
    "assertLessEqual": "({}) <= ({})",
    "assertGreater": "({}) > ({})",
    "assertGreaterEqual": "({}) >= ({})",
    "assertCountEqual": "sorted({}, key=repr)",
}
SHOWS = re.compile(r"\bshow(?:_error|_warnings)?\(")
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# A member of the test's class becomes a variable with this before its name.
MEMBER = "self_"


class Rewriter:
    """Edits the source's text, so that a program reads as its author wrote it."""

    def __init__(self, source: str, style: str) -> None:
        self._lines = source.encode().splitlines(keepends=True)
        self._style = style
        self._is_in_method = False

    def step(self, node: ast.stmt, is_in_method: bool = False) -> Step | None:
        self._is_in_method = is_in_method
        call = self._lone_raising_call(node)
        first, *others = (f"show({call})" if call else self.text(node)).split("\n")
        margin = re.compile(rf"^[ \t]{{0,{node.col_offset}}}")
        text = "\n".join([first, *(margin.sub("", line) for line in others)]).replace("\r", "")
        return as_step(re.sub(r"\bnonlocal ", "global ", text) if "class " not in text else text, bool(call))

    def text(self, node: Any) -> str:
        rewritten = self._rewritten(node)
        return self._spliced(node) if rewritten is None else rewritten

    def _spliced(self, node: Any) -> str:
        was_in_method = self._is_in_method
        if isinstance(node, ast.ClassDef):
            self._is_in_method = False
        at = _start(node)
        parts = []
        for child in sorted(_placed_children(node), key=_start):
            parts += [self._between(at, _start(child)), self.text(child)]
            at = _end(child)
        self._is_in_method = was_in_method
        return "".join(parts) + self._between(at, _end(node))

    def _between(self, start: tuple[int, int], end: tuple[int, int]) -> str:
        lines = self._lines[start[0] - 1 : end[0]]
        whole = b"".join(lines)
        return whole[start[1] : len(whole) - len(lines[-1]) + end[1]].decode() if lines else ""

    def _rewritten(self, node: Any) -> str | None:
        if isinstance(node, ast.Assert):
            return self._shown(node.test)
        if isinstance(node, ast.Constant) and node.lineno != node.end_lineno:
            # Taking the margin off would change it.
            return repr(node.value)
        if isinstance(node, ast.JoinedStr):
            return self._between(_start(node), _end(node))
        if isinstance(node, ast.Attribute) and self._is_in_method and getattr(node.value, "id", "") in ("self", "cls"):
            return MEMBER + node.attr
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            return self._of_unittest(node.value)
        if isinstance(node, ast.Call) and len(node.args) <= 1 + _name(node).endswith(("Regex", "Regexp")):
            name = _name(node)
            if name == "self.subTest":
                return "memoryview(b'')"
            if RAISING.fullmatch(name) or WARNING.fullmatch(name):
                return "show_error()" if RAISING.fullmatch(name) else "show_warnings()"
        return None

    def _shown(self, test: ast.expr) -> str:
        if self._style == OBJECT and (variable := _inspected(getattr(test, "left", test))):
            return f"show({variable})"
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            return "; ".join(map(self._shown, test.values))
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return f"show(bool({self.text(test.operand)}))"
        if self._style != TRUTH and (arrays := _compared_arrays(test)):
            return f"show({self._actual(arrays)})"
        if not isinstance(test, ast.Compare):
            is_truth = isinstance(test, ast.Call) and _name(test) in ("isinstance", "all", "any", "hasattr")
            return f"show({self.text(test)})" if is_truth else f"show(bool({self.text(test)}))"
        operands = [test.left, *test.comparators]
        is_identity = isinstance(test.ops[0], ast.Is) and isinstance(operands[1], ast.Constant)
        if self._style != TRUTH and (is_identity or all(isinstance(operator, ast.Eq) for operator in test.ops)):
            return f"show({self._actual(operands)})"
        if self._style == WHOLE and isinstance(test.ops[0], (ast.In, ast.NotIn)):
            return f"show({self._actual(operands[::-1])})"
        return f"show({self.text(test)})"

    def _actual(self, operands: list[ast.expr]) -> str:
        """The operand that the code gave. By custom it comes first."""
        texts = [(self.text(operand), operand) for operand in operands]
        return min(texts, key=lambda pair: (_is_literal(pair[1]), bool(EXPECTED.search(pair[0]))))[0]

    def _of_unittest(self, call: ast.Call) -> str | None:
        name = _name(call)
        method = name.rpartition(".")[2]
        arguments = [self.text(argument) for argument in call.args]
        raising = self._raising_call(call)
        if raising:
            return f"with show_error(): {raising}"
        if name == "self.addCleanup":
            return "pass"
        if EQUALITIES.fullmatch(method) and len(arguments) > 1:
            if self._style == OBJECT and (variable := _inspected(call.args[0])):
                return f"show({variable})"
            is_truth = self._style == TRUTH
            return f"show(({arguments[0]}) == ({arguments[1]}))" if is_truth else f"show({self._actual(call.args[:2])})"
        if ARRAY_ASSERTIONS.fullmatch(method) and len(arguments) > 1:
            return f"show({self._actual(call.args[:2])})" if _is_strict(call) else "pass"
        form = UNITTEST_TRUTHS.get(method)
        if form and len(arguments) >= form.count("{}"):
            return f"show({form.format(*arguments)})"
        return None

    def _raising_call(self, call: ast.Call) -> str | None:
        """The call that `assertRaises(Error, function, *arguments)` makes."""
        name = _name(call)
        given = call.args[1 + name.endswith(("Regex", "Regexp")) :]
        if not RAISING.fullmatch(name) or not given:
            return None
        if isinstance(given[0], ast.Lambda) and len(given) == 1:
            return self.text(given[0].body)
        keywords = [f"{each.arg + '=' if each.arg else '**'}{self.text(each.value)}" for each in call.keywords]
        return f"{self.text(given[0])}({', '.join([*map(self.text, given[1:]), *keywords])})"

    def _lone_raising_call(self, node: ast.stmt) -> str | None:
        """The one expression of a statement that does nothing but expect an exception from it."""
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            return self._raising_call(node.value)
        if not isinstance(node, ast.With) or len(node.items) != 1 or node.items[0].optional_vars:
            return None
        expects_error = RAISING.fullmatch(_name(node.items[0].context_expr))
        body = node.body[0]
        return self.text(body.value) if expects_error and len(node.body) == 1 and isinstance(body, ast.Expr) else None


def as_step(text: str, may_raise: bool = False) -> Step | None:
    """Gives nothing for a text that is no statement."""
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError):
        return None
    loads = {node.id for node in ast.walk(module) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    defines = set(_bound(module))
    is_plain = all(isinstance(node, (ast.Assign, ast.Import, ast.ImportFrom, *SCOPES)) for node in module.body)
    is_check = bool(SHOWS.search(text)) and not isinstance(module.body[0], SCOPES)
    # What is assigned only under a condition, or added to, may keep an earlier value.
    keeps = isinstance(module.body[0], (ast.AugAssign, ast.If)) if module.body else False
    uses = loads | defines if keeps else loads if is_plain else loads - defines
    return Step(text, frozenset(defines), frozenset(uses), is_check, may_raise)


def _inspected(node: ast.expr) -> str | None:
    """The variable in `tree.items[0].name`, `len(tree)` or `isinstance(tree, Node)`."""
    whole = node
    if isinstance(node, ast.Call) and _name(node) in ("len", "isinstance") and node.args:
        node = node.args[0]
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return node.id if isinstance(node, ast.Name) and node is not whole and node.id != "self" else None


def _compared_arrays(test: ast.expr) -> list[ast.expr]:
    """The two sides of `allclose(a, b)`, `all(a == b)` or `(a == b).all()`."""
    if not isinstance(test, ast.Call):
        return []
    if ARRAY_TRUTHS.fullmatch(_name(test)):
        return test.args[:2] if len(test.args) > 1 and _is_strict(test) else []
    if getattr(test.func, "attr", getattr(test.func, "id", "")) != "all":
        return []
    inner = test.args[0] if test.args else getattr(test.func, "value", None)
    is_equality = isinstance(inner, ast.Compare) and [type(operator) for operator in inner.ops] == [ast.Eq]
    return [inner.left, *inner.comparators] if isinstance(inner, ast.Compare) and is_equality else []


def _is_strict(comparison: ast.Call) -> bool:
    """Whether it allows no more than the judge does. A rough method need not give the reference's digits."""
    for keyword in comparison.keywords:
        value = getattr(keyword.value, "value", None)
        number = value if isinstance(value, (int, float)) else math.nan
        if keyword.arg in ("decimal", "significant") and not number >= DIGITS:
            return False
        if str(keyword.arg).endswith("tol") and not number <= 10**-DIGITS:
            return False
    return len(comparison.args) == 2


def _bound(node: ast.AST) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, SCOPES):
            yield child.name
        elif isinstance(child, ast.alias):
            yield (child.asname or child.name).partition(".")[0]
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id
        elif not isinstance(child, (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)):
            yield from _bound(child)


def _name(call: ast.expr) -> str:
    """The dotted name that a call calls, or nothing."""
    parts = []
    node = getattr(call, "func", None)
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def _is_literal(node: ast.expr) -> bool:
    return not any(isinstance(inner, ast.Name) for inner in ast.walk(node))


def _placed_children(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.stmt, ast.expr)):
            yield child
        else:
            yield from _placed_children(child)


def _start(node: Any) -> tuple[int, int]:
    decorators = getattr(node, "decorator_list", None)
    return decorators[0].lineno if decorators else node.lineno, node.col_offset


def _end(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset
