"""Finds the sections and hunks of a patch, among whatever text stands around them."""

from __future__ import annotations

import re

from . import names
from .parts import ADDED, CONTEXT, DELETED_FILE, NEW_FILE, PLAIN_MODE, REMOVED, BadPatch, Hunk, Line, Reading, Section

GIT_HEADER = b"diff --git "
FENCES = (b"```", b"~~~")
FIELD = re.compile(rb"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|index) (.+)")
NUMBERS = re.compile(rb"@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))? *@@")
BINARY_LINE = re.compile(rb"(?:literal|delta) \d+|[A-Za-z][!-~]+|")
# The only line that `git diff` gives for a binary file without --binary.
BINARY_NOTICE = re.compile(rb"Binary files .* differ")
# `git format-patch` puts it after the last hunk.
SIGNATURE = b"--"


def sections(lines: list[bytes]) -> list[Section]:
    return _Reader(lines).read()


class _Reader:
    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines
        self._next = 0
        self._sections: list[Section] = []

    def read(self) -> list[Section]:
        while self._next < len(self._lines):
            line = self._lines[self._next].strip()
            if line.startswith(GIT_HEADER):
                self._sections.append(Section())
                self._sections[-1].git_names = names.after_git_header(self._take().lstrip()[len(GIT_HEADER) :])
            elif self._are_names(self._next):
                self._read_names()
            elif line.startswith(b"@@"):
                self._read_hunk()
            else:
                self._take()
                self._read_detail(line)
        return self._sections

    def _take(self) -> bytes:
        self._next += 1
        return self._lines[self._next - 1]

    def _open_section(self) -> Section | None:
        """The section whose header is still being read."""
        last = self._sections[-1] if self._sections else None
        return None if last is None or last.names or last.hunks or last.binary or last.lacks_binary_contents else last

    def _are_names(self, index: int) -> bool:
        if not self._lines[index].lstrip().startswith(b"--- "):
            return False
        following = [line for line in self._lines[index + 1 : index + 4] if line.strip()]
        return len(following) > 1 and following[0].startswith(b"+++ ") and following[1].startswith(b"@@")

    def _read_names(self) -> None:
        section = self._open_section()
        if section is None:
            section = Section()
            self._sections.append(section)
        for field_if_absent in (NEW_FILE, DELETED_FILE):
            line = b""
            while not line:
                line = self._take().lstrip()
            name, exists = names.after_marker(line[len(b"--- ") :])
            section.names.append(name)
            if not exists:
                section.fields.setdefault(field_if_absent, PLAIN_MODE)

    def _read_detail(self, line: bytes) -> None:
        section = self._open_section()
        if section is None:
            return
        field = FIELD.fullmatch(line)
        if field:
            section.fields[field[1]] = field[2]
        elif BINARY_NOTICE.fullmatch(line):
            section.lacks_binary_contents = True
        elif line == b"GIT binary patch":
            section.binary.append(line)
            while self._next < len(self._lines) and BINARY_LINE.fullmatch(self._lines[self._next].rstrip()):
                section.binary.append(self._take().rstrip())

    def _read_hunk(self) -> None:
        header = self._take()
        position = self._next
        if not self._sections:
            raise BadPatch(f"the hunk at line {position} of the patch names no file; make the patch with `git diff`")
        # What follows the header was put after every line: a carriage return, or an editor's spaces.
        margin = header[len(header.rstrip()) :]
        body = []
        while self._is_in_hunk(self._next):
            body.append(_without_margin(self._take(), margin))
        lines = _signed(body)

        numbers = NUMBERS.match(header.lstrip())
        counted = _counted(lines, int(numbers[2] or 1), int(numbers[3] or 1)) if numbers else None
        if counted is None:
            self._refuse_stray_changes()
        start = int(numbers[1]) if numbers else None
        self._sections[-1].hunks.append(Hunk(position, start, _readings(lines, counted)))

    def _is_in_hunk(self, index: int) -> bool:
        if index == len(self._lines):
            return False
        line = self._lines[index]
        has_sign = line.startswith((CONTEXT, REMOVED, ADDED, b"\\"))
        return (has_sign or not line.strip()) and not self._are_names(index)

    def _refuse_stray_changes(self) -> None:
        """A line without a sign has ended the hunk too early. To go on would lose the changes after that line."""
        for index in range(self._next, len(self._lines)):
            line = self._lines[index]
            if line.startswith((GIT_HEADER, b"diff -", b"@@", *FENCES)) or self._are_names(index):
                return
            if line.startswith((REMOVED, ADDED)):
                raise BadPatch(f"line {self._next + 1} of the patch is inside a hunk, and starts with no space, + or -")


def _without_margin(line: bytes, margin: bytes) -> bytes:
    if not margin:
        return line
    return line[: -len(margin)] if line.endswith(margin) else line.rstrip()


def _signed(body: list[bytes]) -> list[Line]:
    lines: list[Line] = []
    for line in body:
        if line.startswith((CONTEXT, REMOVED, ADDED)):
            lines.append(Line(line[:1], line[1:] + b"\n"))
        elif not line.strip():
            lines.append(Line(CONTEXT, line + b"\n"))
        elif lines:
            # `\ No newline at end of file`
            lines[-1] = Line(lines[-1].sign, lines[-1].text.rstrip(b"\n"))
    return lines


def _counted(lines: list[Line], old: int, new: int) -> list[Line] | None:
    """The lines that the header counts, if they add up."""
    for length, line in enumerate(lines, 1):
        old -= line.sign != ADDED
        new -= line.sign != REMOVED
        if old == new == 0:
            return lines[:length]
    return None


def _readings(lines: list[Line], counted: list[Line] | None) -> list[Reading]:
    end = len(lines)
    while end and _is_blank(lines[end - 1]):
        end -= 1
    uncounted = Reading(lines[:end], agrees_with_counts=False)
    if counted is None:
        return [uncounted]

    as_counted = Reading(counted, agrees_with_counts=True)
    rest = lines[len(counted) :]
    if all(line.sign == CONTEXT for line in rest) or (rest[0].sign + rest[0].text).rstrip() == SIGNATURE:
        return [as_counted, uncounted]
    # Either the counts are too low, or a list in Markdown follows. Only the first fits the file.
    return [uncounted, as_counted] if _is_blank(rest[0]) else [uncounted]


def _is_blank(line: Line) -> bool:
    return line.sign == CONTEXT and not line.text.strip()
