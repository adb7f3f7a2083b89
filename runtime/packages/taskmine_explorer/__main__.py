"""Does the job in /tests/job.json, and writes its result to /logs/result.json."""

from __future__ import annotations

import json
import sys

from taskmine_grader import places
from taskmine_service.process import NotStarted

from . import boot, survey, trial

JOBS = {"boot": boot.run, "survey": survey.run, "trial": trial.run}


def main() -> int:
    job = json.loads((places.TESTS / "job.json").read_bytes())
    try:
        result = {"Done": JOBS[job["job"]](job)}
    except NotStarted as reason:
        if reason.stage == "servers":
            print(f"{reason}: {reason.log}", file=sys.stderr)
            return 3
        result = {"NotStarted": {"stage": reason.stage, "reason": str(reason), "log": reason.log}}
    (places.LOGS / "result.json").write_text(json.dumps(result))
    return 0


if __name__ == "__main__":
    sys.exit(main())
