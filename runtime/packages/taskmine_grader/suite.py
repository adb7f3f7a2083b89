"""Starts the runner, confined, and reads the record that it writes. Printed text decides nothing."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import IO, Any

from . import confine, cores, places

OUTPUT_TAIL_BYTES = 64 << 10
IMPORT_SECONDS = 30
STANDARD = {"PYTHONHASHSEED": "0", "TZ": "UTC"}
SHIFTED = {"PYTHONHASHSEED": "4711", "TZ": "XST-5:45"}
# The programs that the official image and most machines both have. Tests may rely on no others.
PLAIN_PROGRAMS = """
    awk basename bash cat chmod cmp cp cut date dd diff dirname du echo env expr false find git grep gzip head hostname
    id ln ls mkdir mkfifo mktemp mv od printenv printf pwd readlink realpath rm rmdir sed seq sh sleep sort stat stty
    tail tar tee test timeout touch tr true uname uniq wc which whoami xargs yes
"""


class Run:
    """What one run of the suite reported."""

    def __init__(self) -> None:
        self.timed_out = False
        self.was_killed = False
        self.exit_code: int | None = None
        self.finished = False
        self.started: list[str] = []
        self.collection_errors: dict[str, str] = {}
        self.extras: dict[str, Any] = {}
        self._passed_phases: dict[str, set[str]] = {}
        self._setbacks: dict[str, tuple[str, str]] = {}

    def result(self, test: str) -> tuple[str, str]:
        """The outcome and its message. A test passes only if it ran to its end and all its reports passed."""
        if test in self._setbacks:
            return self._setbacks[test]
        if test in self._passed_phases:
            complete = {"call", "teardown"} <= self._passed_phases[test]
            return ("passed", "") if complete else ("unfinished", "the test did not finish")
        for collector, message in self.collection_errors.items():
            if test.startswith(collector):
                return "missing", message
        return "missing", "the test did not run"

    def take(self, event: dict[str, Any]) -> None:
        kind = event["event"]
        if kind == "start":
            self.started.append(event["test"])
            self._passed_phases.setdefault(event["test"], set())
        elif kind == "report" and event["outcome"] == "passed":
            self._passed_phases.setdefault(event["test"], set()).add(event["phase"])
        elif kind == "report":
            self._setbacks.setdefault(event["test"], (_text(event["outcome"]), _text(event["message"])))
        elif kind == "collection_error":
            self.collection_errors[_text(event["collector"])] = _text(event["message"])
        elif kind == "extra":
            self.extras[event["name"]] = event["value"]
        elif kind == "end":
            self.finished = True


def run(request: dict[str, Any], seconds: float, module: str = "taskmine_grader.runner") -> Run:
    """Runs `module` on `request` in a process of its own, and prints the end of its output."""
    # A fixed name keeps this folder out of what differs between two runs.
    home = Path(tempfile.gettempdir(), "taskmine")
    shutil.rmtree(home, ignore_errors=True)
    # An earlier run may have left a link there, or a folder that cannot be emptied.
    if os.path.lexists(home):
        home.rename(home.with_name(f"taskmine-{os.urandom(8).hex()}"))
    home.mkdir()
    _copy_packages(home)
    result = Run()
    with tempfile.TemporaryFile() as record, tempfile.TemporaryFile() as output:
        request = {**request, "record_fd": record.fileno(), "workspace": str(places.WORKSPACE)}
        (home / "request.json").write_text(json.dumps(request), encoding="ascii")
        command = [sys.executable, "-m", module]
        environment = _environment(request, home)
        with contextlib.ExitStack() as stack:
            stack.callback(_print_tail, output)
            stack.enter_context(cores.only_one(request["shifted"]))
            child = stack.enter_context(confine.started(command, home, environment, output, [record.fileno()]))
            result.timed_out = not confine.wait(child, seconds)
            result.was_killed = confine.was_killed(child)
            result.exit_code = child.returncode
        record.seek(0)
        for line in record:
            try:
                result.take(json.loads(line))
            except Exception:
                # The tests share this file. Whatever they wrote to it, it is their failure and not the grader's.
                result.finished = False
                break
    return result


def observe(request: dict[str, Any], setting: dict[str, Any], questions: list[dict[str, str]], seconds: float) -> Run:
    """Has the workspace's code answer the questions. The answers are the run's `extras`."""
    if not questions:
        nothing = Run()
        nothing.finished = True
        return nothing
    return run({**request, "setting": setting, "questions": questions}, seconds, "taskmine_grader.observer")


def check_runner(request: dict[str, Any]) -> None:
    """Raises an error unless the runner and pytest can be loaded."""
    command = [sys.executable, "-c", "from taskmine_grader.runner import run_pytest"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        home = Path(folder)
        _copy_packages(home)
        with confine.started(command, home, _environment(request, home), output, []) as child:
            if confine.wait(child, IMPORT_SECONDS) and child.returncode == 0:
                return
        output.seek(0)
        cause = output.read().decode(errors="replace").strip().rpartition("\n")[2]
    raise OSError(f"the test runner does not start: {cause}")


def _copy_packages(home: Path) -> None:
    for package in places.TESTS.glob("taskmine_*"):
        shutil.copytree(package, home / package.name)


def _environment(request: dict[str, Any], home: Path) -> dict[str, str]:
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{_link_programs(home / 'bin', request['programs'])}",
        "HOME": str(home),
        "USER": "nobody",
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        **request["env"],
        **(SHIFTED if request["shifted"] else STANDARD),
    }
    if not places.SANDBOXED:
        environment.update({name: os.environ[name] for name in ("PYTHONPATH", "TMPDIR") if name in os.environ})
    return environment


def _link_programs(folder: Path, more: list[str]) -> Path:
    folder.mkdir()
    for name in {*PLAIN_PROGRAMS.split(), *more}:
        program = shutil.which(name)
        if program:
            (folder / name).symlink_to(program)
    return folder


def _print_tail(output: IO[bytes]) -> None:
    output.seek(max(0, output.seek(0, os.SEEK_END) - OUTPUT_TAIL_BYTES))
    sys.stdout.buffer.write(output.read())
    sys.stdout.flush()


def _text(value: object) -> str:
    return str(value)[:1000].encode(errors="replace").decode()
