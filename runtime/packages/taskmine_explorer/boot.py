"""Tries the commands that might start a service, and sees on which port it then answers."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from taskmine_service import process

from .probed import ProbedService

LISTENING = "0A"
EPHEMERAL = 32768


def run(job: dict[str, Any]) -> dict[str, Any]:
    service = job["service"]
    tries = []
    with ProbedService(service) as probed:
        for command in job["starts"]:
            probed.reset()
            try:
                port, log = _port({**service, "start": command})
            except process.NotStarted as reason:
                if reason.stage == "servers":
                    raise
                tries.append({"start": command, "reason": str(reason), "log": reason.log})
                if "start-service: starting" not in reason.log and "it ended" not in str(reason):
                    break
            else:
                failed = re.findall(r"(?m)^start-service: failed: (.*)$", log)
                return {"tries": tries, "started": {"start": command, "port": port, "failed": failed, "log": log}}
    return {"tries": tries, "started": None}


def _port(service: dict[str, Any]) -> tuple[int, str]:
    taken = _listening() | {server["port"] for server in service["servers"]}
    with process.launched(service, {}) as running:
        log = running.log()

        def is_found() -> bool:
            for running.port in [service["port"]] if service["port"] else sorted(_listening() - taken):
                if running.answers():
                    return True
            return False

        reason = running.wait(service["start_seconds"], is_found)
        if reason:
            raise process.NotStarted("start", re.sub(r"answered on port \d+", "listened", reason), log + running.log())
        return running.port, log + running.log()


def _listening() -> set[int]:
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    return {port for row in rows if row[3] == LISTENING and (port := int(row[1].rpartition(":")[2], 16)) < EPHEMERAL}
