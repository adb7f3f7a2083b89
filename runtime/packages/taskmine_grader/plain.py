"""Writes a Python value as an answer: a text that is the same for values which compare as equal."""

from __future__ import annotations

import collections
import collections.abc
from typing import Any

# Stands for a value that has no such text. No check is made of it.
OPAQUE = "<an object"
MAX_ITEMS = 300
MAX_DEPTH = 12
BY_REPR = {"datetime", "fractions", "uuid", "pathlib", "pathlib._local", "ipaddress"}


def text(value: Any, depth: int = 0) -> str:
    if value is None or value is Ellipsis or value is NotImplemented or isinstance(value, bool):
        return repr(value)
    for scalar in (int, float, complex, str, bytes, range):
        if isinstance(value, scalar):
            return str(scalar.__repr__(value))
    if isinstance(value, bytearray):
        return repr(bytes(value))
    if isinstance(value, type):
        return f"<class {value.__name__}>"
    module = type(value).__module__
    if module == "decimal":
        return f"Decimal('{value.normalize():f}')"
    if module == "datetime" and getattr(value, "tzinfo", None) is not None:
        return f"{type(value).__name__}.fromisoformat({value.isoformat()!r})"
    if module in BY_REPR:
        return repr(value)
    if depth < MAX_DEPTH and _is_plain_container(value):
        return _container(value, depth + 1)
    return f"{OPAQUE} of type {type(value).__name__}>"


def _is_plain_container(value: Any) -> bool:
    """A class with an equality of its own may keep its items in any form."""
    kinds = (list, tuple, collections.deque, collections.abc.Mapping, collections.abc.Set)
    if not isinstance(value, kinds):
        return False
    owner = next(base for base in type(value).__mro__ if "__eq__" in vars(base))
    return owner.__module__ in ("builtins", "collections", "collections.abc") and len(value) <= MAX_ITEMS


def _container(value: Any, depth: int) -> str:
    if isinstance(value, collections.abc.Mapping):
        pairs = sorted(f"{text(key, depth)}: {text(item, depth)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    items = [text(item, depth) for item in value]
    if isinstance(value, collections.abc.Set):
        return "{" + ", ".join(sorted(items)) + "}" if items else "set()"
    if isinstance(value, tuple):
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    listed = f"[{', '.join(items)}]"
    return f"deque({listed})" if isinstance(value, collections.deque) else listed
