"""Runs each recorded script on its own, away from any test, and notes what it really prints."""

from __future__ import annotations

import contextlib
import gc
import importlib
import io
import itertools
import json
import os
import re
import signal
import sys
import warnings
from types import FrameType
from typing import Any, Iterator

from taskmine_grader import runner

from .chance import is_draw
from .spelling import project_modules

MAX_OUTPUT = 300
MAX_YIELDED = 12
SCRIPT_SECONDS = 5
# Addresses and paths differ from run to run and from machine to machine.
UNREPEATABLE = re.compile(r"0x[0-9a-f]{6,}|[0-9a-f]{10,}>|/tmp/|/testbed|/opt/|/usr/")


def main() -> None:
    request, record = runner.enter()
    warnings.simplefilter("ignore")
    files = {os.path.join(request["workspace"], path): path for path in request["sources"]}
    for module in request["modules"]:
        with contextlib.suppress(BaseException):
            importlib.import_module(module)
    # Otherwise a fork's first collection would copy all of the memory.
    gc.freeze()
    played = [(script, example) for script in request["scripts"] for example in _in_fork(script, files)]
    record.add("extra", name="scripts", value=[script for script, _ in played])
    record.add("extra", name="examples", value=[example for _, example in played])
    record.add("extra", name="exports", value=_exports(set(files)))
    record.add("end")
    os._exit(0)


def _exports(files: set[str]) -> dict[str, str]:
    """For `module.name`, the shortest parent package that offers the same object under that name."""
    modules = dict(project_modules(files))
    exports = {}
    for module_name, module in modules.items():
        parents = [name for name in modules if module_name.startswith(f"{name}.")]
        for name, value in list(vars(module).items()):
            offering = [parent for parent in parents if callable(value) and vars(modules[parent]).get(name) is value]
            if offering:
                exports[f"{module_name}.{name}"] = offering[0]
    return exports


def _in_fork(script: list[Any], files: dict[str, str]) -> Iterator[dict[str, Any]]:
    source, sink = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(SCRIPT_SECONDS)
            os.write(sink, json.dumps(_play(script[0], script[1], script[2], files)).encode())
        finally:
            os._exit(0)
    os.close(sink)
    with os.fdopen(source, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    example = json.loads(answer or "null")
    if example is not None:
        yield {**example, "test": script[3], "test_calls": script[4]}


def _play(imports: list[str], statements: list[str], raises: bool, files: dict[str, str]) -> dict[str, Any] | None:
    scope: dict[str, Any] = {"__name__": "__main__"}
    exec("\n".join(imports), scope)
    ran: dict[tuple[str, int], None] = {}

    has_drawn = False

    def note(frame: FrameType, event: str, argument: object) -> None:
        nonlocal has_drawn
        has_drawn |= is_draw(event, argument)
        if event == "call" and frame.f_code.co_filename in files:
            ran[files[frame.f_code.co_filename], frame.f_code.co_firstlineno] = None

    lines = []
    everything: set[tuple[str, int]] = set()
    for index, statement in enumerate(statements):
        last = index == len(statements) - 1
        ran.clear()
        sys.setprofile(note)
        code, output, raised = _run(statement, scope)
        sys.setprofile(None)
        # An exception that the test did not see comes from how the call was spelt.
        if raised != (raises and last) or len(output) > MAX_OUTPUT or UNREPEATABLE.search(code + output):
            return None
        lines.append({"code": code, "output": output})
        everything.update(ran)
    # Two runs can agree by chance, and a correct solution may draw in another way.
    if has_drawn or not lines[-1]["output"]:
        return None
    return {"imports": imports, "lines": lines, "raises": raises, "ran": sorted(everything), "last_ran": list(ran)}


def _run(statement: str, scope: dict[str, Any]) -> tuple[str, str, bool]:
    """The statement as it is shown, what a prompt would print for it, and whether it raised."""
    try:
        code = compile(statement, "<example>", "eval")
    except SyntaxError:
        code = compile(statement, "<example>", "exec")
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            value = eval(code, scope)
            if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
                statement = f"list({statement})"
                value = list(itertools.islice(value, MAX_YIELDED + 1))
                if len(value) > MAX_YIELDED:
                    return statement, "", False
        return statement, (printed.getvalue() + ("" if value is None else repr(value))).rstrip("\n"), False
    except Exception as error:
        summary = f"{type(error).__name__}: {error}".rstrip(": ")
        return statement, f"Traceback (most recent call last):\n  ...\n{summary}", True


if __name__ == "__main__":
    main()
