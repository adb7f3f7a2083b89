"""Holds an answer against what a step expects of it."""

from __future__ import annotations

import json
import re
from typing import Any

from .client import NOT_JSON, Answer

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*")


def complaint(expected: dict[str, Any], answer: Answer) -> str:
    """The first difference, or nothing. The references in `expected` are filled in already."""
    if answer.status == 0:
        return f"there was no answer ({answer.text})"
    if answer.status != expected["status"]:
        return f"the status is {answer.status}, not {expected['status']}: {_shown(answer.text)}"
    text = answer.text
    found = [
        _differs(expected.get("headers", {}), answer.headers, "headers"),
        _differs(expected.get("cookies", {}), answer.cookies, "cookies"),
        *(f"the body does not hold {_shown(part)}" for part in expected.get("holds", []) if str(part) not in text),
        *(f"the body holds {_shown(part)}" for part in expected.get("lacks", []) if str(part) in text),
    ]
    if "json" in expected:
        document = answer.json
        found.append("the body is not JSON" if document is NOT_JSON else _differs(expected["json"], document, "body"))
    if "text" in expected:
        found.append(_differs(str(expected["text"]), text.strip(), "body"))
    for unit, size in sizes(answer).items():
        found.append(_differs(expected.get(unit, size), size, f"the number of {unit}"))
    return next(filter(None, found), "")


def sizes(answer: Answer) -> dict[str, int]:
    return {"bytes": len(answer.body), "lines": len(answer.body.splitlines())}


def type_of(value: Any) -> str:
    if isinstance(value, str):
        return "time" if ISO_TIME.fullmatch(value) else "string"
    names = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
    return names.get(type(value), "null")


def _differs(expected: Any, actual: Any, place: str) -> str:
    if isinstance(expected, list):
        expected = {"$type": "array", "$length": len(expected), "$has": expected}
    if not isinstance(expected, dict):
        is_same = expected == actual and isinstance(expected, bool) == isinstance(actual, bool)
        return "" if is_same else f"{place} is {_shown(actual)}, not {_shown(expected)}"
    wanted = expected.get("$type", "object")
    if wanted not in ("any", type_of(actual)) and (wanted, type_of(actual)) != ("string", "time"):
        return f"{place} is {_shown(actual)}, not of the type {wanted}"
    if wanted == "array":
        return _list_differs(expected, actual, place)
    for key, item in expected.items():
        if key != "$type":
            found = _differs(item, actual[key], f"{place}.{key}") if key in actual else f"{place} has no {_shown(key)}"
            if found:
                return found
    return ""


def _list_differs(expected: dict[str, Any], actual: list[Any], place: str) -> str:
    """Order is never checked: items that were made within one tick of a clock have none."""
    if expected.get("$length", len(actual)) != len(actual):
        return f"{place} has {len(actual)} items, not {expected['$length']}"
    wanted = expected.get("$has", [])
    differences = [[_differs(one, item, f"{place}[]") for item in actual] for one in wanted]
    assigned_to: dict[int, int] = {}

    def assign(one: int, tried: set[int]) -> bool:
        for index, difference in enumerate(differences[one]):
            if not difference and index not in tried:
                tried.add(index)
                if index not in assigned_to or assign(assigned_to[index], tried):
                    assigned_to[index] = one
                    return True
        return False

    for one in range(len(wanted)):
        if not assign(one, set()):
            return differences[one][0] if len(actual) == 1 else f"{place} has no item like {_shown(wanted[one])}"
    return ""


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 200 else text[:200] + "..."
