"""Runs a command in a folder, with the sidecar open and its files out of reach: beside FOLDER COMMAND..."""

from __future__ import annotations

import sys
import threading
from pathlib import Path

from taskmine_business.sidecar import Sidecar
from taskmine_business.web import Server
from taskmine_grader import confine, places

from .talk import environment


def main(folder: str, *words: str) -> int:
    server = Server(Sidecar(places.TESTS).answer)
    command = ["/bin/sh", "-c", 'exec "$@"', "sh", *words]
    streams = (sys.stdin.buffer, sys.stderr.buffer)
    with confine.started(command, Path(folder), environment(server), sys.stdout.buffer, [], streams) as child:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        code = child.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
