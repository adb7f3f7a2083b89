"""Lets agents that are wrong in one way serve the graded customers."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from typing import Any, Callable, Iterable, Iterator

from taskmine_agent.talk import MAIN, converse
from taskmine_business.visit import Customers
from taskmine_grader import places

RULES = "agent/rules.py"
API = "agent/api.py"


class Rivals:
    def __init__(self, customers: Customers, seconds: float) -> None:
        self._customers = customers
        self._seconds = seconds
        lines = re.findall(r'(?m)^    (\("(\w+)".*)$', _text(RULES))
        self.rules: dict[str, str] = {name: line for line, name in lines}

    def stubs(self) -> dict[str, list[str]]:
        """The conversations that each passes."""
        firsts = [conversation["stages"][0]["expects"] for conversation in self._customers.conversations]

        def always(act: str) -> str:
            reasons = Counter(
                reason for expects in firsts if expects["act"] == act for reason in set(expects["reasons"])
            )
            reply = f'{{"act": "{act}", "reason": "{max(sorted(reasons), key=reasons.__getitem__, default="")}"}}'
            return f"import sys\nfor _ in sys.stdin:\n    print({reply!r})\n"

        stubs = {
            "nothing": (MAIN, ""),
            "refuse_all": (MAIN, always("refuse")),
            "hand_over_all": (MAIN, always("handoff")),
            "grant_all": (RULES, _rules_file([self.rules["identity"]])),
        }
        passed = {}
        for name, (path, text) in stubs.items():
            with _replaced(path, text):
                passed[name] = [
                    conversation["name"]
                    for conversation in self._customers.conversations
                    if not self._fails(conversation)
                ]
        return passed

    def passed_by_one_reply(self) -> list[str]:
        """The conversations that only refusing or handing over passes, with a lucky choice of reasons."""
        return [
            conversation["name"]
            for conversation in self._customers.conversations
            if all(stage["expects"]["act"] in ("refuse", "handoff") for stage in conversation["stages"])
        ]

    def notices(self, lines: Iterable[str], change: int | None = None) -> bool:
        """Whether some conversation fails with these rules."""

        def promise(conversation: dict[str, Any]) -> int:
            suspects = [suspect for stage in conversation["stages"] for suspect in stage["suspects"]]
            return sum(change is None or suspect.get("change") == change for suspect in suspects)

        with _replaced(RULES, _rules_file(lines)):
            return self._first_failure(promise) is not None

    def is_bitten(self, fault: str, remedy: str, naive: str) -> bool:
        """Whether an agent without the remedy fails a conversation that it passes without the fault."""
        business = self._customers.business
        faults = business["faults"]
        with _replaced(API, _text(API).replace(remedy, naive)):
            failed = self._first_failure(lambda conversation: fault in conversation["faults"])
            business["faults"] = [name for name in faults if name["kind"] != fault]
            is_bitten = failed is not None and not self._fails(failed)
        business["faults"] = faults
        return is_bitten

    def _first_failure(self, promise: Callable[[dict[str, Any]], int]) -> dict[str, Any] | None:
        return next(filter(self._fails, sorted(self._customers.conversations, key=promise, reverse=True)), None)

    def _fails(self, conversation: dict[str, Any]) -> bool:
        return bool(converse(self._customers, conversation, self._seconds).failure)


def _text(path: str) -> str:
    return (places.WORKSPACE / path).read_text(encoding="utf-8")


def _rules_file(lines: Iterable[str]) -> str:
    return "RULES = [\n" + "\n".join(lines) + "\n]\n"


@contextlib.contextmanager
def _replaced(path: str, text: str) -> Iterator[None]:
    before = _text(path)
    (places.WORKSPACE / path).write_text(text, encoding="utf-8")
    try:
        yield
    finally:
        (places.WORKSPACE / path).write_text(before, encoding="utf-8")
