"""Database servers: new and empty, on their usual ports of the loopback, and open to any password."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Callable

NOBODY = 65534
START_SECONDS = 90


def start(server: dict[str, Any], parent: Path) -> subprocess.Popen[bytes]:
    folder = parent / server["kind"]
    folder.mkdir()
    if os.geteuid() == 0:
        parent.chmod(0o755)
        os.chown(folder, NOBODY, NOBODY)
    command = _COMMANDS[server["kind"]](server, folder)
    log = parent / f"{server['kind']}.log"
    with log.open("wb") as output:
        child = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **_plainly(folder))
    deadline = time.monotonic() + START_SECONDS
    while not _is_ready(server, folder):
        if child.poll() is not None or time.monotonic() > deadline:
            child.kill()
            raise OSError(f"{server['kind']}: {log.read_text(errors='replace')[-800:]}")
        time.sleep(0.02)
    return child


def name_hosts(names: list[str]) -> None:
    """Under a harness that knows nothing of these names, root adds them."""
    hosts = Path("/etc/hosts")
    if names and os.access(hosts, os.W_OK) and "TASKMINE_WORKSPACE" not in os.environ:
        known = hosts.read_text().split()
        with contextlib.suppress(OSError), hosts.open("a") as file:
            file.writelines(f"127.0.0.1 {name}\n" for name in names if name not in known)


def _postgresql(server: dict[str, Any], folder: Path) -> list[str]:
    data = ["-D", str(folder / "data")]
    options = ["--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
    _prepare([_program("initdb"), *data, *options], folder)
    # An address without a user means the system's, who differs between the sandbox and a container.
    users = sorted({"root", "nobody", *server["users"]} - {"postgres"})
    lines = [f'CREATE ROLE "{name}" SUPERUSER LOGIN' for name in users]
    lines += [f'CREATE DATABASE "{name}"' for name in server["databases"] if name != "postgres"]
    _prepare([_program("postgres"), "--single", "-F", *data, "postgres"], folder, "\n".join(lines) + "\n")
    settings = ["shared_buffers=32MB", "dynamic_shared_memory_type=mmap", "timezone=UTC"]
    address = ["-h", "localhost", "-p", str(server["port"]), "-k", str(folder)]
    return [_program("postgres"), "-F", *data, *address, *(f"--{setting}" for setting in settings)]


def _mysql(server: dict[str, Any], folder: Path) -> list[str]:
    (folder / "data").mkdir()
    (folder / "data").chmod(0o777)
    (folder / "init.sql").write_text("".join(f"CREATE DATABASE `{name}`;\n" for name in server["databases"]))
    return [
        _program("mariadbd", "mysqld"),
        "--no-defaults",
        "--skip-grant-tables",
        "--bind-address=127.0.0.1",
        f"--port={server['port']}",
        f"--datadir={folder}/data",
        f"--socket={folder}/socket",
        f"--init-file={folder}/init.sql",
        "--character-set-server=utf8mb4",
        "--innodb-flush-log-at-trx-commit=0",
        "--innodb-log-file-size=8M",
        "--innodb-use-native-aio=0",
    ]


def _redis(server: dict[str, Any], _: Path) -> list[str]:
    return [_program("redis-server"), "--port", str(server["port"]), "--bind", "127.0.0.1", "--save", ""]


def _mongodb(server: dict[str, Any], folder: Path) -> list[str]:
    return [_program("mongod"), "--dbpath", str(folder), "--port", str(server["port"]), "--nounixsocket"]


_COMMANDS: dict[str, Callable[[dict[str, Any], Path], list[str]]] = {
    "postgresql": _postgresql,
    "mysql": _mysql,
    "redis": _redis,
    "mongodb": _mongodb,
}


def _is_ready(server: dict[str, Any], folder: Path) -> bool:
    """PostgreSQL and MySQL listen before they serve."""
    try:
        if server["kind"] == "postgresql":
            return "\nready" in (folder / "data" / "postmaster.pid").read_text()
        with socket.create_connection(("127.0.0.1", server["port"]), 5) as connection:
            return server["kind"] != "mysql" or bool(connection.recv(1))
    except OSError:
        return False


def _prepare(command: list[str], folder: Path, text: str = "") -> None:
    ran = subprocess.run(command, input=text.encode(), capture_output=True, check=False, **_plainly(folder))
    if ran.returncode != 0:
        raise OSError(ran.stderr.decode(errors="replace")[-800:])


def _plainly(folder: Path) -> dict[str, Any]:
    """How a server is started: not as root, which it refuses, and without the service's variables."""

    def drop_root() -> None:
        if os.geteuid() == 0:
            os.setgid(NOBODY)
            os.setuid(NOBODY)

    return {"cwd": folder, "env": {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}, "preexec_fn": drop_root}


def _program(*names: str) -> str:
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *glob.glob("/opt/servers/*/bin"),
        *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True),
    ]
    for name in names:
        found = shutil.which(name, path=os.pathsep.join(folders))
        if found:
            return found
    raise OSError(f"{names[0]} is not installed")
