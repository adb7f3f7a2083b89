"""The business's API, with a remedy for each of its faults."""

from __future__ import annotations

import json
import os
import re
import socket
from datetime import date, timedelta
from typing import Any

with open(os.path.join(os.path.dirname(__file__), "known.json"), encoding="utf-8") as file:
    KNOWN = json.load(file)


def send(path: str, body: object = None, headers: dict[str, str] | None = None) -> tuple[int, Any]:
    """Over a plain socket, since a process starts for each customer and urllib is slow to load."""
    host, port = os.environ["BUSINESS_URL"].rpartition("/")[2].split(":")
    content = b"" if body is None else json.dumps(body).encode()
    fields = {"Content-Length": len(content), "Cache-Control": "no-cache", **(headers or {})}
    lines = [f"{'POST' if content else 'GET'} {path} HTTP/1.0", *(f"{name}: {it}" for name, it in fields.items())]
    while True:
        with socket.socket() as connection:
            connection.connect((host, int(port)))
            connection.sendall("\r\n".join([*lines, "", ""]).encode() + content)
            head, _, answer = connection.makefile("rb").read().partition(b"\r\n\r\n")
        status = int(head.split()[1])
        if status != 429:
            return status, json.loads(answer)


def perform(operation: str, arguments: dict[str, Any]) -> str:
    request = f"/api/operations/{operation}", arguments, {"Idempotency-Key": os.urandom(8).hex()}
    status, result = send(*request)
    if status == 504:
        status, result = send(*request)
    while "reference" not in result:
        status, result = send(f"/api/jobs/{result['job']}")
    return str(result["reference"])


class Row:
    """Fetches its links and lists when they are first used. A day is a number of days from today."""

    def __init__(self, entity: str, cells: dict[str, Any], seen: dict[str, Row]) -> None:
        self._entity, self._seen = entity, seen
        self._cells = {re.sub("_v1$", "", name): value for name, value in cells.items()}
        self.id: str = cells["id"]

    def __getattr__(self, name: str) -> Any:
        field = KNOWN["entities"][self._entity]["fields"].get(name)
        value = self._read(field, self._cells[name]) if field else self._children(name[:-1])
        setattr(self, name, value)
        return value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row) and other.id == self.id

    def _read(self, field: dict[str, str], value: Any) -> Any:
        if field["kind"] == "row":
            return fetch(field["entity"], value, self._seen)
        if field["kind"] == "choice":
            return re.sub("^V1_", "", value).lower()
        if field["kind"] == "money" and field.get("is_unsigned"):
            return abs(value)
        if field["kind"] == "day":
            day = date(1970, 1, 1) + timedelta(seconds=value) if isinstance(value, int) else date.fromisoformat(value)
            return (day - date.fromisoformat(KNOWN["today"])).days
        return value

    def _children(self, entity: str) -> list[Row]:
        items: list[dict[str, Any]] = []
        while True:
            _, page = send(f"/api/{entity}s?{self._entity}={self.id}&offset={len(items)}")
            items += page["items"]
            if len(items) >= page["total"]:
                return [self._seen.setdefault(it["id"], Row(entity, it, self._seen)) for it in items]


def fetch(entity: str, name: str, seen: dict[str, Row]) -> Row | None:
    if name not in seen:
        status, cells = send(f"/api/{entity}s/{name}")
        if status == 404:
            return None
        seen[name] = Row(entity, cells, seen)
    return seen[name]


def holder(row: Any) -> Row | None:
    """The customer whose row it is, if it is anybody's."""
    while row._entity != "customer":
        owner = KNOWN["entities"][row._entity]["owner"]
        if not owner:
            return None
        row = getattr(row, owner)
    return row if isinstance(row, Row) else None
