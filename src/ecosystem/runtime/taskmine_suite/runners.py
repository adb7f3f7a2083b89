"""Each language's runner, by the name in a plan."""

from __future__ import annotations

from typing import Any

from taskmine_grader import places

from .cargo import Cargo
from .node import Node
from .shop import Runner, Shop


def prepare(shop: Shop, suite: dict[str, Any]) -> Runner:
    for path, text in suite["appended"].items():
        source = places.WORKSPACE / path
        if source.is_file() and source.resolve() == places.WORKSPACE.resolve() / path:
            source.write_bytes(source.read_bytes() + text.encode())
    return Cargo(shop, suite) if suite["runner"] == "cargo" else Node(shop, suite)
