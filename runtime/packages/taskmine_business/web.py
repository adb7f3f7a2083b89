"""HTTP with JSON on the loopback."""

from __future__ import annotations

import json
import socketserver
from http.server import BaseHTTPRequestHandler
from typing import Any, Callable, NamedTuple
from urllib.parse import parse_qsl

MAX_BODY_BYTES = 1 << 20
IDLE_SECONDS = 2


class Request(NamedTuple):
    method: str
    path: list[str]
    query: dict[str, str]
    headers: dict[str, str]
    body: Any


class Answer(NamedTuple):
    status: int
    body: Any
    headers: tuple[tuple[str, str], ...] = ()


def problem(status: int, message: str) -> Answer:
    return Answer(status, {"error": {"message": message}})


class Server(socketserver.TCPServer):
    """Answers one request at a time, so that faults which count calls always strike the same ones."""

    allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, answer: Callable[[Request], Answer], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def handle_error(self, request: object, client_address: object) -> None:
        """A caller that hangs up is its own loss."""

    def variables(self) -> dict[str, str]:
        return {"BUSINESS_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "metered"}


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = IDLE_SECONDS
    wbufsize = -1

    def do_GET(self) -> None:
        try:
            answer = self.server.answer(self._request())
        except (ValueError, RecursionError, OverflowError) as error:
            answer = problem(400, f"the request cannot be read: {error}")
        body = json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        for name, value in (("Content-Type", "application/json"), ("Content-Length", str(len(body))), *answer.headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def _request(self) -> Request:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= MAX_BODY_BYTES:
            raise ValueError("its body is larger than 1 MiB")
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = json.loads(self.rfile.read(length) or b"null")
        return Request(self.command, path.strip("/").split("/"), dict(parse_qsl(query)), headers, body)

    def log_message(self, format: str, *args: object) -> None:
        pass
