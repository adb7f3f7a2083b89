"""Each language's runner, by the name in a plan."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

from taskmine_grader import places

from . import rust_items
from .cargo import Cargo
from .context import RunContext, Runner, is_plain_file
from .go import Go
from .java import Java
from .node import Node

# Node has the first built in. Each of the others is a package of the project's.
NODE_RUNNERS = ("node", "mocha", "jest", "vitest", "tape", "tap")


def prepare(context: RunContext, suite: dict[str, Any]) -> Runner:
    """Puts the tests into the workspace, and gives the runner that the plan names."""
    name = suite["runner"]
    runner: Runner
    if name == "cargo":
        _require_programs("cargo", "rustc")
        _put_back_rust_items(suite)
        runner = Cargo(context, suite)
    elif name == "go":
        _require_programs("go", "gofmt")
        runner = Go(context, suite)
    elif name == "java":
        _require_programs("java", "javac")
        runner = Java(context, suite)
    elif name in NODE_RUNNERS:
        _require_programs("node")
        if name != "node" and not (context.dependencies / "node_modules" / name).is_dir():
            raise OSError(f"the test runner does not start: {name} is not among the task's dependencies")
        runner = Node(context, suite)
    else:
        raise OSError(f"the test runner does not start: this grader knows no runner named {name}")
    _append_tests(suite["appended"])
    return runner


def _require_programs(*programs: str) -> None:
    """A runner that is missing would fail every test of every submission."""
    for program in programs:
        if not shutil.which(program):
            raise OSError(f"the test runner does not start: {program} is not installed")


def _append_tests(tests_by_path: dict[str, str]) -> None:
    for path, tests in tests_by_path.items():
        source = places.WORKSPACE / path
        if is_plain_file(path):
            source.write_bytes(source.read_bytes() + tests.encode())


def _put_back_rust_items(suite: dict[str, Any]) -> None:
    helpers = suite["helpers"]
    macros = {name for originals in helpers.values() for name in rust_items.macros_in(originals)}
    # The files at those paths are the task's own by now.
    is_of_tests = re.compile(suite["discarded"]).search
    for file in places.WORKSPACE.rglob("*.rs"):
        path = file.relative_to(places.WORKSPACE).as_posix()
        if re.search(r"(^|/)src/", path) and not is_of_tests(path) and file.is_file():
            originals = helpers.get(path) or helpers.get(re.sub(r"/mod\.rs$", ".rs", path), "")
            _rewrite(file, originals, macros)


def _rewrite(file: Path, originals: str, macros: set[str]) -> None:
    """A link becomes a file, so that nothing is written through it."""
    if places.WORKSPACE.resolve() in file.resolve().parents:
        source = file.read_bytes().decode(errors="surrogateescape")
        file.unlink()
        file.write_bytes(rust_items.put_back(source, originals, macros).encode(errors="surrogateescape"))
