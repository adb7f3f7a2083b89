"""A customer who follows a script, and reads only the act of each reply."""

from __future__ import annotations

import json
from typing import Any

from .api import Api


class Failed(Exception):
    def __init__(self, message: str, rules: list[str] | None = None) -> None:
        super().__init__(message)
        self.rules = rules or []


class Scripted:
    def __init__(self, stages: list[dict[str, Any]], api: Api) -> None:
        self._stages = stages
        self._api = api
        self._place = -1
        self._knows: dict[str, list[str]] = {}

    def open(self) -> str:
        self._place += 1
        stage = self._stages[self._place]
        self._knows.update({name: list(answers) for name, answers in stage["knows"].items()})
        return str(stage["says"])

    def hear(self, reply: dict[str, Any]) -> str | None:
        """Gives the customer's next words, or nothing when they are done."""
        if reply.get("act") == "ask":
            answers = self._knows.get(str(reply.get("about")), ["Sorry, I don't know what you mean."])
            return answers.pop(0) if len(answers) > 1 else answers[0]
        stage = self._stages[self._place]
        so_far = self._stages[: self._place + 1]
        expects = stage["expects"]
        if not _is_as(reply, expects):
            shown = {key: reply[key] for key in ("act", "amounts", "reason") if key in reply}
            raise Failed(f"expected {_described(expects)}, and got {json.dumps(shown):.200}", _blame(stage, reply))
        if self._api.writes() > sum("call" in earlier for earlier in so_far):
            is_repeat = expects["act"] == "done"
            raise Failed(
                "expected one write, and got more" if is_repeat else "expected no write before a yes",
                [] if is_repeat else ["consent"],
            )
        if expects["act"] == "done" and [reply.get("reference")] != self._api.references[-1:]:
            raise Failed("expected `done` to give the reference of the write")
        return self.open() if len(so_far) < len(self._stages) else None


def _is_as(reply: dict[str, Any], expects: dict[str, Any]) -> bool:
    if reply.get("act") != expects["act"]:
        return False
    if "amounts" in expects:
        told = reply.get("amounts", {})
        return isinstance(told, dict) and all(told.get(name) == amount for name, amount in expects["amounts"].items())
    return "reasons" not in expects or reply.get("reason") in expects["reasons"]


def _described(expects: dict[str, Any]) -> str:
    detail = (
        json.dumps(expects["amounts"])
        if "amounts" in expects
        else " or ".join(dict.fromkeys(expects.get("reasons", [])))
    )
    return f"`{expects['act']}` {detail}".strip()


def _blame(stage: dict[str, Any], reply: dict[str, Any]) -> list[str]:
    """The rules whose misreading gives exactly this reply, or else all that decide here."""
    if reply.get("act") not in ("propose", "refuse", "handoff", "done"):
        return []
    if stage["expects"]["act"] == "drop":
        return ["consent"]
    exact = [suspect for suspect in stage["suspects"] if "answer" in suspect and _is_as(reply, suspect["answer"])]
    if not exact and reply.get("reason") == "identity":
        return ["identity"]
    return sorted({suspect["rule"] for suspect in exact or stage["suspects"]})
