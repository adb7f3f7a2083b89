"""Runs tests on one core, to expose those that depend on how many the machine has."""

from __future__ import annotations

import contextlib
import os
import secrets
from typing import Iterator


@contextlib.contextmanager
def only_one(is_wanted: bool) -> Iterator[None]:
    """The processes that are started meanwhile keep to that core."""
    if not is_wanted or not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    # The core is a random one, since parallel runs would crowd on the first.
    os.sched_setaffinity(0, [secrets.choice(sorted(allowed))])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def count_one() -> None:
    """`os.cpu_count()` counts the machine's cores, whichever of them this process may use."""
    os.cpu_count = lambda: 1
