"""From several answers to one step, what is expected: what stays is asserted, what follows an input must follow it,
and the rest is checked by type."""

from __future__ import annotations

import json
import re
import time
from typing import Any, Dict, List, Tuple

from taskmine_service import expect
from taskmine_service.client import NOT_JSON, Answer
from taskmine_service.template import REFERENCE

from .story import leaves

Values = Dict[str, Any]
Seen = List[Tuple[Any, Values]]
"""The same part of each run's answer, with that run's values."""

WORD = re.compile(r"[a-z]{10}")
MAX_TEXT = 200
MAX_ITEMS = 6
MAX_KEYS = 30
MAX_DEPTH = 8
MAX_REFUSAL = 400
YEARS = "|".join(str(time.gmtime().tm_year + step) for step in (-1, 0, 1))
# Matches text that depends on this machine, this day, or an accident inside the code.
INCIDENTAL = re.compile(
    rf"/tmp/|/testbed|/opt/|sandbox|\$\{{|\b({YEARS})\b|\d\d:\d\d:\d\d|Traceback|NoneType|has no attribute"
    r"|[Cc]annot read prop|undefined|strconv\.|SQL|constraint|\w(Error|Exception)\b"
)
AUTOMATIC_HEADERS = {
    "content-length",
    "content-type",
    "date",
    "server",
    "connection",
    "set-cookie",
    "transfer-encoding",
    "vary",
}


def expectation(runs: list[tuple[Answer, Values]], step: dict[str, Any], named: set[str]) -> dict[str, Any]:
    """`named` are the words of the code that answered, in lower case."""
    status = runs[0][0].status
    expected: dict[str, Any] = {"status": status}
    merger = _Merger(runs, is_page=any(str(asked).isdigit() for asked in step["request"].get("query", {}).values()))
    headers = merger.merge([(answer.headers, values) for answer, values in runs])
    wanted = {k: header for k, header in headers.items() if k not in AUTOMATIC_HEADERS and k != "$type"}
    wanted = {
        k: header
        for k, header in wanted.items()
        if k in named or k == "location" or follows({k: header}) and status < 400
    }
    cookies = merger.merge([(answer.cookies, values) for answer, values in runs])
    expected.update(headers=wanted, cookies={k: cookie for k, cookie in cookies.items() if follows({k: cookie})})
    documents = [(answer.json, values) for answer, values in runs]
    if all(document is not NOT_JSON for document, _ in documents):
        body = merger.merge(documents)
        expected["json"] = body if status < 400 or len(json.dumps(body)) <= MAX_REFUSAL else _outline(body)
    elif status < 300 or (status >= 400 and headers.get("content-type") == "text/plain"):
        if status < 300 and runs[0][0].body and isinstance(headers.get("content-type"), str):
            wanted["content-type"] = headers["content-type"]
        expected.update(_plain(merger, runs))
    return {key: part for key, part in expected.items() if part != {} or key == "json"}


def follows(expected: Any) -> bool:
    """Whether it depends on an input, so that no recorded answer meets it."""
    return any(name != "host" for name in REFERENCE.findall(json.dumps(expected)))


def outline(expected: dict[str, Any]) -> dict[str, Any]:
    """The expectation, reduced to the status and the kind of body."""
    return {"status": expected["status"], **({"json": _outline(expected["json"])} if "json" in expected else {})}


def inputs_in(text: str, values: Values) -> set[str]:
    return {name for name, value in values.items() if _is_marker(value) and name != "host" and value in text}


def _outline(body: Any) -> dict[str, Any]:
    return {
        "$type": body.get("$type", "object") if isinstance(body, dict) else "array" if isinstance(body, list) else "any"
    }


def _is_marker(value: Any) -> bool:
    return isinstance(value, str) and len(value) >= 10


def _plain(merger: _Merger, runs: list[tuple[Answer, Values]]) -> dict[str, Any]:
    text = merger.merge([(answer.text.strip(), values) for answer, values in runs])
    if isinstance(text, str) and text.replace("\n", "").isprintable() and "\ufffd" not in text:
        return {"text": text} if text else {}
    held = set.intersection(*(inputs_in(answer.text, values) for answer, values in runs))
    found: dict[str, Any] = {"holds": [f"${{{name}}}" for name in sorted(held)]} if held else {}
    for unit in ("bytes", "lines"):
        size = merger.merge([(expect.sizes(answer)[unit], values) for answer, values in runs])
        found.update({unit: size} if follows(size) else {})
    return found


