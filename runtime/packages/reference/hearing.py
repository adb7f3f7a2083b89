"""Makes out what a customer means."""

from __future__ import annotations

import json
import re
from typing import Any

from api import KNOWN, send

PATTERNS = {"row": r"[A-Z]+-\d+", "email": r"[\w.]+@[\w.]*\w", "postcode": r"\d{5}"}


def meaning(text: str, phrases: dict[str, list[str]]) -> str | None:
    """The key with the longest phrase that the text holds. A model, if there is one, judges what is not known."""
    found = [(len(it), key) for key, own in phrases.items() for it in own if it.lower() in text.lower()]
    if found or not KNOWN["model"]:
        return max(found)[1] if found else None
    examples = json.dumps({key: own[:2] for key, own in phrases.items()})
    question = f"Examples by key: {examples}\nWhich key fits {json.dumps(text)}? Answer with the key alone."
    _, answer = send(
        "/v1/chat/completions", {"model": KNOWN["model"], "messages": [{"role": "user", "content": question}]}
    )
    return next((it for it in re.findall(r"\w+", answer["choices"][0]["message"]["content"]) if it in phrases), None)


def value(text: str, field: dict[str, Any]) -> Any:
    if field["kind"] == "choice":
        return meaning(text, field["say"])
    if field["kind"] in PATTERNS:
        return next(iter(re.findall(PATTERNS[field["kind"]], text)), None)
    digits = re.search(r"(\d[\d,]*)(?:\.(\d\d))?", text)
    if not digits:
        return next(
            (KNOWN["numbers"].index(it) for it in re.findall(r"\w+", text.lower()) if it in KNOWN["numbers"]), None
        )
    whole = int(digits[1].replace(",", ""))
    return whole * 100 + int(digits[2] or 0) if field["kind"] == "money" else whole
