"""node:test, Mocha, Jest, Vitest, tape and tap."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
from pathlib import Path
from typing import Any, Iterator

from taskmine_grader import places

from .shop import Shop, numbered

HERE = Path(__file__).parent
OWN = "__taskmine"
# For each runner: the module that gives its `test`, and checks that must fail.
ASSERTIONS = ["{0}a.strictEqual(1, 2)", "{0}a.deepStrictEqual([1], [2])", "{0}a.equal(1, 2)", "{0}a.ok(false)"]
EXPECTATIONS = ["expect(1).toBe(2)", "expect([1]).toEqual([2])", "expect([1]).toStrictEqual([2])"]
TAPS = ["t.equal(1, 2); t.end()", "t.same([1], [2]); t.end()", "t.deepEqual([1], [2]); t.end()", "t.ok(false); t.end()"]


class Node:
    def __init__(self, shop: Shop, suite: dict[str, Any]) -> None:
        self._shop, self._name = shop, suite["runner"]
        self._flags = " ".join(it for it in suite["arguments"] if it.startswith("--experimental"))
        self._arguments = [it for it in suite["arguments"] if not it.startswith("--experimental")]
        self._report = shop.folder / "report"
        self.errors: list[tuple[str, int]] = []
        self.marks: dict[str, set[int]] = {}

    def add_tripwires(self, files: list[str], name: str) -> None:
        for path in (places.WORKSPACE / it for it in files):
            text = path.read_text(encoding="utf-8", errors="surrogateescape")
            is_module = path.suffix == ".mjs" or re.search(r"(?m)^import\b", text)

            def load(alias: str, module: str, is_module: object = is_module) -> str:
                return (
                    f"import {OWN}{alias} from '{module}';" if is_module else f"var {OWN}{alias} = require('{module}');"
                )

            heads, test, given, checks = "", "it", "", [it.format(OWN) for it in ASSERTIONS]
            if self._name in ("jest", "vitest"):
                module, checks = "vitest" if self._name == "vitest" else "@jest/globals", EXPECTATIONS
                if self._name == "vitest" or module in text:
                    names = f"{{ it as {OWN}t, expect as {OWN}e }}"
                    heads, test = (
                        f"import {names} from '{module}';" if is_module else "",
                        f"{OWN}t" if is_module else "it",
                    )
                    checks = [it.replace("expect", f"{OWN}e") for it in checks] if is_module else checks
            elif self._name in ("tape", "tap"):
                heads, test, given, checks = load("t", self._name), f"{OWN}t.test", "t", TAPS
            else:
                heads = load("a", "assert") + (load("t", "node:test") if self._name == "node" else "")
                test = f"{OWN}t" if self._name == "node" else "(typeof it === 'function' ? it : test)"
            tests = [f"{test}('{name} {number}', function ({given}) {{ {it} }});" for number, it in enumerate(checks)]
            # A line of TypeScript that ts-jest cannot type would fail the whole file.
            added = "".join(f"\n// @ts-ignore\n;{line}" for line in [heads, *tests])
            path.write_text(text + added + "\n", encoding="utf-8", errors="surrogateescape")

    def build(self) -> None:
        for name in ("node.mjs", "mocha.cjs", "tape.cjs"):
            shutil.copy(HERE / name, self._shop.folder)
        # A real folder, since Vite writes there, and configurations name paths in it.
        own = places.WORKSPACE / "node_modules"
        own.mkdir(exist_ok=True)
        for package in (self._shop.dependencies / "node_modules").glob("*"):
            (own / package.name).symlink_to(package)

    def run(self, files: list[str], is_traced: bool) -> Iterator[tuple[str, dict[str, str]]]:
        traces = self._shop.folder / "trace-"
        variables = {"NODE_OPTIONS": self._flags, "TASKMINE_REPORT": str(self._report)}
        variables.update(
            TASKMINE_MARKER=(HERE / "marker.cjs").read_text() + "\nreturn mark;",
            TASKMINE_TRACE=str(traces) if is_traced else "",
        )
        together = self._name in ("jest", "vitest", "mocha")
        for batch in [files] if together else [[it] for it in files]:
            printed = self._shop.run(self._command(batch), places.WORKSPACE, **variables)
            report = self._shop.take(self._report)
            rows = (
                _of_jest(report)
                if self._name in ("jest", "vitest")
                else _of_tap(printed)
                if self._name == "tap"
                else _of_lines(report)
            )
            for trace in list(self._shop.folder.glob(traces.name + "*")):
                self._read_trace(self._shop.take(trace))
            for file in batch:
                path = str((places.WORKSPACE / file).resolve())
                own = [(title, failure) for place, title, failure in rows if not together or place == path]
                self._shop.output += "".join(f"{file}: {failure[:600]}\n" for title, failure in own if not title)
                yield file, numbered(file, [it for it in own if it[0]])

    def _command(self, files: list[str]) -> list[str]:
        folder, report, paths = self._shop.folder, self._report, [f"./{it}" for it in files]
        program = [str(self._shop.dependencies / "node_modules" / ".bin" / self._name), *self._arguments]
        return {
            "jest": [
                *program,
                "--ci",
                "-i",
                "--coverage=false",
                "--watchman=false",
                "--bail=0",
                "--forceExit",
                f"--cacheDirectory={folder}/cache",
                "--json",
                f"--outputFile={report}",
                "--runTestsByPath",
                *paths,
            ],
            "vitest": [
                *program,
                "run",
                "--coverage.enabled=false",
                "--reporter=json",
                f"--outputFile={report}",
                *files,
            ],
            "mocha": [*program, "--reporter", f"{folder}/mocha.cjs", *paths],
            "node": [
                "node",
                *self._arguments,
                f"--test-reporter={folder}/node.mjs",
                f"--test-reporter-destination={report}",
                *paths,
            ],
            "tape": ["node", *self._arguments, "-r", f"{folder}/tape.cjs", *paths],
            "tap": ["node", *self._arguments, *paths],
        }[self._name]

    def _read_trace(self, text: str) -> None:
        test = ""
        for word in text.split():
            if word.isdecimal():
                self.marks.setdefault(test, set()).add(int(word))
            else:
                test = word


def _of_lines(report: str) -> list[tuple[str, str, str]]:
    """Our own reporters' lines. Without the last, the run was cut short and nothing counts."""
    with contextlib.suppress(ValueError, TypeError):
        *rows, last = map(json.loads, report.splitlines())
        if last == "end":
            return [(str(file), " > ".join(titles), str(failure)) for file, titles, failure in rows]
    return []


