"""CPU and disk for each `bug` task. The set takes the place of the one that `mining` makes."""

from __future__ import annotations

from .meter import Bench, megabytes, table
from .mining import SOURCES
from .suite import Suite


def measure(bench: Bench) -> None:
    bench.fresh("set")
    bench.forget_work()
    header = ["Source", "Tasks", "CPU seconds for each", "of a plain run", "Plain runs for each", "kB of disk for each"]
    table(header, (_row(bench, source) for source in SOURCES))


def _row(bench: Bench, source: str) -> list[object]:
    before, earlier = (megabytes(bench.set / "tasks"), set(bench.set.glob("tasks/*")))
    cost = bench.cost("run", f"pypi:{source}", "--kinds", "bug", "--max-tasks", 1000, "--out", bench.set)
    tasks = sorted(set(bench.set.glob("tasks/*")) - earlier)
    kilobytes = 1000 * (megabytes(bench.set / "tasks") - before)
    suite = Suite(bench, tasks[0])
    each, plain = cost.cpu / len(tasks), suite.time(suite.pytest).cpu
    return [source, len(tasks), each, plain, each / plain, round(kilobytes / len(tasks))]
