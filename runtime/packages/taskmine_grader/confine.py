"""Runs untrusted code where it reaches neither the reward nor the solution, and ends all that it started."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Iterator

from . import account, places, stopwatch

MAX_FILE_BYTES = 256 << 20
MAX_PROCESSES = 1024
SECRET_FOLDERS = (places.LOGS, places.TESTS, places.SOLUTION)
# How a machine ends a process: for want of memory, or on an order from outside.
KILLING_SIGNALS = (signal.SIGKILL, signal.SIGTERM)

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
    user = account.user() if change_user else None
    limits_processes = not change_user or account.needs_process_limit()
    if change_user:
        for writable in (places.WORKSPACE, folder):
            subprocess.run(["chown", "-hR", f"{user}:{account.NOBODY}", str(writable)], check=True)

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
            preexec_fn=lambda: _drop_rights(user, limits_processes),
        )
        try:
            yield child
        finally:
            _end_descendants(child.pid)


def _drop_rights(user: int | None, limits_processes: bool) -> None:
    try:
        _lower(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
        if not places.SANDBOXED:
            return
        if user is None:
            _enter_nested_namespace()
        else:
            os.setgroups([])
            os.setgid(account.NOBODY)
            os.setuid(user)
        if limits_processes:
            _lower(resource.RLIMIT_NPROC, MAX_PROCESSES)
        _check(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl")
    except OSError as error:
        # subprocess reports only that this function failed.
        os.write(2, f"cannot confine the tests: {error}\n".encode())
        raise


def _enter_nested_namespace() -> None:
    """Covers the secret folders. The right to uncover them is lost at exec, because the user is not root."""
    user = os.geteuid()
    group = os.getegid()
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
    """Returns whether it ended in time. A thread waits for it, since polling would add up to 50 ms to every grading."""
    deadline = stopwatch.now() + seconds
    watcher = threading.Thread(target=child.wait, daemon=True)
    watcher.start()
    while watcher.is_alive():
        left = deadline - stopwatch.now()
        if left <= 0:
            return False
        watcher.join(left)
    return True


def was_killed(child: subprocess.Popen[bytes]) -> bool:
    """Ask before the block of `started` ends, which kills it anyway."""
    return child.returncode is not None and -child.returncode in KILLING_SIGNALS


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
