"""Writes a Python value as an answer: a text that is the same for values which compare as equal."""

from __future__ import annotations

import collections
import collections.abc
import dataclasses
import sys
from typing import Any

# Stands for a value that has no such text. No check is made of it.
OPAQUE = "<an object"
MAX_ITEMS = 300
MAX_DEPTH = 12
# A larger array is known by its shape and by so many of its items.
MAX_CELLS = 24
CONTAINERS = (list, tuple, collections.deque, collections.abc.Mapping, collections.abc.Set)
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
    written = _composite(value, depth + 1) if depth < MAX_DEPTH else None
    return written or f"{OPAQUE} of type {type(value).__name__}>"


def _composite(value: Any, depth: int) -> str | None:
    if isinstance(value, CONTAINERS):
        return _container(value, depth) if _is_plain_container(value) else None
    if _is_of(value, "numpy", "ndarray", "generic"):
        return _array(value, depth)
    if _is_of(value, "pandas", "Series", "Index"):
        return _array(value.to_numpy(), depth)
    if _is_of(value, "pandas", "DataFrame"):
        return _container({name: column.to_numpy() for name, column in value.items()}, depth)
    kind: Any = type(value)
    if kind.__eq__ is object.__eq__ or kind.__repr__ is object.__repr__:
        return None
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.compare and field.repr]
        fields = (f"{name}={text(getattr(value, name, None), depth)}" for name in names)
        return f"{kind.__name__}({', '.join(fields)})"
    # A class with an equality and a text of its own is a value, such as a version or a formula.
    try:
        return repr(value)
    except Exception:
        return None


def _is_of(value: Any, module: str, *classes: str) -> bool:
    """A module that nothing has loaded has no objects."""
    return isinstance(value, tuple(getattr(sys.modules.get(module), name, ()) for name in classes))


def _array(value: Any, depth: int) -> str | None:
    numpy = sys.modules["numpy"]
    cells = value if _is_of(value, "numpy.ma", "MaskedArray") else numpy.asarray(value)
    if cells.dtype.kind in "mM":
        cells = cells.astype(str)
    unit = f" {value.unit}" if getattr(value, "unit", None) is not None else ""
    if cells.size <= MAX_CELLS:
        return text(cells.tolist(), depth) + unit
    step = -(-cells.size // MAX_CELLS)
    return f"array of shape {cells.shape}, flat[::{step}] = {text(cells.ravel()[::step].tolist(), depth)}{unit}"


def _is_plain_container(value: Any) -> bool:
    """A class with an equality of its own may keep its items in any form."""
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
