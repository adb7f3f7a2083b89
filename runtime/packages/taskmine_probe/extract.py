"""Writes the files of a closure to /logs/files, each with only the statements that belong to it."""

from __future__ import annotations

import ast
import json
import os
from typing import Any

from taskmine_grader import places

from .closure import Closure
from .modules import IMPORTS, Item, Module, Project


def main() -> None:
    request = json.loads((places.TESTS / "request.json").read_bytes())
    os.chdir(places.WORKSPACE)
    project = Project([*request["sources"], *request["suite"]], request["import_roots"])
    if request["drafts"] is None:
        result: object = write(Closure(project, request), request)
    else:
        result = [outline(Closure(project, {**request, **draft})) for draft in request["drafts"]]
    (places.LOGS / "result.json").write_text(json.dumps(result))


def write(closure: Closure, request: dict[str, Any]) -> list[tuple[str, str, str, str]]:
    for module in closure.modules:
        is_whole = module.path in request["whole"] and not _is_conftest(module)
        if os.path.isfile(module.path) and (request["ran"] is not None or not closure.is_source(module)):
            target = places.LOGS / "files" / module.path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(module.source if is_whole else render(module, closure))
    return sorted(closure.reached)


def outline(closure: Closure) -> list[tuple[str, int, int]]:
    """The path, first and last line of each statement of the sources that stays whole."""
    kept = (item for item in closure.kept if closure.is_source(item.module) and not item.members)
    return sorted((item.module.path, item.first_line, item.node.end_lineno or item.first_line) for item in kept)


def render(module: Module, closure: Closure) -> bytes:
    lines = module.source.splitlines(keepends=True)
    # The comments that open a file hold its licence and its encoding.
    start = module.items[0].first_line - 1 if module.items else len(lines)
    parts = lines[:start]
    kept = [item for item in module.items if item in closure.kept]
    for node in module.statements:
        items = [item for item in kept if item.node is node]
        end = node.end_lineno or node.lineno
        if isinstance(node, IMPORTS) and _is_conftest(module) and any(map(closure.imports_source, items)):
            # Otherwise one module that does not import would cost every test.
            parts += [b"try:\n    " + _import_line(node, [item]) + b"except Exception:\n    pass\n" for item in items]
        elif items and isinstance(node, IMPORTS) and len(items) < len(node.names):
            parts.append(_import_line(node, items))
        elif items:
            parts += _kept_lines(items[0], lines, start, closure)
        start = end
    submodules = sorted(name for package, name in closure.submodules if package is module and closure.is_source(module))
    ending = [f"from . import {name}\n" for name in submodules]
    if module.listed is not None:
        names = {*submodules, *(name for item in kept for name in item.binds)}
        offered = [name for name in module.listed if name in names or "*" in names and closure.gives(module, name)]
        ending.append(f"\n__all__ = {json.dumps(offered)}\n")
    return b"".join(parts).strip(b"\r\n") + b"\n" + "".join(ending).encode()


def _is_conftest(module: Module) -> bool:
    return os.path.basename(module.path) == "conftest.py"


def _kept_lines(item: Item, lines: list[bytes], start: int, closure: Closure) -> list[bytes]:
    """A statement's lines from `start` on, so that it brings the comments above it."""
    node = item.node
    if not item.members or not isinstance(node, ast.ClassDef):
        return lines[start : node.end_lineno]
    members = {member.node: member for member in item.members}
    first = members[node.body[0]].first_line if node.body[0] in members else node.body[0].lineno
    head = lines[start : first - 1]
    body = []
    start = first - 1
    for statement in node.body:
        if statement not in members:
            body += lines[start : statement.end_lineno]
        elif members[statement] in closure.kept:
            body += _kept_lines(members[statement], lines, start, closure)
        start = statement.end_lineno or start
    return head + (body or [lines[first - 1][: node.body[0].col_offset] + b"pass\n"])


def _import_line(node: ast.Import | ast.ImportFrom, items: list[Item]) -> bytes:
    aliases = [item.alias for item in items if item.alias]
    names = ", ".join(f"{alias.name} as {alias.asname}" if alias.asname else alias.name for alias in aliases)
    origin = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
    return f"{origin}import {names}\n".encode()


if __name__ == "__main__":
    main()
