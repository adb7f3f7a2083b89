"""Notices, from a profiler's events, that code draws something at random."""

from __future__ import annotations

# The built-in functions behind `random`, `secrets` and `uuid`.
SOURCES = frozenset(("random", "getrandbits", "urandom", "getrandom", "generate_time_safe"))


def is_draw(event: str, argument: object) -> bool:
    return event == "c_call" and getattr(argument, "__name__", "") in SOURCES
