"""What starting an episode and one action cost, and many episodes at once. It needs the Python package."""

from __future__ import annotations

import asyncio
import os
import statistics
import subprocess
import time
from pathlib import Path

from .meter import Bench, table

STARTS = 20
ACTIONS = 200
AT_ONCE = 64


def measure(bench: Bench) -> None:
    os.environ.update(TASKMINE_PROGRAM=bench.program, TASKMINE_CACHE=str(bench.cache))
    by_source = bench.tasks_by_source()
    table(["Source", "ms to start", "ms of an action above its command"], (_times(*each) for each in by_source.items()))
    tasks = [task for own in by_source.values() for task in own]
    chosen = [tasks[number * len(tasks) // AT_ONCE] for number in range(AT_ONCE)]
    started = time.monotonic()
    rewards = asyncio.run(_play_all(chosen))
    wrong = sum(reward != number % 2 for number, reward in enumerate(rewards))
    print(f"\n{AT_ONCE} episodes at once took {time.monotonic() - started:.0f} s, and {wrong} rewards were wrong.")
    print(f"They left {len(list(bench.cache.glob('*/*/work-*')))} folders.")


def _times(source: str, tasks: list[Path]) -> list[object]:
    from taskmine import Episode

    starts = []
    for _ in range(STARTS):
        started = time.monotonic()
        with Episode(tasks[0]):
            starts.append(time.monotonic() - started)
    with Episode(tasks[0]) as episode:
        started = time.monotonic()
        for _ in range(ACTIONS):
            episode.run("/bin/true")
        middle = time.monotonic()
    plain = time.monotonic()
    for _ in range(ACTIONS):
        subprocess.run(["/bin/true"], check=True)
    above = (middle - started) - (time.monotonic() - plain)
    return [source, 1000 * statistics.median(starts), 1000 * above / ACTIONS]


async def _play_all(tasks: list[Path]) -> list[float]:
    """Every second one is solved. All are open before any is graded."""
    from taskmine import Episode

    opened: list[Episode] = []
    all_open = asyncio.Event()

    async def play(number: int, task: Path) -> float:
        async with Episode(task) as episode:
            opened.append(episode)
            if len(opened) == len(tasks):
                all_open.set()
            await all_open.wait()
            if number % 2:
                await episode.arun(
                    f"git apply <<'END_OF_PATCH'\n{(task / 'solution/solution.patch').read_text()}END_OF_PATCH"
                )
            return float((await episode.agrade())["reward"])

    return await asyncio.gather(*(play(number, task) for number, task in enumerate(tasks)))
