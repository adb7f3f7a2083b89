"""Plays a scenario: sends its requests in order, and carries values from answers to later steps."""

from __future__ import annotations

from typing import Any, Callable, Dict

from . import expect, template
from .client import Answer

Step = Dict[str, Any]
Send = Callable[[Step, Dict[str, Any]], Answer]
"""Takes a step, and its request with the values filled in."""

# As the last key of a place, it takes the end of the address that stands there.
LAST_PART = "last_part"


def failure(scenario: dict[str, Any], seed: str, port: int, send: Send) -> str:
    """What the first step that fails gets wrong, or nothing."""
    values = first_values(scenario, seed, port)
    for number, step in enumerate(scenario["steps"], 1):
        request = template.fill(step["request"], values)
        answer = send(step, request)
        complaint = expect.complaint(template.fill(step["expect"], values), answer) or save(step, answer, values)
        if complaint:
            return f"step {number}, {request['method']} {request['path']}: {complaint}"
    return ""


def first_values(scenario: dict[str, Any], seed: str, port: int) -> dict[str, Any]:
    return {"host": f"localhost:{port}", **template.draw(scenario["inputs"], f"{seed}/{scenario['name']}")}


def save(step: Step, answer: Answer, values: dict[str, Any]) -> str:
    for name, place in step.get("save", {}).items():
        found = find(answer, place)
        if isinstance(found, bool) or not isinstance(found, (str, int)):
            return f"the answer has no value at {'.'.join(map(str, place))}"
        values[name] = found
    return ""


def find(answer: Answer, place: list[Any]) -> Any:
    """A place starts with `body`, `headers` or `cookies`, or is `all_cookies`."""
    found: Any = {"body": answer.json, "headers": answer.headers, "cookies": answer.cookies}
    found["all_cookies"] = "; ".join(f"{name}={value}" for name, value in answer.cookies.items()) or None
    try:
        for key in place:
            found = found.rstrip("/").rpartition("/")[2] if key == LAST_PART and isinstance(found, str) else found[key]
    except (LookupError, TypeError):
        return None
    return found
