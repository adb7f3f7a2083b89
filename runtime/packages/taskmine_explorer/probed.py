"""A service whose code reports what runs, and whose mutants can be switched on while it serves."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from taskmine_grader import places, submission
from taskmine_service import client, process

PLACEHOLDER = b"@TASKMINE_PROBE@"
ANSWER_SECONDS = 5
PRISTINE = places.TESTS / "pristine"


class ProbedService(contextlib.ExitStack):
    def __init__(self, service: dict[str, Any]) -> None:
        super().__init__()
        self.service = service
        self.port: int = service["port"]
        self.folder = Path(tempfile.gettempdir()) / "taskmine-probe"
        shutil.copytree(Path(__file__).parent / "inside", self.folder)
        self.folder.chmod(0o777)
        self.trace = self.folder / "trace"
        self.at_start: set[int] = set()
        for path in files():
            text = (places.WORKSPACE / path).read_bytes()
            if PLACEHOLDER in text:
                (places.WORKSPACE / path).write_bytes(text.replace(PLACEHOLDER, bytes(self.folder)))
        shutil.copytree(places.WORKSPACE, PRISTINE, symlinks=True)

    def reset(self) -> None:
        """Ends the service, and takes back what it did to its files."""
        self.close()
        submission.empty_workspace()
        shutil.copytree(PRISTINE, places.WORKSPACE, symlinks=True, dirs_exist_ok=True)
        self.trace.write_bytes(b"")
        self.trace.chmod(0o666)

    def variables(self) -> dict[str, str]:
        return {"PYTHONPATH": os.pathsep.join(filter(None, [str(self.folder), os.environ.get("PYTHONPATH")]))}

    def restart(self, is_shifted: bool = False) -> None:
        self.reset()
        variables = {**self.variables(), **(process.SHIFTED if is_shifted else {})}
        self.running = self.enter_context(process.started(self.service, variables))
        self.at_start.update(self._take())

    def send(self, request: dict[str, Any]) -> tuple[client.Answer, list[int]]:
        """The answer, and the marks that the code passed, in order."""
        self._take()
        answer = client.send(self.port, request, ANSWER_SECONDS)
        marks = self._take()
        if answer.status == 0 and not self.running.answers():
            (places.LOGS / "restarted").touch()
            self.restart()
        return answer, marks

    def late_marks(self) -> list[int]:
        """The marks of code that runs after the answer has gone out, and so may seem to belong to any request."""
        time.sleep(0.3)
        return self._take()

    def _take(self) -> list[int]:
        words = self.trace.read_bytes().split()
        os.truncate(self.trace, 0)
        return [int(word) for word in dict.fromkeys(words) if word.isdigit()]


def files() -> list[str]:
    found = (path for path in places.WORKSPACE.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(path.relative_to(places.WORKSPACE).as_posix() for path in found)
