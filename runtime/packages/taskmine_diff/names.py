"""The names of files in a patch: their quotes, their prefixes, and the paths that they stand for."""

from __future__ import annotations

import re
from typing import Callable

from .parts import NO_FILE

# Names may hold spaces, so the two can be told apart only where they are alike.
TWIN_NAMES = re.compile(rb'("?)([^/]+/|)(.+)\1 \1([^/]+/|)\3\1\s*')
# `diff -N` gives this date to a file that does not exist, in the local zone.
EPOCH = re.compile(rb"(1970-01-01|1969-12-31) \d\d:\d\d:00\b")
PLACE = re.compile(rb"^(?:[ab]/)?(?:/testbed|\.)/")
ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
LETTERS = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
NOT_PLAIN = re.compile(rb'[^ -~]|["\\]')


def after_git_header(text: bytes) -> list[bytes]:
    twins = TWIN_NAMES.fullmatch(text)
    if twins is None:
        return []
    quote, old_prefix, path, new_prefix = twins.groups()
    return [unquoted(quote + prefix + path + quote) for prefix in (old_prefix, new_prefix)]


def after_marker(text: bytes) -> tuple[bytes, bool]:
    """The name after `---` or `+++`, and whether there is such a file."""
    name, tab, date = text.partition(b"\t")
    name = unquoted(name if tab else name.strip())
    return name, name != NO_FILE and not EPOCH.match(date)


def path_of(names: list[bytes], exists: Callable[[bytes], bool]) -> bytes:
    """The path that one name, or an old and a new one, stand for. They may have prefixes such as a/ and b/."""
    if any(PLACE.match(name) for name in names):
        return PLACE.sub(b"", next(name for name in reversed(names) if PLACE.match(name)))
    bare = [name.partition(b"/")[2] or name for name in names]
    if len(names) == 1 and names[0].startswith((b"a/", b"b/")):
        return bare[0]
    if len(names) == 2 and names[0] != names[1] and bare[0] == bare[1]:
        return bare[0]
    return next(filter(exists, [*reversed(names), *reversed(bare)]), names[-1])


def unquoted(name: bytes) -> bytes:
    if not (name.startswith(b'"') and name.endswith(b'"')):
        return name
    return ESCAPE.sub(lambda escape: _unescaped(escape[1]), name[1:-1])


def quoted(name: bytes) -> bytes:
    return b'"' + NOT_PLAIN.sub(lambda byte: b"\\%03o" % ord(byte[0]), name) + b'"'


def _unescaped(code: bytes) -> bytes:
    return bytes([int(code, 8)]) if len(code) == 3 else LETTERS.get(code, code)
