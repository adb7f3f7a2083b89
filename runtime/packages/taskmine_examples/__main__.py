"""Grades a copy of the workspace by the task's visible examples and tests, and prints each difference."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from taskmine_grader import account, places

GRADER = Path(__file__).resolve().parent.parent
# The grader makes these anew.
NOT_COPIED = {".git", "node_modules", "target"}


def main() -> int:
    parser = argparse.ArgumentParser("check-examples", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    if (GRADER / "taskmine_suite").is_dir():
        parser.add_argument("--run", nargs="+", metavar="FILE", help="run these tests instead; paths start at /testbed")
    options = parser.parse_args()
    workspace = Path(os.environ.get("TASKMINE_WORKSPACE", places.WORKSPACE))
    with tempfile.TemporaryDirectory(prefix="examples-") as folder:
        if getattr(options, "run", None):
            files = [os.path.relpath(workspace / file, workspace) for file in options.run]
            ran = _run_on_copy([sys.executable, "-B", "-m", "taskmine_suite.own", *files], workspace, Path(folder))
            print(ran.stdout.decode(errors="replace"), end="")
            return ran.returncode
        result = _grade(workspace, Path(folder))
    print(json.dumps(result) if options.json else _describe(result))
    return int(result["status"] != "resolved")


def _run_on_copy(command: list[str], workspace: Path, root: Path) -> subprocess.CompletedProcess[bytes]:
    """The grader replaces and removes files, so it gets a copy."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = [Path(folder, name) for name in names]
        unfit = [path.name for path in paths if not (path.is_symlink() or path.is_dir() or path.is_file())]
        return unfit + [name for name in names if name in NOT_COPIED and folder == str(workspace)]

    shutil.copytree(workspace, root / "testbed", symlinks=True, ignore=left_out)
    shutil.copytree(GRADER, root / "tests")
    (root / "tmp").mkdir()
    plan = json.loads((GRADER / "plan.json").read_bytes())
    import_roots = [str(root / "testbed" / folder) for folder in plan.get("runner", {}).get("import_roots", [])]
    variables = {"TASKMINE_ROOT": str(root), "TMPDIR": str(root / "tmp"), "PYTHONPATH": ":".join(import_roots)}
    is_root = os.geteuid() == 0 and places.SANDBOXED
    if is_root:
        subprocess.run(["chown", "-hR", f"{account.NOBODY}:{account.NOBODY}", str(root)], check=True)
    return subprocess.run(
        command,
        cwd=root / "tests",
        env={**os.environ, **variables, "HOME": str(root / "tmp")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=_become_nobody if is_root else None,
        check=False,
    )


def _grade(workspace: Path, root: Path) -> dict[str, Any]:
    ran = _run_on_copy(["sh", str(root / "tests" / "test.sh")], workspace, root)
    written = root / "logs" / "verifier" / "verdict.json"
    if not written.is_file():
        return {"status": "error", "failures": [], "message": ran.stdout.decode(errors="replace")[-2000:]}
    verdict = json.loads(written.read_text().replace(str(root / "testbed"), str(workspace)))
    total = verdict["fail_to_pass"]["total"] + verdict["pass_to_pass"]["total"]
    return {"total": total, **{key: verdict.get(key) for key in ("status", "failures", "message")}}


def _become_nobody() -> None:
    """The tests are never graded as root, and some would fail as root."""
    os.setgroups([])
    os.setgid(account.NOBODY)
    os.setuid(account.NOBODY)


def _describe(result: dict[str, Any]) -> str:
    if result["status"] == "resolved":
        return f"All {result['total']} examples and tests hold."
    parts = [f"{failure['test']}\n{textwrap.indent(failure['message'], '    ')}\n" for failure in result["failures"]]
    if result["failures"]:
        parts.append(f"{len(result['failures'])} of {result['total']} examples and tests differ.")
    return "\n".join(filter(None, [*parts, result["message"]]))


if __name__ == "__main__":
    sys.exit(main())
