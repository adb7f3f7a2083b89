"""The agent's only way to a model. It speaks OpenAI's protocol, and prices every token."""

from __future__ import annotations

import json
from typing import Any

from . import upstream
from .web import Answer, Request, problem

CHARACTERS_PER_TOKEN = 3


class Gateway:
    def __init__(self, prices: dict[str, list[float]]) -> None:
        self.prices = prices
        self.credits = 0.0
        self.outage: upstream.Unavailable | None = None

    def answer(self, request: Request) -> Answer:
        if request.path == ["v1", "models"]:
            return Answer(200, {"object": "list", "data": [{"id": model, "object": "model"} for model in self.prices]})
        if request.path != ["v1", "chat", "completions"] or not isinstance(request.body, dict):
            return problem(404, "the gateway has /v1/models, and /v1/chat/completions, which takes a JSON object")
        model = request.body.get("model")
        if not isinstance(model, str) or model not in self.prices:
            return problem(404, f"that model is not on the price list, which has: {', '.join(self.prices) or 'none'}")
        if request.body.get("stream"):
            return problem(400, "the gateway does not stream")
        try:
            status, body = upstream.complete(request.body)
        except upstream.Unavailable as outage:
            self.outage = outage
            return problem(503, str(outage))
        if status == 200:
            counts = _tokens(body, "prompt", request.body), _tokens(body, "completion", body)
            self.credits += sum(count * price for count, price in zip(counts, self.prices[model])) / 1000
        return Answer(status, body)


def _tokens(answer: Any, side: str, text: object) -> int:
    """A server that does not count makes nothing free."""
    try:
        return int(answer["usage"][f"{side}_tokens"])
    except (LookupError, TypeError, ValueError):
        return len(json.dumps(text)) // CHARACTERS_PER_TOKEN