class _Merger:
    def __init__(self, runs: list[tuple[Answer, Values]], is_page: bool) -> None:
        self.is_page = is_page
        """Which items make a page depends on their order, which a clock decides."""
        lengths = [_lengths(answer.json) for answer, _ in runs]
        is_long = any(length > MAX_ITEMS for found in lengths for length in found)
        self.is_crowded = is_page or is_long or any(length != lengths[0] for length in lengths)
        """Whether it shows what other scenarios left. Its counts are then constant only by chance."""

    def merge(self, seen: Seen, key: str = "", depth: int = 0, is_own: bool = False) -> Any:
        types = {expect.type_of(value) for value, _ in seen}
        kind = types.pop() if len(types) == 1 else "string" if types == {"string", "time"} else "any"
        if not is_own and kind == "object" and any(_is_anothers(value, values) for value, values in seen):
            return {"$type": kind}
        if depth > MAX_DEPTH or kind in ("any", "time"):
            return {"$type": kind}
        if kind == "object":
            return self._object(seen, depth, is_own)
        if kind == "array":
            return self._array(seen, depth, is_own)
        if kind == "string":
            texts = {_abstract(value, values, key) for value, values in seen}
            text = texts.pop()
            is_plain = len(text) <= MAX_TEXT and not INCIDENTAL.search(
                REFERENCE.sub("", text) + "${" * ("${" in seen[0][0])
            )
            return text if not texts and is_plain else {"$type": kind}
        first = seen[0][0]
        if all(value == first for value, _ in seen):
            is_clock = kind == "number" and abs(first) > 10**9
            is_chance = self.is_crowded and not is_own and kind in ("number", "null", "boolean")
            return {"$type": "any" if kind == "null" else kind} if is_clock or is_chance else first
        names = [
            name for name in seen[0][1] if all(type(one) is int and one == values.get(name) for one, values in seen)
        ]
        names = [name for name in names if not name.endswith("id") or key.lower().endswith("id")]
        return f"${{{names[0]}}}" if names and len({one for one, _ in seen}) > 1 else {"$type": kind}

    def _object(self, seen: Seen, depth: int, is_own: bool) -> Any:
        tables = [({_abstract(k, values, ""): member for k, member in value.items()}, values) for value, values in seen]
        keys = [k for k in sorted(tables[0][0]) if all(k in table for table, _ in tables)]
        keys = [k for k in keys if not k.startswith("$") or REFERENCE.match(k)]
        if len(keys) > MAX_KEYS or len({len(table) for table, _ in tables}) > 1 and any(map(follows, keys)):
            keys = [k for k in keys if follows(k)]
        return {k: self.merge([(table[k], values) for table, values in tables], k, depth + 1, is_own) for k in keys}

    def _array(self, seen: Seen, depth: int, is_own: bool) -> Any:
        lengths = [(len(items), values) for items, values in seen]
        is_fixed = len({length for length, _ in lengths}) == 1 and lengths[0][0] <= MAX_ITEMS
        marked = [[(sorted(inputs_in(json.dumps(item), values)), item) for item in items] for items, values in seen]
        marked = [sorted(items, key=lambda pair: pair[0]) for items in marked]
        signs = [[sign for sign, _ in items] for items in marked]
        if is_fixed and not self.is_page and all(signature == signs[0] for signature in signs):
            runs = [[(items[n][1], values) for items, (_, values) in zip(marked, seen)] for n in range(lengths[0][0])]
            return [self.merge(group, "", depth + 1, is_own or bool(sign)) for group, sign in zip(runs, signs[0])]
        found: dict[str, Any] = {"$type": "array"}
        length = _Merger([], False).merge(lengths)
        if follows(length) or (is_fixed and self.is_page and depth <= 1 and lengths[0][0] == 2):
            found["$length"] = length
        shared = [
            sign
            for sign in signs[0]
            if sign and all(signature.count(sign) == 1 for signature in signs) and not self.is_page
        ]
        runs = [
            [(items[signature.index(sign)][1], values) for items, signature, (_, values) in zip(marked, signs, seen)]
            for sign in shared
        ]
        if runs:
            found["$has"] = [self.merge(group, "", depth + 1, is_own=True) for group in runs[:MAX_ITEMS]]
        return found


def _is_anothers(table: dict[str, Any], values: Values) -> bool:
    """Whether another scenario wrote it, which a grading may not play."""
    words = {word for words in table.values() if isinstance(words, str) for word in WORD.findall(words.lower())}
    return not words.isdisjoint(values["$earlier"]) and not inputs_in(json.dumps(table), values)


def _lengths(document: Any) -> list[int]:
    counts: dict[tuple[Any, ...], int] = {}
    for place, _ in leaves(document):
        for depth, key in enumerate(place):
            if isinstance(key, int):
                counts[place[:depth]] = key + 1
    return sorted(counts.values())


def _abstract(text: str, values: Values, key: str) -> str:
    """Inputs are found anywhere. A value that the service gave counts only whole, and under its own key."""
    for name, value in values.items():
        if value == text and name.rpartition(".")[2] == key and _is_marker(value):
            return f"${{{name}}}"
    markers = [(name, value) for name, value in values.items() if _is_marker(value) and name in values["$inputs"]]
    for name, value in sorted(markers, key=lambda pair: -len(pair[1])):
        text = text.replace(value, f"${{{name}}}")
    return text
