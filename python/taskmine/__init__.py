"""Plays the tasks of taskmine from Python. The program `taskmine` does the work."""

from ._episode import Episode, Result
from ._program import MachineError, TaskmineError, UsageError

__all__ = ["Episode", "MachineError", "Result", "TaskmineError", "UsageError"]
