"""Grades a `deploy` submission twice: its workspace by the launcher, and its image. A scenario must pass in both.

A build has the network, so an image may hold the original service. The workspace, run without a network, cannot.
"""

from __future__ import annotations

from typing import Any

from . import engine, process, rounds
from .rounds import Round

NO_BRIDGE = (
    "the Docker engine has no bridge, so the submission's image was built without a network, and it fails; "
    'use an engine with a bridge, or lend builds the host\'s network with [docker] build_network = "host"'
)


def run(plan: dict[str, Any], seed: str, variables: dict[str, str]) -> Round:
    # The files are taken first, since the service may change them. It runs before anything that was downloaded does.
    build = engine.prepare(plan)
    alone = _run_workspace(plan, seed, variables)
    if alone.timed_out:
        return alone
    try:
        with engine.built(plan, build) as image:
            in_image = rounds.run(plan, seed, lambda: engine.started(plan, image, variables))
    except process.NotStarted:
        if not build.lacks_network:
            raise
        return _without_image(plan, alone)
    if build.lacks_network and not in_image.failures.keys() <= alone.failures.keys():
        return _without_image(plan, alone)
    failures = {**in_image.failures, **alone.failures}
    return Round(failures, in_image.timed_out, alone.has_broken_down or in_image.has_broken_down)


def _run_workspace(plan: dict[str, Any], seed: str, variables: dict[str, str]) -> Round:
    try:
        played = rounds.run(plan, seed, lambda: process.started(plan["service"], variables))
    except process.NotStarted as reason:
        raise process.NotStarted(reason.stage, f"by start-service, {reason}", reason.log) from reason
    failures = {name: f"by start-service, {message}" for name, message in played.failures.items()}
    return played._replace(failures=failures)


def _without_image(plan: dict[str, Any], alone: Round) -> Round:
    """The image may have failed only for want of a network. That matters unless the workspace has earned nothing."""
    if any(name not in alone.failures for name in plan["fail_to_pass"]):
        raise engine.EngineError(NO_BRIDGE)
    return alone
