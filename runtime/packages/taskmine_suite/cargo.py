"""Cargo, and the JSON of the standard test harness."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import time
from pathlib import Path
from typing import Any, Iterator

from taskmine_grader import places

from .context import RunContext, numbered

PREFIX = "taskmine_"
CHECKS = ["assert!(1 > 2)", "assert_eq!(1, 2)", "assert_ne!(1, 1)"]


class Cargo:
    def __init__(self, context: RunContext, suite: dict[str, Any]) -> None:
        self._context = context
        self._appended = suite["appended"]
        self._programs: dict[str, tuple[str, Path, bool]] = {}
        self.errors: list[tuple[str, int]] = []
        self.marks: dict[str, set[int]] = {}
        self.keeps_files_apart = True

    def add_tripwires(self, files: list[str], name: str) -> None:
        tests = "".join(f"\n#[test] fn {name}_{number}() {{ {check}; }}\n" for number, check in enumerate(CHECKS))
        for file in {*self._appended, *(file for file in files if not re.search(r"(^|/)src/", file))}:
            path = places.WORKSPACE / file
            if path.is_file() and path.resolve() == places.WORKSPACE.resolve() / file:
                text = path.read_bytes()
                # Inside the hidden module, where a macro of the submission's could stand in for an assertion.
                path.write_bytes(
                    text.rstrip()[:-1] + tests.encode() + b"}\n" if file in self._appended else text + tests.encode()
                )

    def build(self) -> None:
        context = self._context
        now = time.time()
        if (context.dependencies / "warm").is_dir():
            # All files get the same time, so that Cargo takes none for outdated.
            shutil.copytree(
                context.dependencies / "warm",
                context.folder / "target",
                copy_function=lambda old, new: os.utime(shutil.copy(old, new), (now, now)),
            )
        sources = [
            "--config",
            'source.crates-io.replace-with="own"',
            "--config",
            f"source.own.directory='{context.dependencies}/vendor'",
        ]
        command = ["cargo", "build", "--offline", "--workspace", "--tests", "--keep-going", "--message-format=json"]
        printed = context.run(
            [*command, *sources],
            CARGO_TARGET_DIR=str(context.folder / "target"),
            CARGO_HOME=str(context.folder / "home"),
        )
        for message in _objects(printed):
            if message.get("executable") and message["profile"]["test"]:
                target = message["target"]
                self._programs[_relative(target["src_path"])] = (
                    message["executable"],
                    Path(message["manifest_path"]).parent,
                    target["kind"] != ["test"],
                )
            elif message.get("reason") == "compiler-message" and message["message"]["level"] == "error":
                context.output = message["message"]["rendered"][:1500] + context.output
                for span in message["message"]["spans"]:
                    while span:
                        self.errors.append((_relative(span["file_name"]), span["line_start"]))
                        span = (span["expansion"] or {}).get("span")

    def run(self, files: list[str], is_traced: bool) -> Iterator[tuple[str, dict[str, str]]]:
        trace = self._context.folder / "trace"
        for file, (program, folder, is_source) in sorted(self._programs.items()):
            if files and file not in files:
                continue
            # With one thread, tests would run on the main one, which has no test's name.
            command = [program, "-Zunstable-options", "--format=json", "--test-threads=2", *[PREFIX] * is_source]
            variables = {"TASKMINE_TRACE": str(trace)} if is_traced else {}
            printed = self._context.run(
                command, folder, RUSTC_BOOTSTRAP="1", CARGO_MANIFEST_DIR=str(folder), **variables
            )
            events = list(_objects(printed))
            has_ended = bool(events) and events[-1].get("type") == "suite" and events[-1].get("event") != "started"
            ends = [
                event
                for event in events
                if has_ended and event.get("type") == "test" and event.get("event") in ("ok", "failed")
            ]
            for mark, name in re.findall(r"(?m)^(\d+) (.*)$", self._context.take(trace)):
                self.marks.setdefault(f"{file}::{_plain(name)}", set()).add(int(mark))
            yield file, numbered(file, [(_plain(str(end.get("name"))), _failure(end)) for end in ends])


def _failure(event: dict[str, Any]) -> str:
    said = re.sub(r"(?s)^.*?panicked at [^\n]*\n|\nnote: run with.*", "", str(event.get("stdout", "")))
    return "" if event["event"] == "ok" else said.strip() or "failed"


def _plain(name: str) -> str:
    return re.sub(rf"\b{PREFIX}", "", name, count=1)


def _relative(path: str) -> str:
    return os.path.relpath(os.path.realpath(places.WORKSPACE / path), places.WORKSPACE.resolve())


def _objects(printed: str) -> Iterator[dict[str, Any]]:
    for line in printed.splitlines():
        with contextlib.suppress(ValueError, RecursionError):
            if line.startswith("{"):
                yield json.loads(line)
