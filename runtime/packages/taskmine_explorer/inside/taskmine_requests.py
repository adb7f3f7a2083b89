"""A pytest plugin that writes down the requests which a project's own tests make through the usual clients."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
from pathlib import Path
from typing import Any, Callable

# Counts and not seconds, so that the result does not depend on the machine.
MAX_TESTS_PER_FILE = 60
MAX_TESTS = 200
MAX_BODY_BYTES = 4000


def pytest_configure() -> None:
    for module, owner, method, read in _CLIENTS:
        with contextlib.suppress(Exception):
            _wrap(getattr(importlib.import_module(module), owner), method, read)


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Takes from every file in turn, so that a large suite shows all of its sides."""
    files: dict[str, list[Any]] = {}
    for item in items:
        files.setdefault(item.nodeid.partition("::")[0], []).append(item)
    ranked = [(rank, item) for found in files.values() for rank, item in enumerate(found[:MAX_TESTS_PER_FILE])]
    chosen = {id(item) for _, item in sorted(ranked, key=lambda pair: pair[0])[:MAX_TESTS]}
    items[:] = [item for item in items if id(item) in chosen]


def _wrap(owner: Any, name: str, read: Callable[..., tuple[str, str, Any, Any]]) -> None:
    plain = getattr(owner, name)

    @functools.wraps(plain)
    def noting(*arguments: Any, **named: Any) -> Any:
        with contextlib.suppress(Exception), (Path(__file__).parent / "requests").open("a") as file:
            method, address, headers, body = read(*arguments, **named)
            text = body.decode(errors="replace") if isinstance(body, bytes) else body or ""
            if len(text) <= MAX_BODY_BYTES:
                file.write(
                    json.dumps([method, address, {str(k): str(v) for k, v in dict(headers).items()}, text]) + "\n"
                )
        return plain(*arguments, **named)

    setattr(owner, name, noting)


def _environ(environ: dict[str, Any]) -> tuple[str, str, Any, Any]:
    headers = {
        key[5:].replace("_", "-").title(): variable for key, variable in environ.items() if key.startswith("HTTP_")
    }
    stream = environ.get("wsgi.input")
    body = getattr(stream, "_FakePayload__content", stream)
    address = f"{environ['PATH_INFO']}?{environ.get('QUERY_STRING', '')}"
    return environ.get("REQUEST_METHOD", "GET"), address, headers, getattr(body, "getvalue", bytes)()


def _httpx(_: Any, request: Any, **__: Any) -> tuple[str, str, Any, Any]:
    return request.method, request.url.raw_path.decode(), request.headers, request.content


_CLIENTS: list[tuple[str, str, str, Callable[..., tuple[str, str, Any, Any]]]] = [
    ("werkzeug.test", "Client", "run_wsgi_app", lambda _, environ, **__: _environ(environ)),
    ("django.test.client", "ClientHandler", "__call__", lambda _, environ: _environ(environ)),
    ("webtest", "TestApp", "do_request", lambda _, request, *__, **___: _environ(request.environ)),
    (
        "requests",
        "Session",
        "send",
        lambda _, prepared, **__: (prepared.method, prepared.path_url, prepared.headers, prepared.body),
    ),
    ("httpx", "Client", "send", _httpx),
    ("httpx", "AsyncClient", "send", _httpx),
]
