"""Mends a patch in place, for a task whose own grader cannot: taskmine_diff WORKSPACE PATCH REFUSAL"""

from __future__ import annotations

import sys
from pathlib import Path

from .mend import mend
from .parts import BadPatch


def main(workspace: Path, patch: Path, refusal: Path) -> None:
    try:
        patch.write_bytes(mend(patch.read_bytes(), workspace))
    except BadPatch as reason:
        refusal.write_text(str(reason), encoding="utf-8")
        # The grader must refuse it too, and might have applied a part of the original.
        patch.write_text("refused\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
