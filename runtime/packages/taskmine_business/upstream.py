"""The way to the real model server: a socket that taskmine relays, or an address that a harness gives."""

from __future__ import annotations

import http.client
import json
import os
import signal
import socket
import threading
import time
import urllib.error
import urllib.request
from typing import Any, NamedTuple

SOCKET = "model.sock"
SECONDS = 180
# These statuses say that the request was wrong. Any other failure is the server's or the user's.
REFUSALS = (400, 413, 422)
# The seconds before each further try at a busy server, unless it names its own. A harness repeats
# no grading.
PAUSES = (1, 2, 4, 8, 16)
MAX_PAUSE = 60
HOW_TO_ALLOW = "in Harbor, name its host in --allow-agent-host, beside the builder's, and in --allow-verifier-host"


class Unavailable(Exception):
    """No verdict can be given."""


class _Response(NamedTuple):
    status: int
    body: Any
    retry_after: str = ""


def complete(request: dict[str, Any]) -> tuple[int, Any]:
    """A request without a model's name gets the user's own model."""
    # The time that a model takes is not the agent's.
    is_timed = threading.current_thread() is threading.main_thread()
    left = signal.setitimer(signal.ITIMER_REAL, 0)[0] if is_timed else 0
    try:
        status, body, _ = _relayed(request) if os.path.exists(SOCKET) else _direct(request, _setting("KEY"))
    finally:
        if left:
            signal.setitimer(signal.ITIMER_REAL, left)
    if status not in (200, *REFUSALS):
        raise Unavailable(f"the model server answers {status}: {str(body)[:300]}")
    return status, body


def say(instructions: str, messages: list[dict[str, str]]) -> str:
    status, body = complete({"model": "", "messages": [{"role": "system", "content": instructions}, *messages]})
    try:
        choice = body["choices"][0]
        if choice.get("finish_reason") == "length":
            raise Unavailable("the model server broke its answer off; raise its limit on tokens")
        # Some models put their reasoning before the answer.
        return str(choice["message"]["content"].rpartition("</think>")[2].strip())
    except (LookupError, TypeError, AttributeError) as error:
        raise Unavailable(f"the model server answers {status}, with no text") from error


def check_locked(model: str) -> None:
    """Refuses a model server that needs no key, since submitted code could then go round the meter."""
    if os.path.exists(SOCKET) or not _setting("URL"):
        return
    request = {"model": model, "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
    if _direct(request, key="").status == 200:
        raise Unavailable(
            "the model server answers without a key, so submitted code could go round the meter; "
            "make it ask for one, and set TASKMINE_MODEL_KEY"
        )


def _relayed(request: dict[str, Any]) -> _Response:
    """taskmine makes the further tries itself."""
    try:
        with socket.socket(socket.AF_UNIX) as relay:
            relay.connect(SOCKET)
            relay.sendall(json.dumps(request).encode() + b"\n")
            return _Response(*json.load(relay.makefile("rb")))
    except (OSError, ValueError) as error:
        raise Unavailable(f"the model server does not answer: {error}") from error


def _direct(request: dict[str, Any], key: str) -> _Response:
    if not _setting("URL"):
        raise Unavailable("no model server is set; give --config with [model], or a harness TASKMINE_MODEL_URL")
    request = {**request, "model": request["model"] or _setting("NAME")}
    for pause in PAUSES:
        try:
            response = _post(request, key)
        except Unavailable:
            time.sleep(pause)
            continue
        if response.status not in (408, 429) and response.status < 500:
            return response
        time.sleep(min(int(response.retry_after), MAX_PAUSE) if response.retry_after.isdecimal() else pause)
    return _post(request, key)


def _post(request: dict[str, Any], key: str) -> _Response:
    try:
        address = _setting("URL").rstrip("/") + "/chat/completions"
        sent = urllib.request.Request(address, json.dumps(request).encode(), {"Content-Type": "application/json"})
        if key:
            sent.add_unredirected_header("Authorization", f"Bearer {key}")
        with urllib.request.urlopen(sent, timeout=SECONDS) as answer:
            return _Response(200, json.load(answer))
    except urllib.error.HTTPError as refusal:
        text = refusal.read(2000).decode(errors="replace")
        body = {"error": {"message": text.replace(key, "***") if key else text}}
        return _Response(refusal.code, body, refusal.headers.get("Retry-After", "").strip())
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unavailable(f"the model server does not answer: {error}; {HOW_TO_ALLOW}") from error


def _setting(name: str) -> str:
    return os.environ.get(f"TASKMINE_MODEL_{name}", "").strip()
