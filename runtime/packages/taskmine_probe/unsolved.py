"""Runs programs on the project as it was before a change, in a process that has loaded nothing of the later one."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Sequence, TextIO

from taskmine_grader import observer
from taskmine_grader.program import Observation

from .forks import in_fork

CPU_SECONDS = 0.5
PATIENCE_SECONDS = 60
IMPORT = re.compile(r"(?m)^(?:from|import) ([\w.]+)")


class Unsolved:
    def __init__(self, request: dict[str, Any]) -> None:
        """It has to be made before the project is imported."""
        # Once pytest runs, files come and go in the workspace.
        copy = _earlier_copy(request["workspace"], request["unsolved"])
        questions, answers = os.pipe(), os.pipe()
        self._server = os.fork()
        if self._server == 0:
            try:
                os.close(request["record_fd"])
                os.close(questions[1])
                _serve(request["workspace"], copy, os.fdopen(questions[0]), os.fdopen(answers[1], "w"))
            finally:
                os._exit(0)
        os.close(questions[0])
        os.close(answers[1])
        self._questions = os.fdopen(questions[1], "w")
        self._answers = os.fdopen(answers[0])
        self.folders: list[str] = []

    def answers(self, programs: Sequence[str], is_each_alone: bool) -> list[list[str]]:
        """A program that hangs or crashes has none."""
        print(json.dumps([self.folders, programs, is_each_alone]), file=self._questions, flush=True)
        given: list[list[str]] = json.loads(self._answers.readline())
        return given

    def close(self) -> None:
        os.kill(self._server, signal.SIGKILL)
        os.waitpid(self._server, 0)


def _serve(workspace: str, copy: str, questions: TextIO, answers: TextIO) -> None:
    os.chdir(copy)
    sys.path[:] = [re.sub(f"^{re.escape(workspace)}(?=/|$)", copy, folder) for folder in sys.path]
    loaded: set[str] = set()
    for line in questions:
        folders, programs, is_each_alone = json.loads(line)
        modules = {module for program in programs for module in IMPORT.findall(program)} - loaded
        if modules:
            observer.load({"folders": [] if loaded else folders, "modules": sorted(modules)})
            loaded |= modules
        given: list[list[str]] = []
        while len(given) < len(programs):
            given += _run(programs[len(given) :][: 1 if is_each_alone else None])
        print(json.dumps(given), file=answers, flush=True)


def _earlier_copy(workspace: str, earlier: dict[str, str | None]) -> str:
    copy = os.path.join(tempfile.mkdtemp(), "testbed")
    shutil.copytree(workspace, copy, symlinks=True)
    for path, packed in earlier.items():
        file = Path(copy, path)
        if packed is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(base64.b64decode(packed))
    return copy


def _run(programs: list[str]) -> list[list[str]]:
    """The answers of the first programs, up to and with one that ends their fork."""

    def work(send: Callable[[Any], None]) -> None:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        for program in programs:
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            observation = Observation()
            observation.run(program)
            send(observation.answers)

    return [*in_fork(work, lambda _: PATIENCE_SECONDS, may_sleep=False), []][: len(programs)]
