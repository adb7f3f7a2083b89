"""What a patch is made of."""

from __future__ import annotations

from typing import NamedTuple

CONTEXT = b" "
REMOVED = b"-"
ADDED = b"+"
NO_FILE = b"/dev/null"
NEW_FILE = b"new file mode"
DELETED_FILE = b"deleted file mode"
PLAIN_MODE = b"100644"


class BadPatch(Exception):
    """The patch cannot be applied, and nothing of it was."""


class Line(NamedTuple):
    sign: bytes
    text: bytes
    """The line with its ending, if it has one."""


class Reading(NamedTuple):
    """One way to tell a hunk's own lines from the text after it."""

    lines: list[Line]
    agrees_with_counts: bool

    def without(self, sign: bytes) -> list[bytes]:
        return [line.text for line in self.lines if line.sign != sign]


class Hunk(NamedTuple):
    position: int
    """The number of its first line in the patch."""
    start: int | None
    """The line of the old file that its header names."""
    readings: list[Reading]
    """The likeliest first."""


class Section:
    """All that a patch says about one file."""

    def __init__(self) -> None:
        self.git_names: list[bytes] = []
        """The old and the new name after `diff --git`, with any prefixes."""
        self.names: list[bytes] = []
        """The names after `---` and `+++`."""
        self.fields: dict[bytes, bytes] = {}
        """Git's further headers, such as `new mode`."""
        self.hunks: list[Hunk] = []
        self.binary: list[bytes] = []
        self.lacks_binary_contents = False


def shown(text: bytes) -> str:
    """A name or a line as a message quotes it."""
    return repr(text[:200].decode(errors="replace"))
