"""Finds the place of each hunk in a file. White space at the ends of lines may differ, and nothing else."""

from __future__ import annotations

import io

from .parts import ADDED, CONTEXT, REMOVED, BadPatch, Hunk, Line, Reading, shown
from .saved import without_mark


def applied(path: bytes, contents: bytes, hunks: list[Hunk]) -> bytes:
    file = _File(path, contents)
    for hunk in hunks:
        file.apply(hunk)
    return file.contents()


def lines_of(contents: bytes) -> list[bytes]:
    """A file's lines as git splits them: only after a line feed."""
    return io.BytesIO(contents).readlines()


class _File:
    """Every index is one of the old file."""

    def __init__(self, path: bytes, contents: bytes) -> None:
        self._path = path
        self._lines = lines_of(contents)
        self._plain = _plain(self._lines)
        self._removed: set[int] = set()
        self._inserted: dict[int, list[bytes]] = {}
        # How far the last hunk was from the line that its header names.
        self._drift = 0

    def apply(self, hunk: Hunk) -> None:
        for reading in hunk.readings:
            place = self._find(hunk, reading)
            if place is not None:
                self._change(hunk, reading, place)
                return
        known = set(self._plain)
        unknown = [line for line in _plain(hunk.readings[0].without(ADDED)) if line not in known]
        if unknown:
            raise self._refusal(hunk, f"that file has no line {shown(unknown[0])}")
        raise self._refusal(hunk, "that file does not have its lines in this order")

    def contents(self) -> bytes:
        lines = []
        for index in range(len(self._lines) + 1):
            lines += self._inserted.get(index, [])
            if index not in self._removed:
                lines += self._lines[index : index + 1]
        ended = [line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1]]
        return b"".join(ended + lines[-1:])

    def _find(self, hunk: Hunk, reading: Reading) -> int | None:
        old = _plain(reading.without(ADDED))
        if not old:
            return self._find_without_context(hunk, reading)
        if hunk.start is not None:
            for place in (hunk.start - 1 + self._drift, hunk.start - 1):
                if self._has(old, place):
                    self._drift = place - (hunk.start - 1)
                    return place

        places = [index for index, line in enumerate(self._plain) if line == old[0] and self._has(old, index)]
        if not places:
            return None
        place = places[0] if len(places) == 1 else self._choose(hunk, reading, places)
        if hunk.start is not None:
            self._drift = place - (hunk.start - 1)
        return place

    def _find_without_context(self, hunk: Hunk, reading: Reading) -> int:
        if not self._lines:
            return 0
        if hunk.start is None or hunk.start > len(self._lines) or not reading.agrees_with_counts:
            raise self._refusal(hunk, "neither lines of context nor its header tell its place")
        return hunk.start

    def _choose(self, hunk: Hunk, reading: Reading, places: list[int]) -> int:
        """An intact hunk goes where git would put it. For any other, the choice would be a guess."""
        old = reading.without(ADDED)
        exact = [place for place in places if self._lines[place : place + len(old)] == old]
        if reading.lines[-1].sign != CONTEXT:
            exact = [place for place in exact if place + len(old) == len(self._lines)]
        if not exact or hunk.start is None or not reading.agrees_with_counts:
            raise self._refusal(hunk, f"it would fit at line {places[0] + 1} as well as at line {places[1] + 1}")
        named = hunk.start - 1 + self._drift
        return min(exact, key=lambda place: abs(place - named))

    def _change(self, hunk: Hunk, reading: Reading, place: int) -> None:
        old = reading.without(ADDED)
        new = _plain(reading.without(REMOVED))
        # The old lines of a hunk that only appends are still there after it.
        if _only_appends(reading) and self._has(new, place):
            raise self._refusal(hunk, "it has been applied already")
        ending = _ending_to_adopt(old, self._lines[place : place + len(old)])

        removed: set[int] = set()
        inserted: dict[int, list[bytes]] = {}
        for line in reading.lines:
            if line.sign == ADDED:
                inserted.setdefault(place, []).append(_with_ending(line, ending))
                continue
            if line.sign == REMOVED:
                removed.add(place)
            place += 1
        if not (self._removed.isdisjoint(removed) and self._inserted.keys().isdisjoint(inserted)):
            raise self._refusal(hunk, "an earlier hunk changes the same lines")
        self._removed.update(removed)
        self._inserted.update(inserted)

    def _has(self, lines: list[bytes], place: int) -> bool:
        return place >= 0 and self._plain[place : place + len(lines)] == lines

    def _refusal(self, hunk: Hunk, reason: str) -> BadPatch:
        return BadPatch(f"the hunk at line {hunk.position} of the patch does not fit {shown(self._path)}: {reason}")


def _plain(lines: list[bytes]) -> list[bytes]:
    return [without_mark(line).rstrip() for line in lines]


def _only_appends(reading: Reading) -> bool:
    signs = [line.sign for line in reading.lines]
    return signs[:1] == [CONTEXT] and signs[-1] == ADDED and REMOVED not in signs


def _ending_to_adopt(in_patch: list[bytes], in_file: list[bytes]) -> bytes:
    """The file's line ending if the patch has another, and else nothing."""
    for own, real in zip(map(_ending, in_patch), map(_ending, in_file)):
        if own and real and own != real:
            return real
    return b""


def _ending(line: bytes) -> bytes:
    return next((ending for ending in (b"\r\n", b"\n") if line.endswith(ending)), b"")


def _with_ending(line: Line, ending: bytes) -> bytes:
    own = _ending(line.text)
    return line.text[: -len(own)] + ending if own and ending else line.text
