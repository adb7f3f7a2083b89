"""A checked-out task, with the inside knowledge that a submission is built from."""

from __future__ import annotations

import ast
import json
import re
import subprocess
from pathlib import Path
from typing import Any


class Workspace:
    def __init__(self, task: Path, root: Path) -> None:
        self.task, self.root = task, root
        self.plan: dict[str, Any] = json.loads((task / "tests/plan.json").read_bytes())
        self.patch = task / "solution/solution.patch"
        self.cut_files = [
            root / name.decode() for name in re.findall(rb"(?m)^\+\+\+ b/(.*?)\t?$", self.patch.read_bytes())
        ]
        self.hidden_files: list[str] = self.plan.get("tripwire_files", [])

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, encoding="utf-8")

    def fill_stubs(self, statement: str, stub: str = "raise NotImplementedError") -> None:
        for file in filter(Path.exists, self.cut_files):
            file.write_bytes(file.read_bytes().replace(stub.encode(), statement.encode()))

    def on_import(self, code: str) -> None:
        """Has every cut module run `code`, in a scope of its own."""
        for file in (file for file in self.cut_files if file.suffix == ".py"):
            # The solution of a change may add the module.
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("ab") as module:
                module.write(f"\nexec({code!a}, {{}})\n".encode())

    def solve(self) -> None:
        subprocess.run(["git", "apply", "--whitespace=nowarn", self.patch], cwd=self.root, check=True)

    def solve_and_list_helpers(self) -> dict[Path, list[str]]:
        """The private functions that the solution adds to each module."""
        before = {file: _functions(file) for file in self.cut_files}
        self.solve()
        return {file: sorted(_functions(file) - before[file]) for file in self.cut_files}


def _functions(file: Path) -> set[str]:
    if file.suffix != ".py" or not file.exists():
        return set()
    return {node.name for node in ast.parse(file.read_bytes()).body if isinstance(node, ast.FunctionDef)}
