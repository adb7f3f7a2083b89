"""Runs untrusted code where it reaches neither the reward nor the solution, and ends all that it started."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import select
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Iterator

from . import places

NOBODY = 65534
MAX_FILE_BYTES = 256 << 20
MAX_PROCESSES = 1024
SECRET_FOLDERS = (places.LOGS, places.TESTS, places.SOLUTION)

_CLONE_NEWNS = 0x00020000
_CLONE_NEWUSER = 0x10000000
_MS_RDONLY = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_libc = ctypes.CDLL(None, use_errno=True)


def run(
    command: list[str], folder: Path, environment: dict[str, str], output: IO[bytes], keep_fd: int, seconds: float
) -> bool:
    """Runs `command` in `folder`, which it may write. Returns whether it ended in time."""
    with started(command, folder, environment, output, [keep_fd]) as child:
        return wait(child, seconds)


@contextlib.contextmanager
def started(
    command: list[str],
    folder: Path,
    environment: dict[str, str],
    output: IO[bytes],
    keep_fds: list[int],
    streams: tuple[IO[bytes], IO[bytes]] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """`streams` are its input and its errors. Without them it has no input, and its errors go to `output`."""
    change_user = places.SANDBOXED and os.geteuid() == 0
    if sys.platform == "linux":
        # Orphans then become our children, wherever they detached to.
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if places.SANDBOXED:
        # With no handler, the first process of a namespace is deaf to signals from inside it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    else:
        # No namespace ends with us here, so the clean-up below has to run.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if change_user:
        for writable in (places.WORKSPACE, folder):
            subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", str(writable)], check=True)

    with _closed(SECRET_FOLDERS if change_user else ()):
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=streams[0] if streams else subprocess.DEVNULL,
            stdout=output,
            stderr=streams[1] if streams else output,
            pass_fds=keep_fds,
            start_new_session=True,
            preexec_fn=lambda: _drop_rights(change_user),
        )
        try:
            yield child
        finally:
            _end_descendants(child.pid)


def _drop_rights(change_user: bool) -> None:
    try:
        _lower(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
        if not places.SANDBOXED:
            return
        if change_user:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        else:
            _enter_nested_namespace()
        _lower(resource.RLIMIT_NPROC, MAX_PROCESSES)
        _check(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl")
    except OSError as error:
        # subprocess reports only that this function failed.
        os.write(2, f"cannot confine the tests: {error}\n".encode())
        raise


def _enter_nested_namespace() -> None:
    """Covers the secret folders. The right to uncover them is lost at exec, because the user is not root."""
    user, group = os.geteuid(), os.getegid()
    _check(_libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS), "unshare")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    for folder in filter(Path.exists, SECRET_FOLDERS):
        _check(_libc.mount(b"tmpfs", bytes(folder), b"tmpfs", _MS_RDONLY, b"mode=0"), "mount")


@contextlib.contextmanager
def _closed(folders: tuple[Path, ...]) -> Iterator[None]:
    """Closes folders to all but root for a while. A harness reads them afterwards as some other user."""
    before = {folder: folder.stat() for folder in folders if folder.exists()}
    try:
        for folder in before:
            os.chown(folder, 0, 0)
            folder.chmod(0o700)
        yield
    finally:
        for folder, status in before.items():
            os.chown(folder, status.st_uid, status.st_gid)
            folder.chmod(status.st_mode)


def wait(child: subprocess.Popen[bytes], seconds: float) -> bool:
    """Waits without polling, which would add up to 50 ms to every grading."""
    ended, notify = os.pipe()

    def watch() -> None:
        child.wait()
        os.write(notify, b".")

    threading.Thread(target=watch, daemon=True).start()
    return bool(select.select([ended], [], [], seconds)[0])


def _end_descendants(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    while True:
        if os.getpid() == 1:
            with contextlib.suppress(ProcessLookupError):
                os.kill(-1, signal.SIGKILL)
        children = _children()
        if not children:
            return
        for child in children:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _children() -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            parent = (status / "stat").read_bytes().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid():
                children.append(int(status.name))
    return children


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))


def _check(result: int, call: str) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), f"{call}: {os.strerror(ctypes.get_errno())}")
