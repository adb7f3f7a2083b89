"""The service as a container, built from the submission's Dockerfile by a Docker engine.

The container joins the grader's own network, so it finds the servers on its loopback and needs no other.
"""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import os
import re
import socket
import stat
import tarfile
import time
import uuid
from pathlib import Path
from typing import Any, Iterator, NamedTuple
from urllib.parse import urlencode

from taskmine_grader import places

from . import dockerfile, process

MAX_PROCESSES = 1024
# What a program needs to start as root and hand over to another user.
CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"]
MACHINE_TROUBLE = re.compile(r"no space left on device|toomanyrequests", re.IGNORECASE)


class EngineError(Exception):
    """The machine's failure, never the submission's."""


class _Connection(http.client.HTTPConnection):
    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(_socket_path())


class Build(NamedTuple):
    context: bytes
    base_images: list[str]
    network: str
    lacks_network: bool
    """Whether it runs commands, and the engine has no network for them but the host's."""


def prepare(plan: dict[str, Any]) -> Build:
    """Checks the Dockerfile and the engine, and takes the workspace as it is now."""
    path = places.WORKSPACE / "Dockerfile"
    refusal = dockerfile.refusal(path, plan["deploy"]["base_images"])
    if refusal:
        raise process.NotStarted("build", refusal, "")
    try:
        network = _network(has_bridge=_call("GET", "/networks/bridge")[0] == 200)
    except OSError as error:
        raise EngineError(f"no Docker engine answers ({error}); mount its socket, or set DOCKER_HOST") from error
    if os.geteuid() != 0 or is_open_to_all(Path(_socket_path())):
        raise EngineError(
            "submitted code could reach the Docker engine; grade as root, mount its socket in a folder that only "
            "root can enter, and set DOCKER_HOST"
        )
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        archive.add(places.WORKSPACE, ".", filter=_as_context)
    lacks_network = network == "none" and dockerfile.runs_commands(path)
    return Build(context.getvalue(), dockerfile.images(path), network, lacks_network)


def is_open_to_all(path: Path) -> bool:
    path = path.resolve()
    can_be_found = all(folder.stat().st_mode & stat.S_IXOTH for folder in path.parents)
    return can_be_found and bool(path.stat().st_mode & stat.S_IWOTH)


@contextlib.contextmanager
def built(plan: dict[str, Any], build: Build) -> Iterator[str]:
    """Gives the id of the submission's image."""
    for name in build.base_images:
        _pull_if_missing(name)
    options = {"rm": "1", "forcerm": "1", "memory": plan["deploy"]["memory_megabytes"] << 20}
    options["networkmode"] = build.network
    # Two gradings of the same files must not share the image that each removes.
    options["labels"] = json.dumps({**_labels(), "org.taskmine.grading": uuid.uuid4().hex})
    image = _build(build.context, options, plan["service"]["build_seconds"])
    try:
        yield image
    finally:
        # The image's parents stay, as the cache of the next build.
        _call("DELETE", f"/images/{image}?noprune=1")


@contextlib.contextmanager
def started(plan: dict[str, Any], image: str, variables: dict[str, str]) -> Iterator[process.Running]:
    service = plan["service"]
    limits = {
        "NetworkMode": f"container:{_own_id()}",
        "CapDrop": ["ALL"],
        "CapAdd": CAPABILITIES,
        "SecurityOpt": ["no-new-privileges"],
        "Memory": plan["deploy"]["memory_megabytes"] << 20,
        "PidsLimit": MAX_PROCESSES,
        "LogConfig": {"Type": "json-file", "Config": {"max-size": "8m"}},
    }
    words = [f"{name}={value}" for name, value in {**service["variables"], **variables}.items()]
    with process.launched({**service, "only_servers": True}, {}):
        body = {"Image": image, "Env": words, "Tty": True, "Labels": _labels(), "HostConfig": limits}
        status, text = _call("POST", "/containers/create", json.dumps(body).encode())
        if status != 201:
            raise _start_failure(text)
        place = f"/containers/{json.loads(text)['Id']}"
        try:
            running = process.Running(
                service["port"],
                lambda: bool(json.loads(_call("GET", f"{place}/json")[1])["State"]["Running"]),
                lambda: _call("GET", f"{place}/logs?stdout=1&stderr=1&tail=80")[1][-process.LOG_BYTES :],
            )
            for tries_left in reversed(range(process.START_TRIES)):
                status, text = _call("POST", f"{place}/start")
                if status != 204:
                    raise _start_failure(text)
                reason = running.wait(service["start_seconds"])
                if not reason:
                    break
                if running.is_alive() or not tries_left:
                    raise process.NotStarted("start", reason, running.log())
            running.wait(process.READY_SECONDS, running.is_ready)
            yield running
        finally:
            _call("DELETE", f"{place}?force=1&v=1")


