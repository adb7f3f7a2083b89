"""Joins a Ray cluster for taskmine, and hands it jobs. Each job is one run of `taskmine work` on some node.

In: one line that all jobs get, then `NUMBER CORES JOB` for each job.
Out: `0 CORES`, with those of each node, then `NUMBER LINE` for each line of a job. Its last one is `{"End": ERROR}`.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
import tempfile
import threading
import zlib
from subprocess import PIPE, Popen
from typing import Any

import ray
from ray.util.queue import Queue

RETRIES = 3
WAITING_LINES = 64
HEAD = "node:__internal_head__"
NEEDS = "a node must have the processor and the system libraries of the machine that taskmine was started on"


def installed(digest: str, modified: int, packed: Any) -> str:
    """The program on this node. It keeps its time, which is part of the keys of cached results."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.path.join(os.environ.get("TASKMINE_CACHE") or os.path.join(home, "taskmine"), "v1", "tools")
    program = os.path.join(folder, f"taskmine-{digest}")
    if not os.path.exists(program):
        os.makedirs(folder, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(zlib.decompress(ray.get(packed)))
        os.chmod(file.name, 0o755)
        os.utime(file.name, ns=(modified, modified))
        os.replace(file.name, program)
    return program


def work(number: bytes, job: bytes, common: bytes, program: tuple[str, int, Any], lines: Any) -> None:
    """Runs on a node. Ray tries again after an OSError, and after losing the node."""
    with tempfile.TemporaryFile() as errors:
        try:
            worker = Popen([installed(*program), "work"], stdin=PIPE, stdout=PIPE, stderr=errors)
        except OSError as error:
            raise OSError(f"{error}; {NEEDS}") from None
        assert worker.stdin and worker.stdout
        # Its input stays open, so that it notices when this process dies.
        with contextlib.suppress(BrokenPipeError), worker:
            worker.stdin.write(common + job)
            worker.stdin.flush()
            for line in worker.stdout:
                if line.endswith(b"\n"):
                    lines.put(number + b" " + line)
            worker.wait()
        if worker.wait():
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            advice = f"; {NEEDS}" if worker.returncode in (1, 127) else ""
            raise OSError((said or f"taskmine ended with {worker.returncode}") + advice)


def follow(number: bytes, result: Any, lines: Any) -> None:
    failure = None
    try:
        ray.get(result)
    except Exception as error:
        failure = str(getattr(error, "cause", error)).strip()
    lines.put(number + b" " + json.dumps({"End": failure}).encode() + b"\n")


def forward(lines: Any, out: Any) -> None:
    try:
        while True:
            out.write(lines.get())
            out.flush()
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(3)


def main(address: str, program_file: str) -> None:
    # Ray prints to both streams.
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    common = sys.stdin.buffer.readline()
    ray.init(address, log_to_driver=False, logging_level="error")
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    # The head is the one node that a cluster does not outlive.
    lines = Queue(WAITING_LINES, {"num_cpus": 0, "resources": {HEAD: 0.001} if any(HEAD in it for it in nodes) else {}})
    with open(program_file, "rb") as file:
        contents, modified = file.read(), os.fstat(file.fileno()).st_mtime_ns
    digest = f"{hashlib.sha256(contents).hexdigest()[:16]}-{modified}"
    program, shared = (digest, modified, ray.put(zlib.compress(contents, 1))), ray.put(common)
    del contents
    out.write(b"0 " + json.dumps([int(node.get("CPU", 0)) for node in nodes]).encode() + b"\n")
    out.flush()

    threading.Thread(target=forward, args=(lines, out), daemon=True).start()
    remote = ray.remote(max_retries=RETRIES, retry_exceptions=[OSError])(work)
    for line in sys.stdin.buffer:
        number, cores, job = line.split(b" ", 2)
        result = remote.options(num_cpus=int(cores), name="taskmine").remote(number, job, shared, program, lines)
        threading.Thread(target=follow, args=(number, result, lines), daemon=True).start()
    # Ray ends the jobs of a driver that has gone.
    ray.shutdown()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
