"""Rewrites a patch so that `git apply` can read it in only one way: each changed text file is replaced whole."""

from __future__ import annotations

import os
from pathlib import Path

from . import names, place, read, saved
from .parts import ADDED, DELETED_FILE, NEW_FILE, NO_FILE, PLAIN_MODE, REMOVED, BadPatch, Section, shown


def mend(patch: bytes, workspace: Path) -> bytes:
    """The rewritten patch, which is empty if it changes nothing. The workspace is only read."""
    lines = saved.lines_of(patch)
    sections = read.sections(lines)
    if not sections:
        _check_empty(lines)
    files = _Files(workspace)
    # A stray binary file must not void the rest of the patch.
    return b"".join(_rewritten(section, files) for section in sections if not section.lacks_binary_contents)


class _Files:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace.resolve()
        self.changed: dict[bytes, bytes | None] = {}
        """The files as the earlier sections have left them."""

    def current(self, path: bytes) -> bytes | None:
        return self.changed[path] if path in self.changed else self.original(path)

    def original(self, path: bytes) -> bytes | None:
        file = self._workspace / os.fsdecode(path)
        try:
            if self._workspace not in file.parents or file.parent.resolve() != file.parent:
                return None
            return os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()
        except (OSError, ValueError, RuntimeError):
            return None


def _check_empty(lines: list[bytes]) -> None:
    said = [line.strip() for line in lines if line.strip() and not line.strip().startswith(read.FENCES)]
    if any(b"\0" in line for line in said):
        raise BadPatch("the patch is not text, or is UTF-16 without a byte order mark; save it as UTF-8")
    if said not in ([], [b"null"]):
        raise BadPatch(f"the patch holds no unified diff, and starts with {shown(said[0])}; make it with `git diff`")


def _rewritten(section: Section, files: _Files) -> bytes:
    is_new = NEW_FILE in section.fields
    is_deleted = DELETED_FILE in section.fields
    old_path, new_path = _paths(section, files, is_new)
    # Git renames and copies a file as it was before the patch.
    old = files.current(old_path) if old_path == new_path else files.original(old_path)
    if old is None and section.hunks and section.hunks[0].start == 0:
        is_new = True

    fields = dict(section.fields)
    if is_new:
        fields.setdefault(NEW_FILE, PLAIN_MODE)
    if not section.binary:
        # Only a binary patch needs the hashes, and models make them up.
        fields.pop(b"index", None)
    old_name = names.quoted(b"a/" + old_path)
    new_name = names.quoted(b"b/" + new_path)
    header = [read.GIT_HEADER + old_name + b" " + new_name, *(key + b" " + value for key, value in fields.items())]
    if section.binary:
        return b"\n".join([*header, *section.binary, b"", b""])
    if not section.hunks and not fields:
        raise BadPatch(f"the patch names {shown(new_path)} and has no hunk for it; it may have been cut off")

    if is_new:
        old = b""
    if old is None:
        raise BadPatch(f"the patch changes {shown(old_path)}, which the workspace does not have")
    new = place.applied(new_path, old, section.hunks)
    files.changed[new_path] = None if is_deleted else new
    if not section.hunks:
        return b"\n".join([*header, b""])
    header += [b"--- " + (NO_FILE if is_new else old_name), b"+++ " + (NO_FILE if is_deleted else new_name)]
    return b"\n".join([*header, _replacement(old, new)])


def _paths(section: Section, files: _Files, is_new: bool) -> tuple[bytes, bytes]:
    for verb in (b"rename", b"copy"):
        source = section.fields.get(verb + b" from")
        target = section.fields.get(verb + b" to")
        if source and target:
            return names.unquoted(source), names.unquoted(target)
    given = section.git_names or [name for name in section.names if name != NO_FILE]
    if not given:
        raise BadPatch("the patch has a header that names no file; make it with `git diff`")
    path = names.path_of(given, lambda path: not is_new and files.current(path) is not None)
    return path, path


def _replacement(old: bytes, new: bytes) -> bytes:
    removed = place.lines_of(old)
    added = place.lines_of(new)
    parts = [b"@@ -%d,%d +%d,%d @@\n" % (bool(removed), len(removed), bool(added), len(added))]
    for sign, lines in ((REMOVED, removed), (ADDED, added)):
        parts += [sign + line for line in lines]
        if lines and not lines[-1].endswith(b"\n"):
            parts.append(b"\n\\ No newline at end of file\n")
    return b"".join(parts)
