"""Writes /logs/proof.json. /tests/given holds the task's statement, its untouched workspace and its office."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from taskmine_business.visit import Customers
from taskmine_grader import places

from . import reader
from .rivals import Bench

GIVEN = places.TESTS / "given"


def _load(path: Path) -> Any:
    return json.loads(path.read_bytes())


def prove() -> dict[str, Any]:
    ledger, customers = _load(places.TESTS / "ledger.json"), Customers(places.TESTS)
    customers.business["voice"] = False
    bench = Bench(customers, _load(places.TESTS / "plan.json")["business"]["seconds"])
    records, claims = reader.read_records(GIVEN / "workspace"), ledger["claims"]
    statement, knowledge = (GIVEN / "instruction.md").read_text(encoding="utf-8"), GIVEN / "office" / "client.json"
    files = [it for it in GIVEN.rglob("*") if it.is_file() and it != knowledge]
    readable = {str(it.relative_to(GIVEN)): it.read_text(encoding="utf-8", errors="replace") for it in files}

    noticed = {}
    for number, change in enumerate(ledger["changes"]):
        rule, line = change["rule"], change["line"]
        how = "dropped" if not line else "changed" if rule in bench.rules else "kept, though withdrawn"
        lines = filter(None, {**bench.rules, rule: line}.values())
        noticed[f"rule {rule} {how} ({number + 1})"] = bench.notices(lines, number)
    for fault, (remedy, naive) in ledger["remedies"].items():
        noticed[f"fault {fault} not handled"] = bench.is_bitten(fault, remedy, naive)
    policies = {
        "another seed's rules": ledger["other_seed"],
        "the handbook alone": reader.latest(claims, lambda it: not it["author"]).values(),
        "the newest mention of each rule": reader.latest(claims, lambda _: True).values(),
    }
    for name, policy in policies.items():
        # With no noise and no held rule, the newest mention is the truth.
        if set(policy) != set(bench.rules.values()) or policy is ledger["other_seed"]:
            noticed[name] = bench.notices(policy)
    return {
        "leak": reader.leak(ledger, {**readable, **records}, places.TESTS / "customers.json"),
        "unfairness": reader.unfairness(ledger, records, _load(knowledge), customers.business["today"], bench.rules)
        or reader.unheard(_load(places.WORKSPACE / "agent" / "known.json"), records, statement),
        "records": len(records),
        "stubs": bench.stubs(),
        "passed_by_one_reply": bench.passed_by_one_reply(),
        "noticed": noticed,
    }


if __name__ == "__main__":
    (places.LOGS / "proof.json").write_text(json.dumps(prove()))
