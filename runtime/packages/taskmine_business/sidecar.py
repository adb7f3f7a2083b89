"""What the builder can reach while it works: the client, and the API with the practice customers."""

from __future__ import annotations

import json
from pathlib import Path

from . import client, upstream
from .scripted import Failed
from .visit import Customers, Visit
from .web import Answer, Request, problem


class Sidecar:
    def __init__(self, folder: Path) -> None:
        self._customers = Customers(folder)
        self._client = json.loads((folder / "client.json").read_bytes())
        self._visit = Visit(self._customers, self._customers.conversations[0])
        self._is_talking = self._is_closed = False

    def answer(self, request: Request) -> Answer:
        body = request.body if isinstance(request.body, dict) else {}
        business = self._customers.business
        conversations = self._customers.conversations
        # The grader shuts it, or a submitted agent could use it unmetered.
        self._is_closed |= request.path == ["close", business["secret"]]
        try:
            if self._is_closed:
                return problem(410, "the sidecar is closed")
            if request.path == ["client"] and isinstance(body.get("question"), str):
                return Answer(200, {"answer": client.answer(self._client, body["question"], business["voice"])})
            if request.path == ["practice"]:
                return Answer(200, {"customers": len(conversations)})
            if request.path == ["practice", "start"] and body.get("customer") in range(1, len(conversations) + 1):
                self._visit = Visit(self._customers, conversations[int(body["customer"]) - 1])
                self._is_talking = True
                return Answer(200, {"text": self._visit.customer.open()})
            if request.path == ["practice", "reply"] and self._is_talking:
                return Answer(200, self._hear(request.body))
            return self._visit.answer(request)
        except upstream.Unavailable as outage:
            return problem(503, str(outage))

    def _hear(self, reply: object) -> dict[str, object]:
        failure = None
        try:
            words = self._visit.hear(reply)
            if words is not None:
                return {"text": words}
            self._visit.close()
        except Failed as reason:
            failure = str(reason)
        self._is_talking = False
        return {"failure": failure, "spend": self._visit.spend()}
