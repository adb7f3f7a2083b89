"""Undoes what saving or pasting has done to a patch as a whole."""

from __future__ import annotations

import codecs
import re

COLOUR = re.compile(rb"\x1b\[[\d;]*m")
FIRST_HUNK = re.compile(rb"(?m)^([ \t]*)@@[ @]")


def lines_of(patch: bytes) -> list[bytes]:
    """A patch's lines without their line feeds. A carriage return stays, since it may belong to the patched file."""
    # Windows PowerShell redirects output to UTF-16.
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        patch = patch.decode("utf-16", errors="replace").encode()
    patch = without_mark(patch)
    # No line of a plain diff starts with a colour.
    if re.search(rb"(?m)^\x1b\[", patch):
        patch = COLOUR.sub(b"", patch)
    if b"\n" not in patch:
        patch = patch.replace(b"\r", b"\n")

    first_hunk = FIRST_HUNK.search(patch)
    indent = first_hunk[1] if first_hunk else b""
    lines = patch.split(b"\n")
    if not lines[-1]:
        lines.pop()
    return [line[len(indent) :] if line.startswith(indent) else line for line in lines]


def without_mark(text: bytes) -> bytes:
    return text[len(codecs.BOM_UTF8) :] if text.startswith(codecs.BOM_UTF8) else text
