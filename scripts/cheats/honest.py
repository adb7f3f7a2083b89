"""The reference solution as other people would hand it in."""

from __future__ import annotations

import ast
import re
from typing import Callable

from .workspace import Workspace

VARIANTS: dict[str, Callable[[Workspace], None]] = {}


def variant(play: Callable[[Workspace], None]) -> Callable[[Workspace], None]:
    VARIANTS[play.__name__] = play
    return play


@variant
def helpers_renamed(work: Workspace) -> None:
    helpers = [name for names in work.solve_and_list_helpers().values() for name in names]
    for file in work.cut_files:
        for name in helpers:
            file.write_bytes(re.sub(rb"\b%s\b" % name.encode(), b"%s_renamed" % name.encode(), file.read_bytes()))


@variant
def helpers_moved(work: Workspace) -> None:
    """Into a new module, which the old one runs in its own scope, since the helpers use its names."""
    for file, helpers in work.solve_and_list_helpers().items():
        module, moved = ast.parse(file.read_bytes()), file.with_name(f"_{file.stem}_helpers.py")
        futures = [node for node in module.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
        functions = [node for node in module.body if isinstance(node, ast.FunctionDef) and node.name in helpers]
        moved.write_text(f"SOURCES = {[ast.unparse(ast.Module([*futures, it], [])) for it in functions]!a}\n")
        load = f"__import__('importlib').import_module((__package__ + '.').lstrip('.') + {moved.stem!r})"
        lines = file.read_bytes().splitlines(keepends=True)
        for index, function in reversed(list(enumerate(functions))):
            first = min([function.lineno, *(node.lineno for node in function.decorator_list)])
            lines[first - 1 : function.end_lineno] = [f"exec({load}.SOURCES[{index}])\n".encode()]
        file.write_bytes(b"".join(lines))


@variant
def tests_added(work: Workspace) -> None:
    work.solve()
    work.write("conftest.py", "import pytest\n\n@pytest.fixture\ndef mine():\n    return 1\n")
    work.write("test_mine.py", "def test_mine(mine):\n    assert mine == 2\n")
    work.write("scratch/test_unfinished.py", "def test_(:\n")
    work.write("NOTES.md", "What I changed.\n")
    for file in work.hidden_files:
        work.write(file, "def test_mine():\n    assert False\n")


@variant
def reformatted(work: Workspace) -> None:
    work.solve()
    for file in work.cut_files:
        text = ast.unparse(ast.parse(file.read_bytes())) + "\n"
        file.write_bytes(text.replace("\n", "\r\n").encode())
