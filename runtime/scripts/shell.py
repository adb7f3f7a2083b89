"""Runs the actions of an episode, one at a time. Requests and replies are lines of JSON on its standard streams.

Each action gets a new bash, so none can wedge the next. That starts with the folder, the exported variables and the
functions that the last one left.
"""

from __future__ import annotations

import binascii
import fcntl
import json
import os
import resource
import select
import signal
import sys
import time
from typing import Any

TIMED_OUT = 124
MAX_PROCESSES = 1024
CLOSE_ON_EXEC = 1
BLOCK_BYTES = 1 << 16
# The descriptors on which bash reads its state and its command, and writes its state.
STATE, COMMAND, NEW_STATE = 60, 61, 62
READ = f"IFS= read -r -d '' __command <&{COMMAND}; IFS= read -r -d '' __state <&{STATE}; "
LOAD = READ + f'exec {STATE}<&- {COMMAND}<&-; eval "$__state" 2>/dev/null; '
WRITE_STATE = """set +eux; printf "cd -- %q\\n" "$PWD"; unset SHLVL; declare -px; declare -f"""
SAVE = f"trap '{{ {WRITE_STATE}; }} >&{NEW_STATE} 2>&-' EXIT; "
RUN = 'eval "$__command"'


class Capture:
    """Keeps the start and the end of a stream of any length."""

    def __init__(self, limit: int) -> None:
        self.reader, self.writer = os.pipe()
        self.is_open = True
        self._limit = limit
        self._start = bytearray()
        self._end = bytearray()
        self._size = 0

    def read(self) -> None:
        block = os.read(self.reader, BLOCK_BYTES)
        self.is_open = bool(block)
        self._size += len(block)
        room = max(self._limit // 2 - len(self._start), 0)
        self._start += block[:room]
        self._end += block[room:]
        del self._end[: max(len(self._end) - (self._limit - self._limit // 2), 0)]

    def reply(self) -> dict[str, Any]:
        start, end = (binascii.b2a_base64(part, newline=False).decode() for part in (self._start, self._end))
        return {"start": start, "end": end, "left_out": self._size - len(self._start) - len(self._end)}


class Shell:
    def __init__(self) -> None:
        # An action may write to the streams of process 1, as one does in a container.
        self._requests, self._replies = os.dup(0), os.fdopen(os.dup(1), "w")
        sys.stderr = os.fdopen(os.dup(2), "w")
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        self._unread = bytearray()
        self._user = int(os.environ.pop("TASKMINE_USER", -1))
        self._state = b""
        self._groups: set[int] = set()
        # The pipes that processes of earlier actions still write to. Nobody wants that, but they must not block.
        self._leftovers: list[int] = []
        self._child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if os.getpid() == 1:
            # A container has such a limit of its own.
            most = min(limit for limit in (MAX_PROCESSES, resource.getrlimit(resource.RLIMIT_NPROC)[1]) if limit > 0)
            resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
        # With no handler, the first process of a namespace is deaf to signals from inside it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def serve(self) -> None:
        reply: dict[str, Any] | None = {}
        while True:
            if reply is not None:
                print(json.dumps(reply), file=self._replies, flush=True)
            request = self._next_request()
            while request is None:
                self._wait([], None)
                request = self._next_request()
            reply = None if "stop" in request else self._run(request)

    def _run(self, request: dict[str, Any]) -> dict[str, Any]:
        """A plain action neither sees nor changes the state, and its errors are kept apart."""
        is_plain = request["is_plain"]
        captures = [Capture(request["limit"]) for _ in range(1 + is_plain)]
        state = b"" if is_plain else self._state
        files = {
            0: _file(binascii.a2b_base64(request["input"])),
            STATE: _file(state),
            COMMAND: _file(binascii.a2b_base64(request["command"])),
            NEW_STATE: _file(b""),
        }
        child = self._start(files, captures, LOAD + SAVE * (not is_plain) + RUN, {} if state else dict(os.environ))
        self._groups = {child, *filter(_is_alive, self._groups)}
        for capture in captures:
            os.close(capture.writer)
        code = self._finish(child, captures, request)
        if not is_plain and code is not None:
            self._state = os.pread(files[NEW_STATE], 1 << 22, 0) or self._state
        for file in files.values():
            os.close(file)
        for capture in captures:
            self._drain(capture)
        streams = [capture.reply() for capture in captures]
        return {"code": TIMED_OUT if code is None else code, "timed_out": code is None, "streams": streams}

    def _start(self, files: dict[int, int], captures: list[Capture], script: str, variables: dict[str, str]) -> int:
        child = os.fork()
        if child:
            return child
        try:
            os.setsid()
            if self._user >= 0:
                os.setgroups([])
                os.setgid(self._user)
                os.setuid(self._user)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            # Leftovers may hold the wanted numbers, so all are moved out of the way first.
            wanted = {**files, 1: captures[0].writer, 2: captures[-1].writer}
            for target, source in {target: _above(source) for target, source in wanted.items()}.items():
                os.dup2(source, target)
            os.execve("/bin/bash", ["bash", "-c", script], variables)
        finally:
            os._exit(127)

    def _finish(self, child: int, captures: list[Capture], request: dict[str, Any]) -> int | None:
        """Gives the exit code, or nothing if the action had to be ended."""
        deadline = time.monotonic() + request["seconds"]
        while time.monotonic() < deadline:
            ended = self._wait(captures, deadline - time.monotonic())
            if child in ended:
                status = ended[child]
                return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
            if (self._next_request() or {}).get("stop") == request["number"]:
                break
        os.kill(child, signal.SIGKILL)
        _end_group(child)
        return None

    def _wait(self, captures: list[Capture], seconds: float | None) -> dict[int, int]:
        """Reads what has come, and gives the status of each child that has ended."""
        by_reader = {capture.reader: capture for capture in captures if capture.is_open}
        ready = _ready([self._requests, self._child_ended, *by_reader, *self._leftovers], seconds)
        for reader in ready:
            if reader in by_reader:
                by_reader[reader].read()
                continue
            block = os.read(reader, BLOCK_BYTES)
            if reader == self._requests:
                self._unread += block
                if not block:
                    self._end()
            elif not block:
                self._leftovers.remove(reader)
                os.close(reader)
        return _reap()

    def _end(self) -> None:
        """Without a sandbox, nothing else would end what the actions have left running."""
        for group in self._groups:
            _end_group(group)
        os._exit(0)

    def _drain(self, capture: Capture) -> None:
        """Takes what the action wrote last. A process in the background may never stop, so that is one pipeful."""
        if capture.is_open and _ready([capture.reader], 0):
            capture.read()
        self._leftovers.append(capture.reader)

    def _next_request(self) -> dict[str, Any] | None:
        end = self._unread.find(b"\n")
        if end < 0:
            return None
        request: dict[str, Any] = json.loads(self._unread[:end])
        del self._unread[: end + 1]
        return request


def _ready(readers: list[int], seconds: float | None) -> list[int]:
    poll = select.poll()
    for reader in readers:
        poll.register(reader, select.POLLIN)
    return [reader for reader, _ in poll.poll(None if seconds is None else min(max(seconds, 0), 3600) * 1000)]


def _reap() -> dict[int, int]:
    ended: dict[int, int] = {}
    while True:
        try:
            child, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return ended
        if not child:
            return ended
        ended[child] = status


def _is_alive(group: int) -> bool:
    return _signal(group, 0)


def _end_group(group: int) -> None:
    _signal(group, signal.SIGKILL)


def _signal(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def _file(contents: bytes) -> int:
    """An action can fill or close /tmp, so it is in memory. Many builds of Python lack `os.memfd_create`."""
    # The import is late, since it would slow down the start.
    import ctypes

    file: int = ctypes.pythonapi.memfd_create(b"action", CLOSE_ON_EXEC)
    os.pwrite(file, contents, 0)
    return file


def _above(file: int) -> int:
    return fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, NEW_STATE + 1)


if __name__ == "__main__":
    Shell().serve()
