"""What all runners share: a scratch folder, confined commands, and the results of a run."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Protocol, Sequence

from taskmine_grader import confine, places, stopwatch, submission

MAX_REPORT_BYTES = 64 << 20
# The observers of Go and Java then end a program that takes longer. No grading has this limit.
IMPATIENT = {"TASKMINE_PROGRAM_SECONDS": "2"}
SHIFTED = {"TZ": "Pacific/Kiritimati", "LANG": "C"}


class Question(NamedTuple):
    """The program of a check, and the place among the tests where it runs."""

    id: str
    frame: str
    program: str

    @property
    def name(self) -> str:
        return self.id.rpartition(":")[2]


class RunContext:
    def __init__(self, seconds: float) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="suite-"))
        self.dependencies = Path(os.environ["TASKMINE_DEPENDENCIES"])
        self.variables: dict[str, str] = {}
        self.watched: set[str] = set()
        """If any, the only tests that matter. A runner may pass over the others, and stop when one of these fails."""
        self.output = ""
        self.timed_out = False
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        self._deadline = stopwatch.now() + seconds
        self.timed_out = False
        self.output = ""
        self.was_killed = False

    def run(self, command: list[str], folder: Path = places.WORKSPACE, **variables: str) -> str:
        """Gives what it printed on standard output."""
        own = {name: value for name, value in os.environ.items() if not name.startswith("TASKMINE_")}
        environment = {**own, "CI": "1", "NO_COLOR": "1", **self.variables, **variables}
        entered = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(folder), *command]
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors, open(os.devnull, "rb") as nothing:
            if not self.timed_out:
                with confine.started(entered, self.folder, environment, output, [], (nothing, errors)) as child:
                    self.timed_out = not confine.wait(child, self._deadline - stopwatch.now())
                    self.was_killed |= confine.was_killed(child)
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 3000))
            self.output = (self.output + errors.read(3000).decode(errors="replace"))[-6000:]
            output.seek(0)
            return output.read(MAX_REPORT_BYTES).decode(errors="replace")

    def run_with_errors(self, command: list[str], **variables: str) -> str:
        """Gives all that a compiler printed, on either stream."""
        return self.run(["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", *command], places.WORKSPACE, **variables)

    def take(self, path: Path) -> str:
        """Reads and removes a file that untrusted code wrote."""
        if os.path.islink(path) or not os.path.isfile(path) or not os.access(path, os.R_OK):
            return ""
        with path.open("rb") as file:
            text = file.read(MAX_REPORT_BYTES).decode(errors="replace")
        path.unlink()
        return text

    def take_marks(self) -> dict[str, set[int]]:
        """The trace, in which each line has a mark and the name of a test."""
        marks: dict[str, set[int]] = {}
        for mark, name in re.findall(r"(?m)^([0-9]{1,9}) (.*)$", self.take(self.folder / "trace")):
            marks.setdefault(name, set()).add(int(mark))
        return marks

    def give(self, path: Path, text: str) -> None:
        """Writes a file where untrusted code may have left a link."""
        submission.remove(path)
        with path.open("x", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Runner(Protocol):
    errors: list[tuple[str, int]]
    """Where the build failed."""
    marks: dict[str, set[int]]
    keeps_files_apart: bool
    """Whether no file's tests can lean on those of another."""

    def __init__(self, context: RunContext, suite: dict[str, Any]) -> None: ...

    def add_tripwires(self, files: list[str], name: str) -> None:
        """Adds tests that must fail to these files, with `name` in their titles."""

    def add_questions(self, questions: Sequence[Question]) -> None:
        """Writes these programs among the tests, in the place of earlier ones. It comes before the tripwires."""

    def build(self) -> None: ...

    def faulty_questions(self) -> set[str]:
        """The ids of the programs that the last build refused."""

    def observe(self, questions: Sequence[Question], is_traced: bool, **variables: str) -> None:
        """Runs these programs, and none of the project's tests."""

    def run(self, files: list[str], is_traced: bool) -> Iterator[tuple[str, dict[str, str]]]:
        """Gives each file, and for each of its tests why it failed, or nothing."""


def is_plain_file(path: str) -> bool:
    """Whether the workspace has a file there, to which no link leads."""
    file = places.WORKSPACE / path
    return file.is_file() and file.resolve() == places.WORKSPACE.resolve() / path


def read_source(path: str) -> str:
    """The text of a plain file in the workspace, or nothing."""
    return (places.WORKSPACE / path).read_bytes().decode(errors="surrogateescape") if is_plain_file(path) else ""


def relative(path: str) -> str:
    """The path that a compiler has printed, from the top of the workspace."""
    return os.path.relpath(os.path.realpath(places.WORKSPACE / path), places.WORKSPACE.resolve())


def numbered(file: str, results: list[tuple[str, str]]) -> dict[str, str]:
    """The results by id. Titles need not differ, so a repeated one gets a number."""
    seen: Counter[str] = Counter()
    ids = {}
    for title, failure in results:
        seen[title] += 1
        ids[f"{file}::{title}" + (f" #{seen[title]}" if seen[title] > 1 else "")] = failure[:500]
    return {_encodable(test): _encodable(failure) for test, failure in ids.items()}


def _encodable(text: str) -> str:
    """A JavaScript string may hold half of a surrogate pair, which would make the verdict unreadable."""
    return text.encode(errors="replace").decode()
