"""Tells taskmine how far a long job has come, by lines on standard error that `meter.rs` reads. No task holds this."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from pathlib import Path
from typing import Iterator, Sequence, TypeVar

PAUSE_SECONDS = 1.0

Item = TypeVar("Item")


def tell(activity: str, done: int, total: int, unit: str) -> None:
    os.write(2, f"taskmine-progress: {activity}: {done}/{total} {unit}\n".encode())


def counted(items: Sequence[Item], activity: str, unit: str) -> Iterator[Item]:
    """Gives the items, and tells now and then how many the caller is done with."""
    next_time = 0.0
    for done, item in enumerate(items):
        if time.monotonic() >= next_time:
            tell(activity, done, len(items), unit)
            next_time = time.monotonic() + PAUSE_SECONDS
        yield item


@contextlib.contextmanager
def relayed(file: Path, activity: str | None, unit: str) -> Iterator[None]:
    """Passes on the `DONE TOTAL` that a confined process keeps in `file`, since its own output is held back."""
    ended = threading.Event()

    def relay(activity: str) -> None:
        while not ended.wait(PAUSE_SECONDS):
            # The tests can remove or spoil the file.
            with contextlib.suppress(OSError, ValueError), file.open("rb") as stream:
                done, total = stream.read(64).split()
                tell(activity, int(done), int(total), unit)

    if activity:
        threading.Thread(target=relay, args=(activity,), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
