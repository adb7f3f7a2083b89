"""Applies the patch that a harness collected."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

from . import places, submission

# All that `git diff` says of a binary file without --binary. A stray one must not void the rest of the patch.
BINARY_WITHOUT_CONTENTS = re.compile(rb"(?m)^diff --git .*\n(?:(?!diff )[a-z].*\n){0,8}Binary files .* differ\r?\n")


class BadPatch(Exception):
    """The patch cannot be applied, and nothing of it was."""


def apply(pristine: dict[str, str]) -> None:
    """Applies the collected patch, unless the workspace is the agent's own and holds the changes already."""
    if not places.PATCH.is_file():
        return
    patch = places.PATCH.read_bytes()
    if patch.startswith(b"\xef\xbb\xbf"):
        patch = patch[3:]
    if not patch.endswith(b"\n"):
        patch += b"\n"
    patch = BINARY_WITHOUT_CONTENTS.sub(b"", patch)
    if patch.strip() in (b"", b"null") or not submission.is_untouched(pristine):
        return
    complaint = _git_apply(patch)
    # A patch saved on Windows has CRLF after every line, its headers too.
    if complaint and patch.count(b"\r\n") >= patch.count(b"\n") - 1:
        complaint = _git_apply(patch.replace(b"\r\n", b"\n"))
    if complaint:
        raise BadPatch(complaint)


def _git_apply(patch: bytes) -> str:
    """Applies all of the patch or none of it, and returns git's complaint."""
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
    return "" if applied.returncode == 0 else applied.stderr.decode(errors="replace").strip()[:2000] or "git failed"
