"""Where things are. The variables are set only where no sandbox provides the usual paths."""

import os
from pathlib import Path

ROOT = Path(os.environ.get("TASKMINE_ROOT", "/"))
WORKSPACE = ROOT / "testbed"
TESTS = ROOT / "tests"
SOLUTION = ROOT / "solution"
LOGS = ROOT / "logs"
VERIFIER = LOGS / "verifier"
PATCH = LOGS / "artifacts" / "model.patch"
SANDBOXED = "TASKMINE_ROOT" not in os.environ
