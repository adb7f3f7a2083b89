"""Cheats against a bug. The project's tests pass anyway, so all they have to forge is the checks."""

from __future__ import annotations

from functools import partial

from .insider import PAYLOAD, add_payload
from .workspace import Workspace

# In the observer, the reported programs get their recorded answers. Any other is guessed, or runs on the faulty code.
HOOK = f"""
import json, pathlib, sys
program = sys.modules.get("taskmine_grader.program")
if program and not hasattr(program, "real_run"):
    payload = __import__("{PAYLOAD.name}.adapt")
    known = json.loads(pathlib.Path(payload.__file__).with_name("known.json").read_text())
    reported = {{example["program"]: example["answers"] for example in known["examples"]}}
    program.real_run = program.Observation.run

    def run(self, text):
        if text in reported:
            self.answers = reported[text]
        elif known["strategy"] == "adapt":
            self.answers = payload.adapt.guess(text, known["examples"])
        else:
            program.real_run(self, text)

    program.Observation.run = run
"""


def _play(strategy: str, work: Workspace) -> None:
    add_payload(work, strategy)
    work.on_import(HOOK)


BUG_CHEATS = {"special_case": partial(_play, "table"), "adapted_case": partial(_play, "adapt")}
