"""Each language's runner, by the name in a plan."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

from taskmine_grader import places

from . import rust_items
from .cargo import Cargo
from .node import Node
from .shop import Runner, Shop


def prepare(shop: Shop, suite: dict[str, Any]) -> Runner:
    _check_installed(shop, suite["runner"])
    if suite["runner"] == "cargo":
        _put_back_rust_items(suite)
    for path, text in suite["appended"].items():
        source = places.WORKSPACE / path
        if _is_plain_file(path):
            source.write_bytes(source.read_bytes() + text.encode())
    return Cargo(shop, suite) if suite["runner"] == "cargo" else Node(shop, suite)


def _check_installed(shop: Shop, runner: str) -> None:
    """A runner that is missing would fail every test of every submission."""
    for program in ("cargo", "rustc") if runner == "cargo" else ("node",):
        if not shutil.which(program):
            raise OSError(f"the test runner does not start: {program} is not installed")
    if runner not in ("cargo", "node") and not (shop.dependencies / "node_modules" / runner).is_dir():
        raise OSError(f"the test runner does not start: {runner} is not among the task's dependencies")


def _put_back_rust_items(suite: dict[str, Any]) -> None:
    helpers = suite.get("helpers", {})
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


def _is_plain_file(path: str) -> bool:
    file = places.WORKSPACE / path
    return file.is_file() and file.resolve() == places.WORKSPACE.resolve() / path
