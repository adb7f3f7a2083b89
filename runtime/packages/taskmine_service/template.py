"""A scenario's inputs, and the `${name}` by which its requests and answers refer to values."""

from __future__ import annotations

import random
import re
import string
from typing import Any

REFERENCE = re.compile(r"\$\{([^{}]+)\}")
NUMBERS = (2, 40)


def draw(inputs: dict[str, str], seed: str) -> dict[str, Any]:
    return {name: draw_one(name, kind, seed) for name, kind in inputs.items()}


def draw_one(name: str, kind: str, seed: str) -> Any:
    dice = random.Random(f"{seed}/{name}")
    word, other = ("".join(dice.choices(string.ascii_lowercase, k=10)) for _ in range(2))
    return {
        "word": word,
        "text": f"{word.capitalize()} {other}",
        "email": f"{word}@{other}.org",
        "password": f"Pw7-{word}",
        "url": f"https://{word}.org/{other}",
        "bearer": f"Bearer {word}",
        "cookie": f"{word}={other}",
        "number": dice.randint(*NUMBERS),
    }[kind]


def fill(template: Any, values: dict[str, Any]) -> Any:
    """A string that is one reference keeps the type of its value."""
    if isinstance(template, dict):
        return {str(fill(key, values)): fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = REFERENCE.fullmatch(template)
    return values[whole[1]] if whole else REFERENCE.sub(lambda found: str(values[found[1]]), template)
