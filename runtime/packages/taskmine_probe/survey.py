"""One run of the suite: plain, traced, or watched for the files that it opens."""

from __future__ import annotations

import itertools
import os
import signal
import sys
from time import process_time
from typing import Any, Iterator

import pytest

from taskmine_grader import runner
from taskmine_grader.entry import Record, enter

from .counter import Counter
from .opened import Opened
from .sample import Sample
from .tracer import Tracer
from .weights import Weights

TICKS = 3


class Patience:
    """Fails a test that hangs, and leaves out those that brought an earlier run down.

    A test's time is counted in ticks. A pause of the process, however long, is only one of them.
    """

    def __init__(self, record: Record, seconds: float, fatal: list[str], stop_at_hang: bool) -> None:
        self._record = record
        self._seconds = seconds
        self._fatal = set(fatal)
        self._stop_at_hang = stop_at_hang

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if item.nodeid not in self._fatal]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        ticks = itertools.count(1)
        started = process_time()

        def tick(*_: object) -> None:
            # A long call into C is only one tick too, but shows in the processor's time.
            if next(ticks) % TICKS == 0 or process_time() - started > self._seconds:
                self._give_up(item)

        signal.signal(signal.SIGALRM, tick)
        # The timer goes on after the last tick, because the test's clean-up may hang as well.
        signal.setitimer(signal.ITIMER_REAL, self._seconds / TICKS, self._seconds / TICKS)
        yield
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _give_up(self, item: Any) -> None:
        self._record.add("extra", name="has_overrun", value=True)
        if self._stop_at_hang:
            item.session.shouldstop = f"{item.nodeid} did not end within {self._seconds} s"
        pytest.fail(f"it did not end within {self._seconds} s", pytrace=False)


def main() -> None:
    request, record = enter()
    files = [str(getattr(module, "__file__", "")) for module in list(sys.modules.values())]
    own = [os.path.relpath(file) for file in files if file.startswith(request["workspace"] + os.sep)]
    record.add("extra", name="in_runner", value=own)
    plugins: list[object] = [Patience(record, request["test_seconds"], request["fatal"], request["stop_at_hang"])]
    if request["watch"] == "trace":
        plugins += [Sample(request["extent"]), Tracer(request["workspace"], record)]
        if request["extent"] == "taste" and hasattr(sys, "monitoring"):
            plugins.append(Weights(record))
    elif request["watch"] == "files":
        plugins.append(Opened(request["workspace"], record))
    if request.get("activity"):
        plugins.append(Counter(request["count_file"]))
    runner.run_pytest(request, record, plugins)


if __name__ == "__main__":
    main()
