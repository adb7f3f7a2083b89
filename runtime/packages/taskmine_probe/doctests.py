"""Makes scripts of the sessions in a project's docstrings and manual, whether its runner collects them or not."""

from __future__ import annotations

import ast
import contextlib
import doctest
import importlib
import inspect
import re
from pathlib import Path
from typing import Any, Iterator

from taskmine_checks.slices import Script, Step

from .mutants import FUNCTIONS, Source
from .rewrite import TRUTH, VALUE, Rewriter, as_step

MAX_DOCUMENTS = 200
DOCUMENTED = (ast.Module, ast.ClassDef, *FUNCTIONS)


def scripts(sources: dict[str, Source], modules: list[str]) -> Iterator[list[Script]]:
    """Each session in two forms: one shows values, and the other what a prompt would print for them."""
    everywhere: list[Step] = []
    names = set()
    for source, module in zip(sources.values(), modules):
        imports = _public_names(module)
        everywhere += imports
        names |= {getattr(top, "name", "") for top, _ in source.functions()}
        for node in (node for node in ast.walk(source.module) if isinstance(node, DOCUMENTED)):
            yield from _of_text(ast.get_docstring(node) or "", imports)
    documents = sorted(path for path in Path().rglob("*") if path.suffix in (".rst", ".md") and path.is_file())
    for path in documents[:MAX_DOCUMENTS]:
        text = path.read_text(encoding="utf-8", errors="replace")
        if ">>>" in text and not names.isdisjoint(re.findall(r"\w+", text)):
            yield from _of_text(re.sub(r"(?m)^\s*```.*", "", text), everywhere)


def _of_text(text: str, definitions: list[Step]) -> Iterator[list[Script]]:
    try:
        examples = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return
    examples = [example for example in examples if not example.options.get(doctest.SKIP)]
    forms = [[_step(example, style) for example in examples] for style in (VALUE, TRUTH)]
    found = [Script("", definitions, [step for step in steps if step]) for steps in forms]
    if examples and len({len(script.steps) for script in found}) == 1:
        yield found


def _step(example: doctest.Example, style: str) -> Step | None:
    try:
        (node,) = ast.parse(example.source).body
    except (SyntaxError, ValueError):
        return None
    rewriter = Rewriter(example.source, VALUE)
    if not example.want or not isinstance(node, ast.Expr):
        return None if example.exc_msg else rewriter.step(node)
    value: Any = node.value
    is_print = isinstance(value, ast.Call) and getattr(value.func, "id", "") in ("print", "pprint")
    if is_print and len(value.args) == 1:
        value = value.args[0]
    shown = rewriter.text(value)
    if style == TRUTH:
        shown = f"{'str' if is_print else 'repr'}({shown})"
    return as_step(f"show({shown})", may_raise=bool(example.exc_msg))


def _public_names(module: str) -> list[Step]:
    """Imports each name from its own home, since a solution need not import what the reference does."""
    lines = []
    with contextlib.suppress(BaseException):
        for name, value in vars(importlib.import_module(module)).items():
            home = getattr(value, "__module__", None) if callable(value) else module
            if inspect.ismodule(value):
                lines.append(f"import {value.__name__}" + f" as {name}" * (name != value.__name__))
            elif not name.startswith("_") and isinstance(home, str):
                lines.append(f"from {home.lstrip('_')} import {name}")
    return [step for step in map(as_step, lines) if step]