def _of_jest(report: str) -> list[tuple[str, str, str]]:
    rows = []
    with contextlib.suppress(ValueError, TypeError, LookupError):
        for file in json.loads(report)["testResults"]:
            rows += [(file["name"], "", file.get("message") or "")] if not file["assertionResults"] else []
            for it in file["assertionResults"]:
                failure = "" if it["status"] == "passed" else "".join(it.get("failureMessages") or [it["status"]])
                rows.append((file["name"], " > ".join(filter(None, [*it["ancestorTitles"], it["title"]])), failure))
    return rows


def _of_tap(printed: str) -> list[tuple[str, str, str]]:
    rows: list[tuple[str, str, str]] = []
    open_tests: list[tuple[int, str]] = []
    for indent, title, verdict, rest in re.findall(r"(?m)^( *)(?:# Subtest: (.*)|(ok|not ok) \d+(.*))$", printed):
        if title:
            open_tests.append((len(indent), title))
        elif open_tests and len(indent) <= open_tests[-1][0]:
            failure = "AssertionError" if verdict != "ok" or re.search(r"(?i)# (skip|todo)", rest) else ""
            rows.append(("", " > ".join(it[1] for it in open_tests), failure))
            open_tests.pop()
    return rows if re.search(r"(?m)^1\.\.\d+", printed) else []
