"""Runs /tests/build.sh against the mirror. Each file comes from taskmine, over a socket that the build cannot see."""

from __future__ import annotations

import base64
import json
import os
import shlex
import socket
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from taskmine_grader import confine, places

SOCKET = "model.sock"
SETTINGS = """<settings><mirrors><mirror>
<id>relay</id><mirrorOf>*</mirrorOf><url>http://127.0.0.1:{port}/</url>
</mirror></mirrors></settings>"""


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with socket.socket(socket.AF_UNIX) as relay:
            relay.connect(SOCKET)
            relay.sendall(json.dumps(self.path.lstrip("/")).encode() + b"\n")
            encoded = json.load(relay.makefile("rb"))
        body = base64.b64decode(encoded or "")
        self.send_response(404 if encoded is None else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def main() -> int:
    server = HTTPServer(("127.0.0.1", 0), Mirror)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    folder = Path(tempfile.mkdtemp(prefix="maven-"))
    (folder / "settings.xml").write_text(SETTINGS.format(port=server.server_port))
    environment = {**os.environ, "MAVEN_ARGS": f"-s {folder}/settings.xml -Dmaven.repo.local={folder}/repository"}
    script = f"cd {shlex.quote(str(places.WORKSPACE))} && {(places.TESTS / 'build.sh').read_text()}"
    with confine.started(["sh", "-c", script], folder, environment, sys.stdout.buffer, []) as build:
        return build.wait()


if __name__ == "__main__":
    sys.exit(main())
