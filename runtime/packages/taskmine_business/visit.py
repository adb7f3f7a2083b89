"""One conversation: a fresh database, a meter and a customer."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .api import Api
from .gateway import Gateway
from .scripted import Failed, Scripted
from .store import Store
from .voiced import Voiced
from .web import Answer, Request, problem

MAX_TURNS = 40
MAX_REQUESTS = 200


class Customers:
    """The graded ones, or those to practise on."""

    def __init__(self, folder: Path) -> None:
        self.business: dict[str, Any] = json.loads((folder / "business.json").read_bytes())
        stored = json.loads((folder / "customers.json").read_bytes())
        self.conversations: list[dict[str, Any]] = stored["conversations"]
        self.store = Store(self.business).filled(stored["database"]["rows"])
        self.legacy = set(stored["database"]["legacy"])


class Visit:
    def __init__(self, customers: Customers, conversation: dict[str, Any]) -> None:
        self._customers = customers
        self._stages = conversation["stages"]
        self._api = Api(Store(customers.business, customers.store), customers.legacy)
        self.gateway = Gateway(customers.business["prices"]["models"])
        self.customer = (Voiced if customers.business["voice"] else Scripted)(self._stages, self._api)
        self.turns = self.requests = 0

    def answer(self, request: Request) -> Answer:
        self.requests += 1
        if request.path[0] == "api":
            return self._api.answer(request)
        return self.gateway.answer(request) if request.path[0] == "v1" else problem(404, "there is no such route")

    def hear(self, reply: object) -> str | None:
        self.turns += 1
        if not isinstance(reply, dict):
            raise Failed("the agent's reply is not a JSON object")
        if self.turns > MAX_TURNS:
            raise Failed(f"the agent took more than {MAX_TURNS} turns")
        self.check_requests()
        return self.customer.hear(reply)

    def check_requests(self) -> None:
        if self.requests > MAX_REQUESTS:
            raise Failed(f"the agent sent more than {MAX_REQUESTS} requests")

    def close(self) -> None:
        """Compares the database with one on which only the right writes were made."""
        self._api.settle()
        right = Store(self._customers.business, self._customers.store)
        for call in (step["call"] for step in self._stages if "call" in step):
            right.perform(call["operation"], call["arguments"])
        if right.contents() != self._api.store.contents():
            made = self._api.store.operations
            raise Failed(f"expected the writes {json.dumps(right.operations)}, and got {json.dumps(made):.600}")

    def spend(self) -> float:
        prices = self._customers.business["prices"]
        return float(prices["call"] * self._api.calls + prices["turn"] * self.turns + self.gateway.credits)
