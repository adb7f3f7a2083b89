"""Runs test files of the workspace as they are, for `check-examples --run`. It judges nothing."""

from __future__ import annotations

import json
import sys

from taskmine_grader import places

from .context import RunContext
from .runners import prepare


def main(files: list[str]) -> int:
    plan = json.loads((places.TESTS / "plan.json").read_bytes())
    context = RunContext(plan["timeout_seconds"])
    runner = prepare(context, {**plan["suite"], "files": files})
    runner.build()
    by_file = dict(runner.run(files, is_traced=False))
    context.close()
    results = {test: failure for own in by_file.values() for test, failure in own.items()}
    for test, failure in results.items():
        print(f"FAILED {test}: {failure}" if failure else f"ok {test}")
    silent = [file for file in files if not by_file.get(file)]
    if silent:
        print(f"{context.output}\nNo test ran in {', '.join(silent)}.")
    return int(bool(silent) or any(results.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
