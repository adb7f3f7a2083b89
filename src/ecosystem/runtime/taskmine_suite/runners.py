"""Each language's runner, by the name in a plan."""

from __future__ import annotations

import shutil
from typing import Any

from taskmine_grader import places

from .cargo import Cargo
from .node import Node
from .shop import Runner, Shop


def prepare(shop: Shop, suite: dict[str, Any]) -> Runner:
    _check_installed(shop, suite["runner"])
    for path, text in suite["appended"].items():
        source = places.WORKSPACE / path
        if source.is_file() and source.resolve() == places.WORKSPACE.resolve() / path:
            source.write_bytes(source.read_bytes() + text.encode())
    return Cargo(shop, suite) if suite["runner"] == "cargo" else Node(shop, suite)


def _check_installed(shop: Shop, runner: str) -> None:
    """A runner that is missing would fail every test of every submission."""
    for program in ("cargo", "rustc") if runner == "cargo" else ("node",):
        if not shutil.which(program):
            raise OSError(f"the test runner does not start: {program} is not installed")
    if runner not in ("cargo", "node") and not (shop.dependencies / "node_modules" / runner).is_dir():
        raise OSError(f"the test runner does not start: {runner} is not among the task's dependencies")
