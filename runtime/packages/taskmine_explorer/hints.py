"""The words in and near a handler's code, from which requests are guessed."""

from __future__ import annotations

import re
from typing import Any, Iterable

DEPTH = 3
MAX_NAMESAKES = 3
# Matches the names that the service sets itself, or that belong to its machinery.
NOT_INPUT = re.compile(
    r"(?i)^(_.*|id|pk|self|cls|this|re[qs](uest|ponse)?|reply|next|ctx|context|args|kwargs|db|err(ors?)?|meta|model|fields"
    r"|.*(token|hash|_at|repo|repository|service|schema|serializer)|(created|updated|deleted)\w*|get|post|put|patch|delete)$"
)


class Hints:
    def __init__(self, definitions: list[dict[str, Any]]) -> None:
        """A function's number is its place in `definitions`, where classes and constants follow."""
        self.definitions = definitions
        self.by_name: dict[str, list[int]] = {}
        for number, definition in enumerate(definitions):
            self.by_name.setdefault(definition["name"], []).append(number)
        self.vocabulary = {word for definition in definitions for word in self._inputs(definition)}
        self.vocabulary.update(
            re.findall(
                r"""['"`](\w+)\\?['"`]""", " ".join(" ".join(definition["strings"]) for definition in definitions)
            )
        )

    def near(self, marks: Iterable[int]) -> list[dict[str, Any]]:
        """The functions among `marks`, then the classes and constants that they name, the nearest first."""
        found = layer = [mark for mark in marks if mark < len(self.definitions)]
        for _ in range(DEPTH):
            named = [
                self.by_name.get(name, []) for definition in layer for name in self.definitions[definition]["mentions"]
            ]
            layer = [index for group in named if len(group) <= MAX_NAMESAKES for index in group if index not in found]
            layer = [index for index in dict.fromkeys(layer) if not self.definitions[index]["is_function"]]
            found = found + layer
        return [self.definitions[index] for index in found]

    def field_sets(self, marks: Iterable[int]) -> list[list[str]]:
        return [found for found in map(self._inputs, self.near(marks)) if found]

    def fields(self, marks: Iterable[int]) -> list[str]:
        return list(dict.fromkeys(word for found in self.field_sets(marks) for word in found))

    def own(self, marks: Iterable[int], key: str) -> list[str]:
        """The `strings`, `numbers` or `mentions` of the functions among `marks`."""
        return list(
            dict.fromkeys(
                word for mark in marks if mark < len(self.definitions) for word in self.definitions[mark][key]
            )
        )

    @staticmethod
    def _inputs(definition: dict[str, Any]) -> list[str]:
        words = dict.fromkeys(definition["fields"] + definition["strings"])
        return [word for word in words if re.fullmatch(r"[a-z]\w{0,29}", word) and not NOT_INPUT.match(word)]
