"""The HTTP client. It reaches one port of the loopback and nothing else, and follows no redirect."""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import socket
import threading
import zlib
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

MAX_BYTES = 2 << 20
BOUNDARY = "scenario-part-5f0c9a7e"
NOT_JSON: Any = object()


@dataclass
class Answer:
    status: int
    """0 when there was none. `body` then says why."""
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    cookies: dict[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return NOT_JSON


def connect(port: int, seconds: float) -> socket.socket:
    try:
        return socket.create_connection(("127.0.0.1", port), seconds)
    except ConnectionRefusedError:
        return socket.create_connection(("::1", port), seconds)


def send(port: int, request: dict[str, Any], seconds: float) -> Answer:
    connection = http.client.HTTPConnection("localhost", port)
    try:
        connection.sock = line = connect(port, seconds)
        # A socket's own time-out would let an answer trickle in for ever.
        limit = threading.Timer(seconds, _hang_up, [line])
        limit.start()
        try:
            connection.request(request["method"], _target(request), *_payload(request))
            response = connection.getresponse()
            body = response.read(MAX_BYTES)
            if limit.finished.is_set():
                raise TimeoutError("timed out")
        finally:
            limit.cancel()
        return _answer(response, body)
    except (OSError, ValueError, http.client.HTTPException, zlib.error) as error:
        return Answer(0, body=(str(error) or type(error).__name__).encode())
    finally:
        connection.close()


def _hang_up(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _target(request: dict[str, Any]) -> str:
    query = urlencode(request.get("query", {}), doseq=True)
    return "/" + quote(str(request["path"]).lstrip("/"), safe="/%:@,=;*") + ("?" + query if query else "")


def _payload(request: dict[str, Any]) -> tuple[bytes | None, dict[str, str]]:
    headers = {"Accept": "application/json, */*", "User-Agent": "scenario"}
    body = None
    if "json" in request:
        headers["Content-Type"] = "application/json"
        body = json.dumps(request["json"]).encode()
    elif any(isinstance(field, dict) for field in request.get("form", {}).values()):
        headers["Content-Type"] = f"multipart/form-data; boundary={BOUNDARY}"
        body = _multipart(request["form"])
    elif "form" in request:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        body = urlencode(request["form"], doseq=True).encode()
    if "basic" in request:
        headers["Authorization"] = "Basic " + base64.b64encode(":".join(map(str, request["basic"])).encode()).decode()
    return body, {**headers, **{name: str(value) for name, value in request.get("headers", {}).items()}}


def _multipart(form: dict[str, Any]) -> bytes:
    """A field that is an object is an upload, with the keys `filename` and `text`."""
    parts = []
    for name, value in form.items():
        head = f'Content-Disposition: form-data; name="{quote(name, safe=":[]")}"'
        text = value
        if isinstance(value, dict):
            head += f'; filename="{quote(str(value.get("filename")))}"\r\nContent-Type: text/plain'
            text = value.get("text")
        parts.append(f"--{BOUNDARY}\r\n{head}\r\n\r\n{text}\r\n")
    return f"{''.join(parts)}--{BOUNDARY}--\r\n".encode()


def _answer(response: http.client.HTTPResponse, body: bytes) -> Answer:
    headers = {name.lower(): ", ".join(response.headers.get_all(name, [])) for name in response.headers}
    if body and headers.get("content-encoding") in ("gzip", "deflate"):
        body = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(body, MAX_BYTES)
    if "content-type" in headers:
        headers["content-type"] = headers["content-type"].partition(";")[0].strip().lower()
    pairs = (line.partition(";")[0].partition("=") for line in response.headers.get_all("set-cookie", []))
    return Answer(response.status, headers, body, {name.strip(): value for name, _, value in pairs})
