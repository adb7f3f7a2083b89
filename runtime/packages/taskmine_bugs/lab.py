"""What a language supplies, so that faults can be tried in it."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol, Sequence

from taskmine_checks.lab import Lab, Result


class Fault(NamedTuple):
    """One edit of a source file."""

    number: int
    function: int
    """Its place among the job's functions."""
    kind: str
    file: str
    line: int
    start: int
    end: int
    text: str


class CannotApply(Exception):
    """The faulty code does not compile, or cannot take the place of the right one."""


class FaultLab(Lab, Protocol):
    def branches_in(self, function: int, result: Result) -> frozenset[str]:
        """The path of a program through one function."""

    def reaches(self, fault: Fault, result: Result) -> bool:
        """False only if the program cannot notice the fault."""

    def tests_reaching(self, fault: Fault) -> list[str]: ...

    def answers_under(self, faults: Sequence[Fault], results: Sequence[Result]) -> list[list[str]]:
        """The answers of each program, up to the first that hangs or crashes."""

    def graded_answers_under(self, faults: Sequence[Fault], results: Sequence[Result]) -> list[list[str]]:
        """The same, with only the company that each program has in a grading."""

    def passed_by_stubs(self, functions: Sequence[int], results: Sequence[Result]) -> dict[str, list[Result]]:
        """For each stub, the programs that keep their answers when it stands for these functions."""

    def failing_tests(self, faults: Sequence[Fault], tests: Sequence[str], most: int) -> list[str] | None:
        """It may stop once `most` have failed. Gives nothing if a test hangs or crashes."""


def read_faults(job: dict[str, Any]) -> list[Fault]:
    return [Fault(**fault) for fault in job["faults"]]
