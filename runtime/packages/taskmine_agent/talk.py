"""Starts the agent for one conversation, and serves its requests until that is over."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import sys
import tempfile
from typing import IO, Any, Iterator, NamedTuple

from taskmine_business.scripted import Failed
from taskmine_business.visit import Customers, Visit
from taskmine_business.web import Server
from taskmine_grader import confine, places, stopwatch

MAIN = "agent/main.py"
MAX_LINE_BYTES = 1 << 16
# How long an agent may take to end after it has closed its output.
EXIT_SECONDS = 1


class Result(NamedTuple):
    failure: str
    rules: list[str]
    spend: float
    is_overtime: bool
    was_killed: bool


class _Overtime(BaseException):
    """Ends a conversation that takes too long. It is no `Exception`, since the server would swallow that."""


class _Ended(Exception):
    def __init__(self, was_killed: bool) -> None:
        self.was_killed = was_killed


def environment(server: Server) -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if not name.startswith("TASKMINE_")}
    return {**own, **server.variables()}


def converse(customers: Customers, conversation: dict[str, Any], seconds: float) -> Result:
    visit = Visit(customers, conversation)
    is_overtime = was_killed = False
    with Server(visit.answer) as server, tempfile.TemporaryFile() as errors:
        try:
            with _agent(server, errors) as pipes, _limit(seconds):
                _exchange(visit, server, *pipes)
            visit.close()
            failure = Failed("")
        except Failed as reason:
            failure = reason
        except _Overtime:
            is_overtime = True
            failure = Failed(f"the agent did not finish within {seconds} s")
        except _Ended as ended:
            was_killed = ended.was_killed
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 300))
            last = errors.read(300).decode(errors="replace").strip().rpartition("\n")[2]
            failure = Failed(f"the agent ended before the customer did: {last}".strip(": "))
    if visit.gateway.outage:
        raise visit.gateway.outage
    return Result(str(failure), failure.rules, visit.spend(), is_overtime, was_killed)


@contextlib.contextmanager
def _agent(server: Server, errors: IO[bytes]) -> Iterator[tuple[int, int]]:
    its_input, sent = os.pipe()
    received, its_output = os.pipe()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, sent)
        stack.callback(os.close, received)
        with open(its_input, "rb") as source, open(its_output, "wb") as sink:
            command = [sys.executable, "-u", MAIN]
            child = stack.enter_context(
                confine.started(command, places.WORKSPACE, environment(server), sink, [], (source, errors))
            )
        try:
            yield sent, received
        except (EOFError, BrokenPipeError):
            confine.wait(child, EXIT_SECONDS)
            raise _Ended(confine.was_killed(child)) from None


@contextlib.contextmanager
def _limit(seconds: float) -> Iterator[None]:
    deadline = stopwatch.now() + seconds

    def overtime(*_: object) -> None:
        left = deadline - stopwatch.now()
        if left <= 0:
            raise _Overtime
        signal.setitimer(signal.ITIMER_REAL, left)

    signal.signal(signal.SIGALRM, overtime)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _exchange(visit: Visit, server: Server, sent: int, received: int) -> None:
    words: str | None = visit.customer.open()
    unread = b""
    while words is not None:
        os.write(sent, json.dumps({"text": words}).encode() + b"\n")
        while b"\n" not in unread:
            if received in select.select([received, server.fileno()], [], [])[0]:
                more = os.read(received, MAX_LINE_BYTES)
                if not more:
                    raise EOFError
                unread += more
            else:
                server.handle_request()
                visit.check_requests()
            if len(unread) > MAX_LINE_BYTES:
                raise Failed("the agent's reply is longer than 64 KiB")
        line, _, unread = unread.partition(b"\n")
        try:
            reply = json.loads(line)
        except (ValueError, RecursionError):
            raise Failed(f"the agent's reply is not a line of JSON: {line[:100]!r}") from None
        words = visit.hear(reply)
