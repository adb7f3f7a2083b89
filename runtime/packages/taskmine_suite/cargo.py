"""Cargo, and the JSON of the standard test harness."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import time
from pathlib import Path
from typing import Any, Iterator, Sequence

from taskmine_grader import places

from .context import Question, RunContext, is_plain_file, numbered, relative

PREFIX = "taskmine_"
QUESTION = f"{PREFIX}check_"
QUESTION_END = "}) } // The check ends here."
CHECKS = ["assert!(1 > 2)", "assert_eq!(1, 2)", "assert_ne!(1, 1)"]


class Cargo:
    def __init__(self, context: RunContext, suite: dict[str, Any]) -> None:
        self._context = context
        self._appended = suite["appended"]
        self._programs: dict[str, tuple[str, Path, bool]] = {}
        self.errors: list[tuple[str, int]] = []
        self.marks: dict[str, set[int]] = {}
        self.keeps_files_apart = True
        self._files = suite["files"]
        self._without_questions: dict[str, bytes] = {}

    def add_questions(self, questions: Sequence[Question]) -> None:
        """A frame is a file, and the number of bytes that follow the end of the tests' module in it."""
        by_frame: dict[tuple[str, int], list[Question]] = {}
        for question in questions:
            file, _, digits = question.frame.rpartition("@")
            by_frame.setdefault((file, int(digits)), []).append(question)
        for file in sorted({file for file, _ in by_frame} | set(self._without_questions)):
            path = places.WORKSPACE / file
            if not is_plain_file(file):
                continue
            text = self._without_questions.setdefault(file, path.read_bytes())
            for distance in sorted((distance for own, distance in by_frame if own == file), reverse=True):
                at = len(text) - distance
                text = text[:at] + _as_tests(by_frame[file, distance]).encode() + text[at:]
            path.write_bytes(text)

    def faulty_questions(self) -> set[str]:
        faulty = set()
        for file, line in self.errors:
            if file in self._without_questions:
                before = b"\n".join((places.WORKSPACE / file).read_bytes().split(b"\n")[:line])
                last = before.rpartition(f"fn {QUESTION}".encode())[2]
                if last != before and QUESTION_END.encode() + b"\n" not in last:
                    faulty.add("check::" + last.partition(b"(")[0].decode())
        return faulty

    def observe(self, questions: Sequence[Question], is_traced: bool, **variables: str) -> None:
        list(self._run(self._files, is_traced, QUESTION, variables))

    def add_tripwires(self, files: list[str], name: str) -> None:
        tests = "".join(f"\n#[test] fn {name}_{number}() {{ {check}; }}\n" for number, check in enumerate(CHECKS))
        for file in {*self._appended, *(file for file in files if not re.search(r"(^|/)src/", file))}:
            path = places.WORKSPACE / file
            if is_plain_file(file):
                text = path.read_bytes()
                # Inside the hidden module, where a macro of the submission's could stand in for an assertion.
                path.write_bytes(
                    text.rstrip()[:-1] + tests.encode() + b"}\n" if file in self._appended else text + tests.encode()
                )

    def build(self) -> None:
        context = self._context
        now = time.time()
        self.errors = []
        self._programs = {}
        if (context.dependencies / "warm").is_dir() and not (context.folder / "target").exists():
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
        # A lint that the crate denies would stop the code that is added to it. Flags would rebuild all dependencies.
        wrapper = context.folder / "lenient"
        context.give(wrapper, '#!/bin/sh\nexec "$@" --cap-lints=warn\n')
        wrapper.chmod(0o755)
        printed = context.run(
            [*command, *sources],
            RUSTC_WORKSPACE_WRAPPER=str(wrapper),
            CARGO_TARGET_DIR=str(context.folder / "target"),
            CARGO_HOME=str(context.folder / "home"),
        )
        for message in _objects(printed):
            if message.get("executable") and message["profile"]["test"]:
                target = message["target"]
                self._programs[relative(target["src_path"])] = (
                    message["executable"],
                    Path(message["manifest_path"]).parent,
                    target["kind"] != ["test"],
                )
            elif message.get("reason") == "compiler-message" and message["message"]["level"] == "error":
                context.output = message["message"]["rendered"][:1500] + context.output
                for span in message["message"]["spans"]:
                    while span:
                        self.errors.append((relative(span["file_name"]), span["line_start"]))
                        span = (span["expansion"] or {}).get("span")

    def run(self, files: list[str], is_traced: bool) -> Iterator[tuple[str, dict[str, str]]]:
        return self._run(files, is_traced, None, {})

    def _run(
        self, files: list[str], is_traced: bool, only: str | None, more: dict[str, str]
    ) -> Iterator[tuple[str, dict[str, str]]]:
        """`only` is a part of the names of the tests to run."""
        trace = self._context.folder / "trace"
        for file, (program, folder, is_source) in sorted(self._programs.items()):
            if files and file not in files:
                continue
            # With one thread, tests would run on the main one, which has no test's name.
            command = [program, "-Zunstable-options", "--format=json", "--test-threads=2"]
            command += [only] if only else ["--skip", QUESTION, *[PREFIX] * is_source]
            variables = {"TASKMINE_TRACE": str(trace), **more} if is_traced else more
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
            for name, marks in self._context.take_marks().items():
                self.marks.setdefault(f"{file}::{_plain(name)}", set()).update(marks)
            yield file, numbered(file, [(_plain(str(end.get("name"))), _failure(end)) for end in ends])


def _as_tests(questions: Sequence[Question]) -> str:
    """Tests that never fail, and that only write what their programs show."""
    tests = [
        f"#[test] #[allow(warnings)] fn {QUESTION}{each.name}() {{ "
        f'taskmine_observer::observe("{each.name}", || {{\n{each.program}\n{QUESTION_END}\n'
        for each in questions
    ]
    return "\n" + Path(__file__).with_name("observer.rs").read_text() + "".join(tests)


def _failure(event: dict[str, Any]) -> str:
    said = re.sub(r"(?s)^.*?panicked at [^\n]*\n|\nnote: run with.*", "", str(event.get("stdout", "")))
    return "" if event["event"] == "ok" else said.strip() or "failed"


def _plain(name: str) -> str:
    return re.sub(rf"\b{PREFIX}", "", name, count=1)


def _objects(printed: str) -> Iterator[dict[str, Any]]:
    for line in printed.splitlines():
        with contextlib.suppress(ValueError, RecursionError):
            if line.startswith("{"):
                yield json.loads(line)
