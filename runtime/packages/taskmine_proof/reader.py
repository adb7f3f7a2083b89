"""Reads the policy back from what a builder can see: the records' text, the order of precedence, and the client."""

from __future__ import annotations

import html
import importlib
import json
import re
from datetime import date
from pathlib import Path
from typing import Any, Callable

from taskmine_business import client

Claim = Any


def read_records(workspace: Path) -> dict[str, str]:
    """The text of each, on one line. Pictures have none."""
    texts = {}
    for path in sorted((workspace / "records").rglob("*.*")):
        if path.suffix == ".pdf":
            text = " ".join(page.extract_text() for page in importlib.import_module("pypdf").PdfReader(path).pages)
        else:
            text = "" if path.suffix == ".png" else path.read_text(encoding="utf-8")
        text = html.unescape(text) if path.suffix == ".html" else re.sub(r"(?m)^(> ?)+", "", text)
        texts[path.relative_to(workspace).as_posix()] = " ".join(text.split())
    return texts


def latest(claims: list[Claim], is_trusted: Callable[[Claim], bool], by: str = "date") -> dict[str, str]:
    lines = {claim["rule"]: claim["line"] for claim in sorted(filter(is_trusted, claims), key=lambda claim: claim[by])}
    return {rule: line for rule, line in lines.items() if line}


def unfairness(
    ledger: dict[str, Any], records: dict[str, str], knowledge: dict[str, Any], today: str, rules: dict[str, str]
) -> str | None:
    """Why the rules of the reference agent cannot all be learnt."""
    for claim in ledger["claims"]:
        for path, passage in claim["quotes"]:
            if " ".join(passage.split()) not in records.get(path, ""):
                return f"{path} does not say {passage!r}"
        path = claim["quotes"][-1][0]
        if claim["author"] not in records[path] or not all(
            _is_dated(records[path], claim[day_key]) for day_key in ("date", "effective")
        ):
            return f"{path} does not show who wrote of {claim['rule']}, and when"
    chart = records.get("records/web/who-is-who.html", "")
    for area, post in ledger["heads"].items():
        former, day = post["former"] or ("", None)
        if post["holder"] not in chart or former not in chart or not _is_dated(chart, day):
            return f"no record shows who is in charge of {area}"

    def counts(claim: Claim) -> bool:
        post = ledger["heads"][claim["area"]]
        head = post["former"][0] if post["former"] and claim["date"] < post["former"][1] else post["holder"]
        return claim["author"] in ("", head) and bool(claim["effective"]) and claim["effective"] <= today

    learnt = latest(ledger["claims"], counts, by="effective")
    for rule, held in ledger["held"].items():
        path, topic = held["lead"]
        if topic not in records.get(path, ""):
            return f"no record points to the rule {rule}, which only the client knows"
        if held["sentences"][0] in client.answer(knowledge, f"What is the rule on {topic}?", is_voiced=False):
            learnt[rule] = held["line"]
    wrong = sorted(rule for rule in {*learnt, *rules} if learnt.get(rule) != rules.get(rule))
    return f"the records and the client do not give the rule {wrong[0]} as it is graded" if wrong else None


def unheard(known: dict[str, Any], records: dict[str, str], statement: str) -> str | None:
    """What the reference agent knows by heart, and a builder is never shown."""
    goals = known["goals"].values()
    log = records.get("records/contact-log.csv", "").replace('""', '"')
    choices = [
        phrases for goal in goals for argument in goal["arguments"].values() for phrases in argument["say"].values()
    ]
    lists = [*known["phrases"].values(), *(goal["openings"] for goal in goals), *choices]
    missing = [phrase for phrases in lists for phrase in phrases if phrase not in log]
    names = [
        *known["reasons"],
        *(name for goal in goals for name in [goal["operation"], *goal["arguments"], *goal["amounts"]]),
    ]
    missing += [name for name in names if name not in statement]
    return f"neither the statement nor the contact log shows {missing[0]!r}" if missing else None


def leak(ledger: dict[str, Any], readable: dict[str, str], graded: Path) -> str | None:
    """`readable` holds the text of each file that the builder gets."""
    rows = json.loads(graded.read_bytes())["database"]["rows"]
    ids = {row["id"] for table in rows.values() for row in table}
    for path, text in readable.items():
        if ids.intersection(re.findall(r"[A-Z]+-\d{6}", text)):
            return f"{path} holds a row of a graded customer"
        for rule, held in ledger["held"].items():
            if any(wording in text for wording in [held["line"], *held["sentences"]]):
                return f"{path} holds the rule {rule}, which only the client should know"
    return None


def _is_dated(text: str, day: str | None) -> bool:
    when = date.fromisoformat(day) if day else None
    return not when or any(f"{when.day} {when:{month}} {when.year}" in text for month in ("%B", "%b"))
