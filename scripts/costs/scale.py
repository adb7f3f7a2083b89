"""taskmine's own time and memory on generated repositories of two sizes."""

from __future__ import annotations

import random
from pathlib import Path

from .meter import Bench, table

SIZES = (2_000, 20_000)
PER_MODULE = 40
PROJECT = '[project]\nname = "wide"\nversion = "1.0"\n[tool.setuptools]\npackages = ["wide"]\n'
FUNCTION = '''
def step_{number}(value):
    """Multiplies by {factor} and adds {offset}. Below {limit}, it subtracts {rebate}{more}."""
    result_{number} = value * {factor} + {offset}
    if value < {limit}:
        result_{number} -= {rebate}
    return result_{number}{call}
'''


def measure(bench: Bench) -> None:
    costs = []
    for size in SIZES:
        generate(bench.fresh("wide"), size)
        bench.forget_work()
        costs.append(bench.cost("run", "wide", "--out", bench.fresh("wide-set"), "--max-tasks", 4))
    rows: list[list[object]] = [[size, it.own_cpu, it.own_megabytes, it.seconds] for size, it in zip(SIZES, costs)]
    small, large = costs
    growth = [large.own_cpu / small.own_cpu, large.own_megabytes / small.own_megabytes, large.seconds / small.seconds]
    table(["Functions", "Own CPU seconds", "Own MB", "Seconds in all"], [*rows, ["growth", *growth]])


def generate(folder: Path, functions: int) -> None:
    """Each function has a test, and three of four call the one before."""
    draw, files = random.Random(0), {"pyproject.toml": PROJECT, "wide/__init__.py": ""}
    for module in range(functions // PER_MODULE):
        code, tests, earlier = "", f"from wide import part_{module}\n", [0, 0]
        for number in range(module * PER_MODULE, (module + 1) * PER_MODULE):
            facts = {name: draw.randrange(3, 999) for name in ("factor", "offset", "limit", "rebate")}
            if number % 4 == 0:
                code, earlier = code + FUNCTION.format(number=number, more="", call="", **facts), [0, 0]
            else:
                more, call = f"; then it adds step_{number - 1}", f" + step_{number - 1}(value)"
                code += FUNCTION.format(number=number, more=more, call=call, **facts)
            earlier = [
                earlier[0] + facts["offset"] - facts["rebate"],
                earlier[1] + 999 * facts["factor"] + facts["offset"],
            ]
            checks = (
                f"    assert part_{module}.step_{number}({value}) == {it}\n" for value, it in zip((0, 999), earlier)
            )
            tests += f"\n\ndef test_step_{number}():\n{''.join(checks)}"
        files.update({f"wide/part_{module}.py": code, f"tests/test_part_{module}.py": tests})
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
