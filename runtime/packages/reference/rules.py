"""Stands in for the drawn rules, so that the code around them can be checked."""

from __future__ import annotations

from typing import Any

RULES: list[tuple[Any, ...]] = []
