"""CPU for each verified task, in plain runs of its source's suite; the use of the cores; memory and disk."""

from __future__ import annotations

from .meter import CORES, Bench, megabytes, table
from .suite import Suite

SOURCES = ["toolz==1.0.0", "boltons==24.1.0", "marshmallow==3.23.1", "click==8.1.8", "jinja2==3.1.5"]


def measure(bench: Bench) -> None:
    run = ["run", *(f"pypi:{source}" for source in SOURCES), "--out", bench.fresh("set")]
    if not (bench.folder / "downloaded").exists():
        bench.output(*run, "--max-tasks", 1)
        (bench.folder / "downloaded").touch()
    bench.fresh("set")
    bench.forget_work()
    cost, rows = bench.cost(*run), []
    cache, again = megabytes(bench.cache), bench.cost(*run)
    for source, tasks in bench.tasks_by_source().items():
        suite = Suite(bench, tasks[0])
        rows.append((source, len(tasks), suite.time(suite.pytest).cpu, suite.time(suite.pytest, is_fresh=False).cpu))
    table(["Source", "Tasks", "CPU seconds of a plain run", "with bytecode"], map(list, rows))
    total = sum(row[1] for row in rows)
    fresh, warm = sum(row[1] * row[2] for row in rows), sum(row[1] * row[3] for row in rows)
    print(f"\n{total} tasks in {cost.seconds:.0f} s, with {cost.cpu / total:.1f} CPU seconds each.")
    print(f"Plain runs for each task: {cost.cpu / fresh:.1f}, or {cost.cpu / warm:.1f} of those with bytecode.")
    offered = CORES * cost.seconds - cost.stolen
    print(f"The {CORES} cores were {cost.cpu / offered:.0%} busy, apart from {cost.stolen:.0f} s that their host took.")
    print(f"taskmine itself took {cost.own_cpu / cost.cpu:.0%} of the CPU, and {cost.own_megabytes:.0f} MB at most.")
    print(f"Disk: {megabytes(bench.set) / total:.2f} MB for each task, and {cache:.0f} MB of cache.")
    print(f"The same command again took {again.seconds:.2f} s.")
