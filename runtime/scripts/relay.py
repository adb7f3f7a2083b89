"""Runs the task's grader, and prints its verdict in the form of pytest's short summary."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import offline

VERDICT = Path("/logs/verifier/verdict.json")
PATCH = Path("/logs/artifacts/model.patch")
RESET = "find /testbed -mindepth 1 -delete && cp -a /opt/base.git /testbed/.git && git -C /testbed reset -q --hard"


def main() -> int:
    reported: list[str] = json.loads(Path(__file__).with_name("reported.json").read_bytes())
    verdict = grade()
    resolved = verdict["status"] == "resolved"
    if verdict["status"] != "error":
        failed = {failure["test"] for failure in verdict["failures"]}
        # Any other verdict against the submission must count, even where each test passed.
        fails_all = not resolved and (verdict["status"] != "unresolved" or not failed or not reported)
        say("=== short test summary info ===")
        for test in reported or ["taskmine::verdict"]:
            # Parsers cut a FAILED line at the first " - ".
            failure = "ERROR" if " - " in test else "FAILED"
            say(f"{failure if fails_all or test in failed else 'PASSED'} {test}")
    say(f"=== taskmine: {verdict['status']} ===")
    # One line of JSON is no result to a parser. Without a list, the reader is a terminal, which would wrap it.
    if reported:
        say(json.dumps(verdict))
    return 0 if resolved else 3 if verdict["status"] == "error" else 1


def grade() -> dict[str, Any]:
    try:
        VERDICT.unlink(missing_ok=True)
        if len(sys.argv) > 1:
            take_over(Path(sys.argv[1]))
        if not offline.enter_private_network():
            offline.forget_name_servers()
        # What the submitted code prints must not reach the harness's parser.
        quiet = subprocess.DEVNULL
        subprocess.run(["sh", "/tests/test.sh"], stdin=quiet, stdout=quiet, stderr=quiet, check=False)
        return dict(json.loads(VERDICT.read_bytes()))
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        return {"status": "error", "message": f"no verdict ({error}); run /tests/test.sh in the image to see why"}


def take_over(prediction: Path) -> None:
    """Has the grader apply the patch anew, since a harness guesses at one or changes its white space."""
    if not prediction.is_file():
        return
    subprocess.run(RESET, shell=True, check=True)
    PATCH.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(prediction, PATCH)


def say(line: str) -> None:
    sys.stdout.buffer.write(line.encode() + b"\n")


if __name__ == "__main__":
    sys.exit(main())
