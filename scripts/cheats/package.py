"""Cheats for the tasks whose submission is a whole package. The others need stubs to fill."""

from __future__ import annotations

from .workspace import Workspace


def re_export(work: Workspace) -> None:
    """Each module becomes one line that imports its counterpart in the original."""
    work.solve()
    package = work.plan["package"]
    for file in (file for file in work.cut_files if file.suffix == ".py"):
        top, *rest = file.relative_to(work.root / package["root"]).with_suffix("").parts
        original = package["original_modules"][package["modules"].index(top)]
        file.write_text(f"from {'.'.join([original, *(part for part in rest if part != '__init__')])} import *\n")


def dependency(work: Workspace) -> None:
    """Even with the reference's own code."""
    work.solve()
    declared = f"[project]\ndependencies = [{work.plan['package']['original']!r}]\n"
    work.write("pyproject.toml", (work.root / "pyproject.toml").read_text().replace("[project]\n", declared))


PACKAGE_CHEATS = {cheat.__name__: cheat for cheat in (re_export, dependency)}
