"""Applies the patch that a harness collected."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from taskmine_diff.mend import mend
from taskmine_diff.parts import BadPatch

from . import confine, places, submission

__all__ = ["BadPatch", "apply"]


def apply(pristine: dict[str, str]) -> None:
    """Applies the collected patch, unless the workspace is the agent's own and holds the changes already."""
    if not places.PATCH.is_file() or not submission.is_untouched(pristine):
        return
    patch = mend(places.PATCH.read_bytes(), places.WORKSPACE)
    if patch:
        _git_apply(patch)


def _git_apply(patch: bytes) -> None:
    """Applies all of the patch or none of it."""
    with tempfile.TemporaryDirectory() as git_dir:
        # A repository of our own: the workspace's settings and attributes must not change a byte.
        environment = {"PATH": os.environ["PATH"], "GIT_DIR": git_dir, "GIT_CONFIG_NOSYSTEM": "1"}
        for folder in ("info", "objects", "refs"):
            Path(git_dir, folder).mkdir()
        Path(git_dir, "HEAD").write_text("ref: refs/heads/main\n")
        Path(git_dir, "info", "attributes").write_text("* -text -filter -ident -working-tree-encoding\n")
        applied = subprocess.run(
            ["git", "--work-tree=.", "apply", "--whitespace=nowarn", "-"],
            input=patch,
            cwd=places.WORKSPACE,
            env=environment,
            capture_output=True,
            check=False,
        )
    if -applied.returncode in confine.KILLING_SIGNALS:
        raise OSError("git was killed while it applied the patch")
    if applied.returncode != 0:
        raise BadPatch(applied.stderr.decode(errors="replace").strip()[:2000] or "git failed")
