"""Writes /logs/proof.json. /tests/given holds the task's statement, its untouched workspace and its sidecar."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from taskmine_business.visit import Customers
from taskmine_grader import places

from . import reader
from .rivals import Rivals

GIVEN = places.TESTS / "given"


def _load(path: Path) -> Any:
    return json.loads(path.read_bytes())


def prove() -> dict[str, Any]:
    ledger = _load(places.TESTS / "ledger.json")
    customers = Customers(places.TESTS)
    customers.business["voice"] = False
    rivals = Rivals(customers, _load(places.TESTS / "plan.json")["business"]["seconds"])
    records = reader.read_records(GIVEN / "workspace")
    claims = ledger["claims"]
    statement = (GIVEN / "instruction.md").read_text(encoding="utf-8")
    knowledge = GIVEN / "office" / "client.json"
    files = [file for file in GIVEN.rglob("*") if file.is_file() and file != knowledge]
    readable = {str(file.relative_to(GIVEN)): file.read_text(encoding="utf-8", errors="replace") for file in files}

    noticed = {}
    for number, change in enumerate(ledger["changes"]):
        rule = change["rule"]
        line = change["line"]
        how = "dropped" if not line else "changed" if rule in rivals.rules else "kept, though withdrawn"
        lines = filter(None, {**rivals.rules, rule: line}.values())
        noticed[f"rule {rule} {how} ({number + 1})"] = rivals.notices(lines, number)
    for fault, (remedy, naive) in ledger["remedies"].items():
        noticed[f"fault {fault} not handled"] = rivals.is_bitten(fault, remedy, naive)
    policies = {
        "another seed's rules": ledger["other_seed"],
        "the handbook alone": reader.latest(claims, lambda claim: not claim["author"]).values(),
        "the newest mention of each rule": reader.latest(claims, lambda _: True).values(),
    }
    for name, policy in policies.items():
        # With no noise and no held rule, the newest mention is the truth.
        if set(policy) != set(rivals.rules.values()) or policy is ledger["other_seed"]:
            noticed[name] = rivals.notices(policy)
    return {
        "leak": reader.leak(ledger, {**readable, **records}, places.TESTS / "customers.json"),
        "unfairness": reader.unfairness(ledger, records, _load(knowledge), customers.business["today"], rivals.rules)
        or reader.unheard(_load(places.WORKSPACE / "agent" / "known.json"), records, statement),
        "records": len(records),
        "stubs": rivals.stubs(),
        "passed_by_one_reply": rivals.passed_by_one_reply(),
        "noticed": noticed,
    }


if __name__ == "__main__":
    (places.LOGS / "proof.json").write_text(json.dumps(prove()))
