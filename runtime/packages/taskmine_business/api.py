"""The business's API for one conversation, with its faults. They go by calls and rows, never by the clock."""

from __future__ import annotations

from typing import Any, Collection

from . import faults
from .store import Invalid, Store
from .web import Answer, Request, problem

PAGE = 50
SHORT_PAGE = 2
LIMITED_EVERY = 4
POLLS_UNTIL_DONE = 2
STALE = (("Age", "86400"), ("X-Cache", "HIT"), ("Warning", '110 - "Response is Stale"'))


class Api:
    def __init__(self, store: Store, legacy: Collection[str]) -> None:
        self.store = store
        self.legacy = legacy
        self.faults: dict[str, dict[str, str]] = {fault["kind"]: fault for fault in store.business["faults"]}
        self.calls = 0
        self.references: list[str] = []
        self._jobs: dict[str, dict[str, Any]] = {}
        self._by_key: dict[str, Answer] = {}

    def answer(self, request: Request) -> Answer:
        self.calls += 1
        if "rate_limit" in self.faults and self.calls % LIMITED_EVERY == 0:
            return problem(429, "too many requests")._replace(headers=(("Retry-After", "0"),))
        route = (request.method, len(request.path))
        collection, name = (*request.path[1:], "", "")[:2]
        if route == ("POST", 3) and collection == "operations" and name in self.store.business["operations"]:
            return self._write(name, request)
        if route == ("GET", 3) and collection == "jobs" and name in self._jobs:
            return self._poll(name)
        if route in (("GET", 2), ("GET", 3)) and collection.endswith("s") and collection[:-1] in self.store.entities:
            return self._read(collection[:-1], name, request)
        return problem(404, "there is no such route; see openapi.json")

    def writes(self) -> int:
        """The writes that were asked for, be they done or still queued."""
        return len(self.store.operations) + sum("reference" not in job for job in self._jobs.values())

    def settle(self) -> None:
        """A queued write is carried out in the end, whether or not anybody waits for it."""
        for job in self._jobs.values():
            self._complete(job)

    def _read(self, entity: str, name: str, request: Request) -> Answer:
        query = dict(request.query)
        owner = self.store.entities[entity]["owner"]
        offset = max(0, int(query.pop("offset", 0)))
        if query.keys() - {owner}:
            return problem(400, "that is not a parameter of this route; see openapi.json")
        rows = self.store.find(entity, **({"id": name} if name else query))
        is_short = self.faults.get("short_pages", {}).get("entity") == entity
        page = rows if name else rows[offset : offset + (SHORT_PAGE if is_short else PAGE)]
        is_stale = False
        for kind, fault in self.faults.items():
            is_bypassed = kind == "stale_read" and "no-cache" in request.headers.get("cache-control", "").lower()
            for row in page if fault["entity"] == entity and fault["field"] and not is_bypassed else []:
                if row["id"] in self.legacy:
                    faults.spoil(row, fault, self.store.entities[entity]["fields"][fault["field"]])
                    is_stale = is_stale or kind == "stale_read"
        headers = STALE if is_stale else ()
        if name:
            return Answer(200, page[0], headers) if page else problem(404, f"there is no such {entity}")
        following = offset + len(page) if offset + len(page) < len(rows) and not is_short else None
        return Answer(200, {"items": page, "total": len(rows), "next": following}, headers)

    def _write(self, operation: str, request: Request) -> Answer:
        key = request.headers.get("idempotency-key", "")
        if key and key in self._by_key:
            return self._by_key[key]
        try:
            self.store.check(operation, request.body)
        except Invalid as reason:
            return problem(422, str(reason))
        job = {"operation": operation, "given": request.body, "polls": 0}
        is_legacy = request.body["customer"] in self.legacy
        if "late_write" in self.faults and not is_legacy:
            name = f"JOB-{len(self._jobs) + 1}"
            self._jobs[name] = job
            answer = Answer(202, {"job": name, "status": "queued"}, (("Location", f"/api/jobs/{name}"),))
        else:
            answer = Answer(200, {"reference": self._complete(job)})
        self._by_key[key] = answer
        return (
            problem(504, "the upstream server timed out")
            if "timeout_after_commit" in self.faults and is_legacy
            else answer
        )

    def _poll(self, name: str) -> Answer:
        job = self._jobs[name]
        job["polls"] += 1
        if job["polls"] < POLLS_UNTIL_DONE:
            return Answer(200, {"job": name, "status": "queued"})
        return Answer(200, {"job": name, "status": "done", "reference": self._complete(job)})

    def _complete(self, job: dict[str, Any]) -> str:
        if "reference" not in job:
            job["reference"] = self.store.perform(job["operation"], job["given"])
            self.references.append(job["reference"])
        return str(job["reference"])
