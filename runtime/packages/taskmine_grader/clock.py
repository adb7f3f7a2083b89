"""Moves this process's calendar years ahead, to expose tests that depend on today's date."""

from __future__ import annotations

import ctypes
import datetime
import gc
import time
from typing import Any, Callable

# Five years and some months, days and hours, so that every field of a date changes.
SECONDS = (5 * 365 + 137) * 86400 + 7 * 3600 + 11 * 60


class _Builtin:
    """A replacement for a built-in function. Unlike a `def`, it does not bind when stored in a class."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.__name__ = self.__qualname__ = name
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)


def shift() -> None:
    real_time = time.time
    real_time_ns = time.time_ns
    real_strftime = time.strftime

    def now() -> float:
        return real_time() + SECONDS

    def defaulting(function: Callable[[float], Any]) -> Callable[..., Any]:
        return lambda seconds=None: function(now() if seconds is None else seconds)

    replacements: dict[str, Callable[..., Any]] = {
        "time": now,
        "time_ns": lambda: real_time_ns() + SECONDS * 10**9,
        "strftime": lambda pattern, when=None: real_strftime(pattern, time.localtime() if when is None else when),
        **{name: defaulting(getattr(time, name)) for name in ("localtime", "gmtime", "ctime")},
    }
    for name, function in replacements.items():
        setattr(time, name, _Builtin(name, function))

    # A subclass would break `type(value) is datetime`, so the built-in class itself is changed.
    methods = gc.get_referents(datetime.datetime.__dict__)[0]
    real_utcnow = datetime.datetime.utcnow
    methods["now"] = classmethod(lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    methods["utcnow"] = classmethod(lambda cls: real_utcnow() + datetime.timedelta(seconds=SECONDS))
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))
