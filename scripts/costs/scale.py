"""Time and memory for one task of a generated source, and of one that is ten times as large."""

from __future__ import annotations

import itertools

from . import generated, mixed
from .meter import Bench, Cost, table

# Functions for a library, resources of three routes for a service, and tasks for a domain.
SIZES = {"backend": (5, 50), "agent": (1, 10)}
LIBRARY_SIZES = (200, 2_000)
CASES = [*itertools.product(generated.LANGUAGES, ["feature", "change", "bug"]), ("python", "scratch")]
CASES += [("python", "library"), ("javascript", "library"), ("python", "backend"), ("python", "agent")]


def measure(bench: Bench) -> None:
    header = ["Language", "Kind", "CPU seconds at the larger size", "its growth"]
    header += ["taskmine's own", "its growth", "Its peak MB", "its growth"]
    table(header, (row(bench, *case) for case in CASES))


def row(bench: Bench, language: str, kind: str) -> list[object]:
    small, large = (cost(bench, language, kind, size) for size in SIZES.get(kind, LIBRARY_SIZES))
    figures = [(small.cpu, large.cpu), (small.own_cpu, large.own_cpu), (small.own_megabytes, large.own_megabytes)]
    return [language, kind, *(cell for low, high in figures for cell in (f"{high:.0f}", f"{high / low:.1f}"))]


def cost(bench: Bench, language: str, kind: str, size: int) -> Cost:
    bench.forget_work(keeps_environments=True)
    if kind == "agent":
        return bench.cost("run", "domain:bank", "--out", bench.fresh("wide-set"), "--max-tasks", size)
    folder = bench.fresh("wide")
    if kind == "backend":
        generated.write_service(folder, size)
    else:
        # The last module is the change.
        for functions, message in [(size - generated.PER_MODULE, "Start"), (size, "Add the steps of one more part")]:
            generated.write(folder, language, functions)
            mixed.commit(folder, message)
    limits = ["--max-tasks", 1, "--min-lines", 15]
    return bench.cost("run", folder, "--out", bench.fresh("wide-set"), "--kinds", kind, *limits)
