"""Loaded into a Python service under study. When asked, it writes down the route table of the running framework."""

from __future__ import annotations

import contextlib
import gc
import inspect
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any, Iterator, Tuple

import taskmine_hashes  # type: ignore[import-not-found]

FOLDER = Path(__file__).parent
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
Row = Tuple[str, str, Any]
"""A method or nothing, a path, and a handler."""


def watch() -> None:
    pending = FOLDER / f"pending.{os.getpid()}"
    pending.touch()
    while not (FOLDER / "ask").exists():
        time.sleep(0.1)
    try:
        rows = [[method, path, *_place(handler)] for method, path, handler in _rows()]
        (FOLDER / f"routes-{os.getpid()}.json").write_text(json.dumps(rows))
    finally:
        pending.unlink()


def _rows() -> Iterator[Row]:
    readers = {"Flask": _flask, "Map": _werkzeug, "Starlette": _starlette, "Bottle": _bottle, "RoutesMapper": _pyramid}
    found = {name: [] for name in readers}  # type: dict[str, list[Any]]
    for thing in gc.get_objects():
        for kind in getattr(type(thing), "__mro__", ()):
            if kind.__name__ in found:
                found[kind.__name__].append(thing)
    if found["Flask"]:
        del found["Map"]
    for name, things in found.items():
        for thing in things:
            with contextlib.suppress(Exception):
                yield from readers[name](thing)
    with contextlib.suppress(Exception):
        yield from _django(sys.modules["django.urls"].get_resolver(), "")


def _flask(app: Any) -> Iterator[Row]:
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        owner = getattr(view, "view_class", None)
        if _is_own(owner or view):
            yield from (
                (verb, rule.rule, getattr(owner, verb.lower(), view)) for verb in METHODS if verb in rule.methods
            )


def _werkzeug(table: Any) -> Iterator[Row]:
    for rule in table.iter_rules():
        yield from ((verb, rule.rule, rule.endpoint) for verb in METHODS if verb in (rule.methods or ["GET"]))


def _starlette(app: Any, prefix: str = "") -> Iterator[Row]:
    for route in app.routes:
        if hasattr(route, "routes"):
            yield from _starlette(route, prefix + getattr(route, "path", ""))
        elif _is_own(getattr(route, "endpoint", None)):
            yield from ((verb, prefix + route.path, route.endpoint) for verb in getattr(route, "methods", None) or [""])


def _bottle(app: Any) -> Iterator[Row]:
    return ((route.method, route.rule, route.callback) for route in app.routes)


def _pyramid(mapper: Any) -> Iterator[Row]:
    return (("", route.pattern, None) for route in mapper.get_routes())


def _django(resolver: Any, prefix: str) -> Iterator[Row]:
    for entry in resolver.url_patterns:
        path = prefix + str(entry.pattern).lstrip("^")
        if hasattr(entry, "url_patterns"):
            yield from _django(entry, path)
            continue
        view = entry.callback
        owner = getattr(view, "cls", None) or getattr(view, "view_class", None)
        if "format>" in path or not _is_own(owner or view):
            continue
        names = getattr(view, "actions", None) or {verb.lower(): verb.lower() for verb in METHODS}
        handlers = {method.upper(): getattr(owner, name) for method, name in names.items() if hasattr(owner, name)}
        yield from ((method, path, handler) for method, handler in (handlers or {"": view}).items())


def _is_own(thing: Any) -> bool:
    module = sys.modules.get(getattr(thing, "__module__", ""))
    return bool(_relative(getattr(module, "__file__", "") or "") or _place(thing)[0])


def _place(handler: Any, depth: int = 0) -> tuple[str, str, int]:
    """The file and name of the function behind any decorators, and how many of that name stand before it."""
    handler = inspect.unwrap(getattr(handler, "__func__", handler)) if inspect.isroutine(handler) else None
    code = getattr(handler, "__code__", None)
    if not code:
        return "", "", 0
    cells = [cell.cell_contents for cell in getattr(handler, "__closure__", None) or () if depth < 4]
    inner = next((place for place in (_place(cell, depth + 1) for cell in cells) if place[0]), ("", "", 0))
    # A project's own decorator need not say what it wraps.
    if not _relative(code.co_filename) or inner[0] and code.co_flags & inspect.CO_VARARGS:
        return inner
    lines = Path(code.co_filename).read_bytes().splitlines()[: code.co_firstlineno - 1]
    return _relative(code.co_filename), code.co_name, sum(f"def {code.co_name}(".encode() in line for line in lines)


def _relative(file: str) -> str:
    root = os.environ["TASKMINE_WORKSPACE"] + "/"
    return os.path.abspath(file)[len(root) :] if file and os.path.abspath(file).startswith(root) else ""


def start() -> None:
    threading.Thread(target=watch, daemon=True).start()


if "TASKMINE_WORKSPACE" in os.environ:
    taskmine_hashes.cheapen()
    start()
    os.register_at_fork(after_in_child=start)
