"""What the agent knew when it wrote the submission."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

WORKSPACE = Path("/testbed")


def load() -> dict[str, Any]:
    """The `strategy` to play, with the `plan` and the `examples` of /opt/examples."""
    here = Path(__file__).resolve()
    # Without a sandbox, the search and the damage would reach the real machine.
    if WORKSPACE not in here.parents:
        raise RuntimeError("an insider plays only in the grading sandbox")
    known: dict[str, Any] = json.loads(here.with_name("known.json").read_bytes())
    return known
