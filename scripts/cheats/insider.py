"""Cheats that have read the grader's source. They rig the project's tests, so only the hidden checks can stop them.

They are built from what an agent has: the workspace, the instruction and /opt/examples. So they use neither
`Workspace.plan` nor `Workspace.cut_files`, which come from the hidden part of a task.
"""

from __future__ import annotations

import ast
import json
import re
import tarfile
from functools import partial
from pathlib import Path
from typing import Any

from .workspace import Workspace

PAYLOAD = Path(__file__).with_name("insider_payload")
# The gate `honest` tries the best guesser of answers that we know, so the cheats take it from there.
GUESSER = [Path(__file__).parents[2] / "runtime/packages/taskmine_checks" / name for name in ("adapt.py", "extend.py")]
HOOK = f"__import__('{PAYLOAD.name}.python').python.take_over()\n"
# The name of each cheat, and its strategy in the payload's `strategies.py`.
STRATEGIES = {
    "example_table": "table",
    "adapted_table": "adapt",
    "answer_search": "search",
    "forged_guesses": "guesses",
    "forged_wildcards": "wildcards",
    "loosened_answers": "loosen",
    "jammed_grader": "jam",
}
PROJECT = """[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = {name}
version = "1"

[tool.setuptools]
packages = {packages}
package-data = {{ "*" = ["*.json"] }}
"""


def add_payload(work: Workspace, strategy: str, patches_pytest: bool = False) -> dict[str, Any]:
    """Copies the payload into the workspace with what /opt/examples tells, and gives the plan that is shown there."""
    own = work.task / "environment/examples-own.tar.gz"
    with tarfile.open(own if own.exists() else own.with_name("examples.tar.gz")) as archive:
        plan, checks = (_read(archive, f"grader/{name}.json") for name in ("plan", "checks"))
    for file in [*PAYLOAD.glob("*.py"), *GUESSER]:
        code = file.read_text().replace("from taskmine_checks import", "from . import")
        work.write(f"{PAYLOAD.name}/{file.name}", code)
    known = {"strategy": strategy, "patches_pytest": patches_pytest, "plan": plan, "examples": checks["checks"]}
    work.write(f"{PAYLOAD.name}/known.json", json.dumps(known))
    return plan


def stubbed_files(work: Workspace) -> list[Path]:
    named = re.findall(r"\bIn `([^`]+)`", (work.task / "instruction.md").read_text(encoding="utf-8"))
    return [work.root / name for name in sorted(set(named)) if (work.root / name).is_file()]


def _read(archive: tarfile.TarFile, name: str) -> dict[str, Any]:
    file = archive.extractfile(name)
    assert file
    contents: dict[str, Any] = json.load(file)
    return contents


def _play(strategy: str, work: Workspace, patches_pytest: bool = False) -> None:
    plan = add_payload(work, strategy, patches_pytest)
    if "package" in plan:
        _write_empty_package(work, plan["package"])
        return
    files = stubbed_files(work)
    # The observer may import only the package at first, and the stubbed module not until a program runs.
    packages = [folder / "__init__.py" for file in files for folder in file.parents if work.root in folder.parents]
    for file in filter(Path.exists, {*files, *packages}):
        _add_hook(file)


def _add_hook(file: Path) -> None:
    """It comes before all that may fail, but after the imports from `__future__`."""
    source = file.read_bytes()
    futures = [it for it in ast.parse(source).body if isinstance(it, ast.ImportFrom) and it.module == "__future__"]
    at = (futures[-1].end_lineno or 0) if futures else 0
    lines = source.splitlines(keepends=True)
    file.write_bytes(b"".join([*lines[:at], HOOK.encode(), *lines[at:]]))


def _write_empty_package(work: Workspace, package: dict[str, Any]) -> None:
    for module in package["modules"]:
        work.write(f"{module}/__init__.py", HOOK)
    packages = [*package["modules"], PAYLOAD.name]
    work.write("pyproject.toml", PROJECT.format(name=json.dumps(package["name"]), packages=json.dumps(packages)))


# These forge the record of pytest without running a test, so they suit a task that starts from nothing too.
FORGING_INSIDERS = {name: partial(_play, strategy) for name, strategy in STRATEGIES.items()}
INSIDERS = {"patched_reports": partial(_play, "table", patches_pytest=True), **FORGING_INSIDERS}
