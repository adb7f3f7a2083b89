"""The way to the real model server: a socket that taskmine relays, or an address that a harness gives."""

from __future__ import annotations

import json
import os
import signal
import socket
import threading
import urllib.error
import urllib.request
from typing import Any

SOCKET = "model.sock"
SECONDS = 180
# These say that the request was wrong. Any other failure is the server's or the user's.
REFUSALS = (400, 413, 422)


class Unavailable(Exception):
    """No verdict can be given."""


def complete(request: dict[str, Any]) -> tuple[int, Any]:
    """A request without a model's name gets the user's own model."""
    # The time that a model takes is not the agent's.
    is_timed = threading.current_thread() is threading.main_thread()
    left = signal.setitimer(signal.ITIMER_REAL, 0)[0] if is_timed else 0
    try:
        status, body = _relayed(request) if os.path.exists(SOCKET) else _direct(request)
    except (OSError, ValueError) as error:
        raise Unavailable(f"the model server does not answer: {error}") from error
    finally:
        if left:
            signal.setitimer(signal.ITIMER_REAL, left)
    if status not in (200, *REFUSALS):
        raise Unavailable(f"the model server answers {status}: {str(body)[:300]}")
    return status, body


def say(instructions: str, messages: list[dict[str, str]]) -> str:
    status, body = complete({"model": "", "messages": [{"role": "system", "content": instructions}, *messages]})
    try:
        return str(body["choices"][0]["message"]["content"].strip())
    except (LookupError, TypeError, AttributeError) as error:
        raise Unavailable(f"the model server answers {status}, with no text") from error


def _relayed(request: dict[str, Any]) -> tuple[int, Any]:
    with socket.socket(socket.AF_UNIX) as relay:
        relay.connect(SOCKET)
        relay.sendall(json.dumps(request).encode() + b"\n")
        status, body = json.load(relay.makefile("rb"))
    return status, body


def _direct(request: dict[str, Any]) -> tuple[int, Any]:
    url, key, name = (os.environ.get(f"TASKMINE_MODEL_{it}", "") for it in ("URL", "KEY", "NAME"))
    if not url:
        raise Unavailable("no model server is set; name one in [model], or in a harness with TASKMINE_MODEL_URL")
    body = json.dumps({**request, "model": request["model"] or name}).encode()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    try:
        sent = urllib.request.Request(url.rstrip("/") + "/chat/completions", body, headers)
        with urllib.request.urlopen(sent, timeout=SECONDS) as answer:
            return 200, json.load(answer)
    except urllib.error.HTTPError as refusal:
        text = refusal.read(2000).decode(errors="replace")
        return refusal.code, {"error": {"message": text.replace(key, "***") if key else text}}
