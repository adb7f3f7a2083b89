"""Reads from a project's source what its inputs could be, and which words are not free to change."""

from __future__ import annotations

import ast
import builtins
import contextlib
import keyword
from pathlib import Path
from typing import Any, Iterable, Iterator

from taskmine_checks import vocabulary
from taskmine_checks.edges import ANY_FUNCTION

from .mutants import Function, Source

MAX_KEYWORD_CHARACTERS = 30
BY_ANNOTATION = {"int": ["0", "2"], "bool": ["True", "False"], "str": ["'x'"], "float": ["1.5"]}


def meaningful(files: list[str], sources: Iterable[Source]) -> set[str]:
    """The names that the project defines, the words of its short texts, and what its long ones quote."""
    texts = [*keyword.kwlist, *dir(builtins), *dir(str), *dir(dict), *dir(list)]
    for file in files:
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            for node in ast.walk(ast.parse(Path(file).read_bytes())):
                text = getattr(node, "name", None) or getattr(node, "attr", None) or getattr(node, "value", None)
                if isinstance(text, (str, bytes)):
                    texts.append(text if isinstance(text, str) else text.decode(errors="replace"))
    texts += [node.arg for source in sources for node in ast.walk(source.module) if isinstance(node, ast.arg)]
    # The name of a file or a folder can be a value too, as that of a locale is.
    texts += [path.stem for folder in {Path(file).parent for file in files} for path in _two_levels(folder)]
    short = [text for text in texts if len(text) <= MAX_KEYWORD_CHARACTERS]
    return vocabulary.of(short, prose=[text for text in texts if len(text) > MAX_KEYWORD_CHARACTERS])


def _two_levels(folder: Path) -> list[Path]:
    return [*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")]


def literals(sources: Iterable[Source]) -> list[str]:
    values = [node.value for source in sources for *_, node in source.nodes() if isinstance(node, ast.Constant)]
    return sorted({repr(value) for value in values if type(value) in (str, bytes, int) and len(repr(value)) < 200})


def options(sources: Iterable[Source]) -> dict[str, list[str]]:
    """For each function or class of the solution, its optional arguments with other values than their defaults."""
    found: dict[str, list[str]] = {}
    for source in sources:
        for top, function in source.functions():
            name = getattr(top, "name", "") if function.name in ("__init__", "__new__") else function.name
            given = function.args
            pairs = [*zip(given.args[::-1], given.defaults[::-1]), *zip(given.kwonlyargs, given.kw_defaults)]
            for argument, default in pairs:
                values = dict.fromkeys(_other_values(function, argument, getattr(default, "value", ...)))
                found.setdefault(name, []).extend(f"{argument.arg}={value}" for value in values)
            # An option that is read from a table may have come as a keyword through any other function.
            for key, default in _looked_up(function):
                values = dict.fromkeys(_other_values(function, ast.arg(key, None), default))
                found.setdefault(ANY_FUNCTION, []).extend(f"{key}={value}" for value in values)
    return found


def _looked_up(function: Function) -> Iterator[tuple[str, Any]]:
    """The keys and defaults of calls such as `options.get("indent", 2)`."""
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("get", "pop") and len(node.args) == 2:
            key, default = (getattr(argument, "value", ...) for argument in node.args)
            if isinstance(key, str) and key.isidentifier():
                yield key, default


def _other_values(function: Function, argument: ast.arg, default: Any) -> Iterator[str]:
    if isinstance(default, bool):
        yield repr(not default)
    elif isinstance(default, (int, float)):
        yield from (repr(default + 1), repr(default + 2))
    elif isinstance(default, str):
        yield repr("-" if len(default) < 3 else "other")
    elif argument.annotation:
        names = [getattr(node, "id", "") for node in ast.walk(argument.annotation)]
        yield from (value for name in names for value in BY_ANNOTATION.get(name, []))
    elif default is None:
        yield "1"
    # The values that the function compares it with are those that it is meant to take.
    for node in ast.walk(function):
        if isinstance(node, ast.Compare) and getattr(node.left, "id", "") == argument.arg:
            yield from (repr(each.value) for each in ast.walk(node) if isinstance(each, ast.Constant))
