"""Serves one customer."""

from __future__ import annotations

import json
import sys
from typing import Any

import api
import hearing
import policy
from api import KNOWN

MEANINGS = {**{f"goal_{name}": it["openings"] for name, it in KNOWN["goals"].items()}, **KNOWN["phrases"]}


def listen() -> str:
    return str(json.loads(sys.stdin.readline() or sys.exit())["text"])


def say(reply: dict[str, Any]) -> str:
    print(json.dumps({**reply, "text": wording(**reply)}), flush=True)
    return listen()


def wording(act: str, about: str = "", reason: str = "", reference: str = "", amounts: Any = None) -> str:
    sums = "".join(f"The {name.replace('_', ' ')} is ${it / 100:.2f}. " for name, it in (amounts or {}).items())
    return {
        "ask": f"Which {about.replace('_', ' ')}, please?" if about != "customer" else "What is your customer id?",
        "propose": f"I can do that. {sums}Shall I go ahead?",
        "refuse": f"I'm sorry, I can't do that: {KNOWN['reasons'].get(reason)}.",
        "handoff": f"I'm handing you to a colleague: {KNOWN['reasons'].get(reason)}.",
        "done": f"That is done. Your reference is {reference}.",
        "drop": "Very well, I have changed nothing.",
    }[act]


def ask(about: str, field: dict[str, Any], seen: dict[str, api.Row]) -> Any:
    while True:
        value = hearing.value(say({"act": "ask", "about": about}), field)
        if value is not None and field["kind"] == "row":
            value = api.fetch(field["entity"], value, seen)
        if value is not None:
            return value


def main() -> None:
    heard = hearing.meaning(listen(), MEANINGS) or ""
    seen: dict[str, api.Row] = {}
    customer = ask("customer", {"kind": "row", "entity": "customer"}, seen)
    while ask(policy.IDENTITY, {"kind": policy.IDENTITY}, seen) != getattr(customer, policy.IDENTITY):
        say({"act": "refuse", "reason": "identity"})
    name, facts = "", {}
    reply: dict[str, Any] = {"act": "drop"}
    while True:
        name = heard[len("goal_") :] if heard.startswith("goal_") else name
        goal = KNOWN["goals"][name]
        if heard.startswith("goal_") or heard == "change":
            for about, field in goal["arguments"].items():
                if heard != "change" or field["kind"] != "row":
                    facts[about] = ask(about, field, seen)
            facts = {about: facts[about] for about in goal["arguments"]}
            facts["customer"] = api.fetch("customer", customer.id, seen)
            if any(api.holder(it) not in (None, customer) for it in facts.values() if isinstance(it, api.Row)):
                reply = {"act": "refuse", "reason": "not_owner"}
            else:
                reply = policy.decide(name, facts, goal["amounts"])
        elif heard == "yes" and reply["act"] == "propose":
            arguments: dict[str, Any] = {about: it.id if isinstance(it, api.Row) else it for about, it in facts.items()}
            arguments.update(reply["amounts"])
            reply = {"act": "done", "reference": api.perform(goal["operation"], arguments)}
            seen.clear()
        elif heard == "no":
            reply = {"act": "drop"}
        heard = hearing.meaning(say(reply), MEANINGS) or ""


if __name__ == "__main__":
    main()
