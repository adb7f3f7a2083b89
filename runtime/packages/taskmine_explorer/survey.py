"""Explores a running service, and gives its scenarios with the code that each step runs."""

from __future__ import annotations

import contextlib
import json
import sys
import time
from typing import Any, Iterator

from taskmine_grader import places
from taskmine_progress import counted
from taskmine_service import process

from . import compose, login, record, routes, samples, ways
from .hints import Hints
from .probed import ProbedService
from .story import World

MAX_SAMPLES = 5000


def run(job: dict[str, Any]) -> dict[str, Any]:
    with ProbedService(job["service"]) as probed:
        given = [sample for line in job["requests"] for sample in samples.from_text(line)]
        for sample in given:
            sample.is_given = True
        world = World(probed, Hints(job["definitions"]), given + list(_recorded(probed, job)))
        probed.restart()
        _note(f"{len(world.samples)} requests from settings and tests")
        for method in ("GET", "POST"):
            world.common.update(probed.send({"method": method, "path": f"/{routes.NOTHING}/{routes.NOTHING}/0/0/0"})[1])
            world.common.update(probed.late_marks())

        is_listed = routes.read_tables(world, job)
        described = routes.read_served_documents(world)
        for document in job["documents"]:
            described += (
                samples.from_openapi(document) if samples.is_openapi(document) else samples.from_postman(document)
            )
        texts = [(places.WORKSPACE / path).read_text(errors="replace") for path in job["texts"]]
        world.samples += (described + [sample for text in texts for sample in samples.from_text(text)])[:MAX_SAMPLES]
        if not is_listed:
            routes.ask(world, job, given + described)
        login.find(world, job["accounts"], routes.as_declared(job))
        if not is_listed and world.login:
            routes.ask(world, job, given + described)
        _note(f"{len(world.handlers)} routes; login: {world.login and world.login.scheme}")
        ways.find_all(world)
        _note(f"no request found for: {', '.join(str(known) for known in world.handlers if known not in world.ways)}")
        answered = counted(sorted(world.ways), "writing scenarios", "routes")
        composed = [scenario for route in answered for scenario in compose.scenarios(world, world.ways[route])]
        _note(f"{len(composed)} scenarios")
        log = probed.running.log()
        scenarios, leftovers, unstable = record.record(world, composed)
        _note(f"{unstable} unstable")
        return {
            "routes": [
                {"endpoint": str(route), "handlers": marks, "is_answered": route in world.ways}
                for route, marks in world.handlers.items()
            ],
            "scenarios": scenarios,
            "unstable": unstable,
            "common": sorted(world.common | probed.at_start),
            "leftovers": leftovers,
            "log": log,
        }


def _recorded(probed: ProbedService, job: dict[str, Any]) -> Iterator[samples.Sample]:
    """The requests that the project's own tests make, whether they pass or not."""
    if not job["tests"]:
        return
    probed.reset()
    service = {**job["service"], "start": job["tests"]}
    with contextlib.suppress(process.NotStarted), process.launched(service, probed.variables()) as running:
        running.wait(job["test_seconds"], lambda: False)
        _note(running.log()[-1000:])
    file = probed.folder / "requests"
    for line in dict.fromkeys(file.read_text().splitlines() if file.exists() else []):
        method, address, headers, text = json.loads(line)
        sample = samples.from_address(method, address)
        sample.headers = headers
        try:
            sample.body = json.loads(text)
        except ValueError:
            sample.body = samples.from_form(text)
            sample.is_form = True
        yield sample


def _note(text: str) -> None:
    print(f"{time.strftime('%X')} {text}", file=sys.stderr, flush=True)