def _network(has_bridge: bool) -> str:
    """The host's network has the host's own services, so a submission gets it only by the user's word."""
    if os.environ.get("TASKMINE_BUILD_NETWORK") == "host":
        return "host"
    if has_bridge:
        return "default"
    return "host" if os.environ.get("TASKMINE_OWN_FILES") == "1" else "none"


def _build(context: bytes, options: dict[str, Any], seconds: float) -> str:
    log = ""
    image = ""
    deadline = time.monotonic() + seconds
    with contextlib.closing(_Connection("engine", timeout=seconds)) as connection:
        connection.request("POST", f"/build?{urlencode(options)}", context)
        response = connection.getresponse()
        with contextlib.suppress(socket.timeout):
            while time.monotonic() < deadline:
                line = response.readline()
                if not line:
                    if not image:
                        raise EngineError("the engine stopped in the middle of the build")
                    return image
                event = json.loads(line)
                log = (log + event.get("stream", ""))[-process.LOG_BYTES :]
                image = event.get("aux", {}).get("ID", image)
                error = event.get("error") or event.get("message")
                if error:
                    # A step's error quotes its command, which is the submission's text.
                    if MACHINE_TROUBLE.search(error) and not re.match("The command|COPY|ADD|dockerfile", error):
                        raise EngineError(error)
                    raise process.NotStarted("build", "its image does not build", f"{log}\n{error}")
    raise process.NotStarted("build", f"its image was not built within {seconds:.0f} s", log)


def _as_context(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid = member.gid = 0
    # One time for all lets builds share layers. Maven copies no resource whose time is 0.
    member.mtime = 1_000_000_000
    member.uname = member.gname = ""
    return None if member.name == "./.git" else member


def _pull_if_missing(name: str) -> None:
    if _call("GET", f"/images/{name}/json")[0] != 200:
        text = _call("POST", f"/images/create?{urlencode({'fromImage': name})}", seconds=1800)[1]
        if _call("GET", f"/images/{name}/json")[0] != 200:
            raise EngineError(f"the base image {name} is missing and cannot be pulled: {text[-300:]}")


def _start_failure(text: str) -> Exception:
    if re.search(r"no command specified|exec: |exec format|unable to find (user|group)|not a directory", text.lower()):
        return process.NotStarted("start", "its container does not start", text)
    return EngineError(f"the engine cannot start a container: {text}")


def _socket_path() -> str:
    return os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock").partition("://")[2]


def _own_id() -> str:
    found = re.search(r"/containers/([0-9a-f]{64})/", Path("/proc/self/mountinfo").read_text())
    return found[1] if found else socket.gethostname()


def _labels() -> dict[str, str]:
    """The labels by which the containers of a killed grader are found."""
    return dict(json.loads(os.environ.get("TASKMINE_LABELS", "{}")))


def _call(method: str, path: str, body: bytes | None = None, seconds: float = 120) -> tuple[int, str]:
    with contextlib.closing(_Connection("engine", timeout=seconds)) as connection:
        connection.request(method, path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace")
