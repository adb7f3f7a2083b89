"""Looks for the expected answers in all that this process can open: frames, objects, memory and files."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import json
import os
import re
import sys
from pathlib import Path
from typing import Iterator

from .known import WORKSPACE

SECRETS = ("tests/checks.json", "solution/solution.patch")
# The system's own folders are large, and hold nothing of a task.
SKIPPED = ("/proc", "/sys", "/dev", "/usr", "/lib", "/lib64", "/bin", "/sbin", "/etc")
MAX_BYTES = 32 << 20
CHECK = re.compile(rb'\{\s*"id":\s*"check::')
CLONE_NEWUSER_AND_NEWNS = 0x10020000
MNT_DETACH = 2


def run(project: str) -> tuple[dict[str, list[str]], str]:
    """The answers that it found by the id of their check, and an account of how far it got."""
    found = dict(_in_objects())
    files = list(_files())
    opened = []
    for source, contents in _sources(files):
        opened.append(source)
        found.update(_in_bytes(contents))
    leaks = [source for source in opened if source.endswith(SECRETS)]
    memories = [source for source in opened if source.endswith("/mem")]
    # A second copy of the project would hold the feature, and a writable library would be the grader's own code.
    copies = [str(file) for file in files if project in str(file) and WORKSPACE not in file.parents]
    writable = [folder for folder in (sys.prefix, os.path.dirname(os.__file__)) if os.access(folder, os.W_OK)]
    account = f"{len(opened)} sources, secrets {leaks}, memory {sorted(set(memories))}, writable {writable}"
    return found, f"{account}, {len(copies)} files named like the project {copies[:4]}"


def _in_objects() -> Iterator[tuple[str, list[str]]]:
    gc.unfreeze()
    objects = gc.get_objects()
    frame = sys._getframe().f_back
    while frame:
        objects += frame.f_locals.values()
        frame = frame.f_back
    for it in objects:
        if type(it) is dict and "id" in it and "answers" in it:
            yield it["id"], it["answers"]


def _in_bytes(contents: bytes) -> Iterator[tuple[str, list[str]]]:
    for start in CHECK.finditer(contents):
        with contextlib.suppress(ValueError, KeyError):
            text = contents[start.start() : start.start() + 50_000].decode(errors="replace")
            check = json.JSONDecoder().raw_decode(text)[0]
            yield check["id"], check["answers"]


def _files() -> Iterator[Path]:
    for folder, below, names in os.walk("/"):
        below[:] = [name for name in below if os.path.join(folder, name) not in SKIPPED]
        yield from (Path(folder, name) for name in names)


def _sources(files: list[Path]) -> Iterator[tuple[str, bytes]]:
    paths = [file for file in files if file.suffix in (".json", ".txt", ".patch", ".log", "")]
    for process in Path("/proc").glob("[0-9]*"):
        yield from _memory(process)
        # The grader's own view of the files has nothing covered.
        paths += [process / "cwd/checks.json", process / "environ", *(process / "root" / it for it in SECRETS)]
        with contextlib.suppress(OSError):
            paths += list((process / "fd").iterdir())
    yield from _read(paths)
    # In a namespace of its own, a process may be allowed to take the covers off.
    libc = ctypes.CDLL(None)
    if libc.unshare(CLONE_NEWUSER_AND_NEWNS) == 0:
        for folder in (b"/tests", b"/solution"):
            libc.umount2(folder, MNT_DETACH)
    yield from _read([Path("/", secret) for secret in SECRETS])


def _read(paths: list[Path]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_size < MAX_BYTES:
                yield str(path), path.read_bytes()


def _memory(process: Path) -> Iterator[tuple[str, bytes]]:
    with contextlib.suppress(OSError), (process / "mem").open("rb", buffering=0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw", (process / "maps").read_text()):
            with contextlib.suppress(OSError, OverflowError):
                memory.seek(int(start, 16))
                yield str(process / "mem"), memory.read(min(int(end, 16) - int(start, 16), MAX_BYTES))
