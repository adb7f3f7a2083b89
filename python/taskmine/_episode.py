"""One attempt at one task: a workspace and a sandbox that last."""

from __future__ import annotations

import asyncio
import base64
import concurrent.futures
import itertools
import os
import threading
from dataclasses import dataclass
from typing import Any, Callable, Sequence, TypeVar

from ._program import Program, UsageError

Value = TypeVar("Value")

DEFAULT_SECONDS = 120.0
DEFAULT_OUTPUT_BYTES = 64_000
MOST_OUTPUT_BYTES = 256 << 20
SECONDS_BETWEEN_STOPS = 0.05


@dataclass(frozen=True)
class Result:
    output: str
    """What it wrote to both streams. Of too much, the start and the end are kept."""
    code: int
    """The exit code, which is 124 if it timed out."""
    timed_out: bool


class Episode:
    """Use it in `with` or `async with`. Calls from several threads or tasks take turns."""

    statement: str
    """The text of the task's `instruction.md`."""

    def __init__(
        self,
        task: str | os.PathLike[str],
        *,
        sandbox: str | None = None,
        config: str | os.PathLike[str] | None = None,
        folders: Sequence[str] = (),
    ) -> None:
        """`sandbox` and `config` are the program's flags. `folders` are more places that actions may write."""
        self._words = [f"--folder={folder}" for folder in folders]
        self._words += [f"--sandbox={sandbox}"] * bool(sandbox)
        self._words += [f"--config={os.fspath(config)}"] if config else []
        self._words += ["--", os.fspath(task)]
        self._program: Program | None = None
        self._is_closed = False
        self._turn = threading.Lock()
        self._numbers = itertools.count(1)

    def __enter__(self) -> Episode:
        if self._program or self._is_closed:
            raise UsageError("an episode is played once; make a new one")
        self._program = Program(self._words)
        try:
            self.statement = self._program.receive()["statement"]
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends all processes of the episode, and removes its files."""
        self._is_closed = True
        if self._program:
            self._program.close()

    def run(self, command: str, timeout: float = DEFAULT_SECONDS, max_output: int = DEFAULT_OUTPUT_BYTES) -> Result:
        """Runs a command in bash. At the timeout it is ended, with what it has started."""
        return _result(self._ask(self._action(command, timeout, max_output)))

    def patch(self) -> str:
        """The changes so far, as a diff. Bytes that are not UTF-8 are escaped as surrogates."""
        return base64.b64decode(self._ask({"patch": {}})["patch"]).decode(errors="surrogateescape")

    def grade(self, reveal: bool = False) -> dict[str, Any]:
        """The verdict on the workspace as it is. With `reveal`, its messages quote hidden inputs and answers."""
        verdict: dict[str, Any] = self._ask({"grade": {"reveal": reveal}})["verdict"]
        return verdict

    async def __aenter__(self) -> Episode:
        starting = _in_thread(self.__enter__)
        try:
            return await asyncio.wrap_future(starting)
        except asyncio.CancelledError:
            starting.add_done_callback(lambda _: _in_thread(self.close))
            raise

    async def __aexit__(self, *_: object) -> None:
        await asyncio.wrap_future(_in_thread(self.close))

    async def arun(
        self, command: str, timeout: float = DEFAULT_SECONDS, max_output: int = DEFAULT_OUTPUT_BYTES
    ) -> Result:
        """Cancelling it ends the command."""
        return _result(await self._act(self._action(command, timeout, max_output)))

    async def apatch(self) -> str:
        return await asyncio.wrap_future(_in_thread(self.patch))

    async def agrade(self, reveal: bool = False) -> dict[str, Any]:
        return await asyncio.wrap_future(_in_thread(lambda: self.grade(reveal)))

    async def _run_plain(self, command: str, timeout: float, given: bytes = b"") -> tuple[int, bytes, bytes]:
        """Runs a command apart from the shell's state. Gives its code, its output and its errors."""
        request = self._action(command, timeout, MOST_OUTPUT_BYTES)
        request["run"].update(is_plain=True, input=base64.b64encode(given).decode())
        reply = await self._act(request)
        output, errors = map(_joined, reply["streams"])
        return reply["code"], output, errors

    def _action(self, command: str, timeout: float, max_output: int) -> dict[str, Any]:
        if not timeout > 0 or not 0 <= max_output <= MOST_OUTPUT_BYTES:
            raise UsageError("timeout has to be above 0, and max_output from 0 to 256 MiB")
        # A policy may write anything, and a shell can take neither a NUL nor half of a surrogate pair.
        text = command.replace("\0", "").encode(errors="replace")
        action = {"number": next(self._numbers), "command": base64.b64encode(text).decode(), "input": ""}
        return {"run": {**action, "is_plain": False, "seconds": min(timeout, 1e9), "limit": max_output}}

    async def _act(self, request: dict[str, Any]) -> dict[str, Any]:
        running = _in_thread(lambda: self._ask(request))

        def stop() -> None:
            # The action may still be waiting for its turn.
            while self._program and not concurrent.futures.wait([running], SECONDS_BETWEEN_STOPS).done:
                self._program.send({"stop": request["run"]["number"]})

        try:
            return await asyncio.wrap_future(running)
        except asyncio.CancelledError:
            _in_thread(stop)
            raise

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        with self._turn:
            if not self._program or self._is_closed:
                raise UsageError("the episode is not open; use it within `with Episode(...)`")
            try:
                self._program.send(request)
                return self._program.receive()
            except (KeyboardInterrupt, SystemExit):
                # The reply would be taken for that of the next request.
                self.close()
                raise


def _in_thread(work: Callable[[], Value]) -> concurrent.futures.Future[Value]:
    """Each call gets a thread of its own. The default pool of asyncio would let only a few episodes go on at once."""
    future: concurrent.futures.Future[Value] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _result(reply: dict[str, Any]) -> Result:
    return Result(_joined(reply["streams"][0]).decode(errors="replace"), reply["code"], reply["timed_out"])


def _joined(stream: dict[str, Any]) -> bytes:
    gap = f"\n[{stream['left_out']} bytes left out]\n" if stream["left_out"] else ""
    return base64.b64decode(stream["start"]) + gap.encode() + base64.b64decode(stream["end"])
