"""Paths as frameworks write them, brought to one form: `/users/{id}/posts`."""

from __future__ import annotations

import re
from typing import NamedTuple

PARAMETER = re.compile(r"\{(\w+)\}")
METHODS = ("POST", "PUT", "GET", "PATCH", "DELETE")

_FORMS = [
    r"\(\?P?<(\w+)>(?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)",
    r"<(?:\w+(?:\([^)]*\))?:(?!re:|path>|int>))?(\w+)(?::[^>]*)?>",
    r"\{[*.]*(\w+)(?:[^{}]|\{[^{}]*\})*\}",
    r"(?<=/)[:*](\w+)(?:\([^)]*\))?\??",
]


class Route(NamedTuple):
    method: str
    path: str

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def parameters(self) -> list[str]:
        return PARAMETER.findall(self.path)

    @property
    def shape(self) -> str:
        return shape(self.path)

    @property
    def nouns(self) -> list[str]:
        """The singular of each fixed part, the last first."""
        parts = re.findall(r"[A-Za-z][\w-]*", PARAMETER.sub("", self.path))[::-1]
        return [singular(part.replace("-", "_")) for part in parts if not re.fullmatch(r"api|v\d+", part)] or ["item"]

    def values_in(self, path: str) -> dict[str, str] | None:
        pattern = "([^/]+)".join(map(re.escape, PARAMETER.split(self.path.rstrip("/"))[::2]))
        found = re.fullmatch(pattern + "/?", path)
        return dict(zip(self.parameters, found.groups())) if found else None


def normal(written: str) -> str | None:
    """A framework's pattern in that form, or `None` if it stands for no plain path."""
    path = re.sub(r"\(\?:[^()]*\)\?|\(\\\.\([^()]*\)\)\?|\(\.:format\)|\{\$\}|\[/[^\]]*\]$", "", written.strip())
    path = "/" + re.sub(r"^\^|(/\?)?(\$|\\Z)?$", "", path).lstrip("/")
    for form in _FORMS:
        path = re.sub(form, r"{\1}", path)
    path = re.sub(r"\((\[[^\]]*\]|\\d|\\w|\.)[+*]\??\)|(?<=/)\*+(?=/|$)", "{id}", path).replace("\\", "")
    if not re.fullmatch(r"[\w/{}.:@~-]{1,200}", path) or "//" in path or re.search(r"[{}]", PARAMETER.sub("", path)):
        return None
    names: list[str] = []

    def unique(found: re.Match[str]) -> str:
        names.append(found[1])
        return f"{{{found[1]}{names.count(found[1]) if names.count(found[1]) > 1 else ''}}}"

    return PARAMETER.sub(unique, path)


def join(*parts: str) -> str:
    path = "".join("/" + part.strip("/") for part in parts if part.strip("/"))
    return path + "/" if not path or (parts[-1].endswith("/") and parts[-1] != "/") else path


def shape(path: str) -> str:
    return PARAMETER.sub("{}", path).rstrip("/")


def singular(word: str) -> str:
    return re.sub(r"ies$", "y", word) if word.endswith("ies") else re.sub(r"(?<![su])s$", "", word)
