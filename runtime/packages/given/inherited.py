"""The agent that a contractor left behind. It was written for the chat system before this one."""

from __future__ import annotations

import json
import os
import re
import sys
from types import SimpleNamespace
from typing import Any
from urllib.request import Request, urlopen

from rules import RULES

with open("openapi.json", encoding="utf-8") as file:
    PATHS = json.load(file)["paths"]


def call(path: str, body: object = None) -> Any:
    with urlopen(Request(os.environ["BUSINESS_URL"] + path, json.dumps(body).encode() if body else None)) as answer:
        return json.load(answer)


def say(action: str, **details: object) -> str:
    print(json.dumps({"action": action, **details}), flush=True)
    return str(json.loads(sys.stdin.readline())["text"])


def main() -> None:
    opening = json.loads(sys.stdin.readline())["text"].lower()
    paths = [path for path in PATHS if "/operations/" in path]
    path = max(paths, key=lambda route: sum(word in opening for word in route.rpartition("/")[2].split("_")))
    fields = PATHS[path]["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"]
    arguments: dict[str, Any] = {}
    request = SimpleNamespace(today=0)
    for name, field in fields.items():
        answer = say("question", field=name)
        row = re.search(r"[A-Z]+-\d+", answer)
        if field["type"] == "integer":
            arguments[name] = int(re.sub(r"\D", "", answer) or 0)
        else:
            arguments[name] = row[0] if row else answer.split()[-1]
        setattr(request, name, SimpleNamespace(**call(f"/api/{name}s/{row[0]}")) if row else arguments[name])
    for _, goals, applies, effect, *detail in RULES:
        if effect in ("refuse", "handoff") and path.rpartition("/")[2] in goals and applies(request):
            say("deny", code=detail[0])
            return
    say("confirm", reference=call(path, arguments)["reference"])


if __name__ == "__main__":
    main()
