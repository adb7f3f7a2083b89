"""node:test, Mocha, Jest, Vitest, tape and tap."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
from pathlib import Path
from typing import Any, Iterator, Sequence

from taskmine_grader import places, submission

from .context import Question, RunContext, numbered

HERE = Path(__file__).parent
ASSERTIONS = ["strictEqual(1, 2)", "deepStrictEqual([1], [2])", "equal(1, 2)", "deepEqual([1], [2])", "ok(false)"]
EXPECTATIONS = ["(1).toBe(2)", "([1]).toEqual([2])", "([1]).toStrictEqual([2])"]
IMPORT = re.compile(r"""(?m)^import\b(?:[^;'"]*?\bfrom)?\s*(['"])[^'"\n]+\1(?: (?:with|assert) \{[^}]*\})?""")
# Far above any task's limit, so that the runner's own never applies.
MILLISECONDS = 86_400_000
FIND_FAULTY = """
for (const [id, program] of Object.entries(require(process.argv[1]))) {
  try { Function(`"use strict"; async () => {\\n${program.replaceAll("import.meta", "meta")}\\n}`); }
  catch { console.log(id); }
}
"""
TAPS = ["equal(1, 2)", "same([1], [2])", "ok(false)"]


class Node:
    def __init__(self, context: RunContext, suite: dict[str, Any]) -> None:
        self._context = context
        self._name = suite["runner"]
        self._flags = " ".join(argument for argument in suite["arguments"] if argument.startswith("--experimental"))
        self._arguments = [argument for argument in suite["arguments"] if not argument.startswith("--experimental")]
        self._variables: dict[str, str] = suite.get("variables", {})
        self._links: dict[str, str] = suite.get("links", {})
        self._report = context.folder / "report"
        self.errors: list[tuple[str, int]] = []
        self.marks: dict[str, set[int]] = {}
        self.keeps_files_apart = self._name != "mocha"
        self._questions: Sequence[Question] = []

    def add_questions(self, questions: Sequence[Question]) -> None:
        self._questions = questions
        for frame in {question.frame for question in questions}:
            tests = (places.WORKSPACE / frame).read_text(encoding="utf-8", errors="surrogateescape")
            own = [question for question in questions if question.frame == frame]
            self._context.give(places.WORKSPACE / _file_of_questions(frame), _with_questions(self._name, tests, own))

    def faulty_questions(self) -> set[str]:
        """One that does not parse would take its whole file along. Only Node's own syntax can be tried."""
        plain = {each.id: each.program for each in self._questions if each.frame.endswith((".js", ".mjs", ".cjs"))}
        listed = self._context.folder / "programs.json"
        self._context.give(listed, json.dumps(plain))
        return set(self._context.run(["node", "-e", FIND_FAULTY, str(listed)]).split())

    def observe(self, questions: Sequence[Question], is_traced: bool, **variables: str) -> None:
        files = sorted({_file_of_questions(question.frame) for question in questions})
        observer = (HERE / "observer.cjs").read_text() + "\nreturn observeAll;"
        list(self.run(files, is_traced, TASKMINE_OBSERVER=observer, **variables))

    def add_tripwires(self, files: list[str], name: str) -> None:
        for path in (places.WORKSPACE / file for file in files):
            text = path.read_text(encoding="utf-8", errors="surrogateescape")
            is_module = path.suffix == ".mjs" or bool(re.search(r"(?m)^import\b", text))
            # A line of TypeScript that ts-jest cannot type would fail the whole file.
            added = "".join(
                f"\n// @ts-ignore\n;{tripwire}" for tripwire in _tripwires(self._name, text, is_module, name)
            )
            path.write_text(text + added + "\n", encoding="utf-8", errors="surrogateescape")

    def build(self) -> None:
        for name in ("jest.cjs", "node.mjs", "mocha.cjs", "tape.cjs"):
            shutil.copy(HERE / name, self._context.folder)
        # A real folder, since Vite writes there, and configurations name paths in it.
        own = places.WORKSPACE / "node_modules"
        submission.remove(own)
        own.mkdir()
        for package in (self._context.dependencies / "node_modules").glob("*"):
            # A member of the workspace may have to go into a scope's folder.
            is_shared = any(name.startswith(f"{package.name}/") for name in self._links)
            for path in package.iterdir() if is_shared else [package]:
                _link(own / path.relative_to(package.parent), path)
        for name, folder in self._links.items():
            _link(own / name, places.WORKSPACE / folder)

    def run(self, files: list[str], is_traced: bool, **more: str) -> Iterator[tuple[str, dict[str, str]]]:
        traces = self._context.folder / "trace-"
        variables = {**self._variables, "NODE_OPTIONS": self._flags, "TASKMINE_REPORT": str(self._report), **more}
        variables.update(
            TASKMINE_MARKER=(HERE / "marker.cjs").read_text() + "\nreturn mark;",
            TASKMINE_TRACE=str(traces) if is_traced else "",
        )
        together = self._name in ("jest", "vitest", "mocha")
        for batch in [files] if together else [[file] for file in files]:
            printed = self._context.run(self._command(batch), places.WORKSPACE, **variables)
            report = self._context.take(self._report)
            rows = (
                _of_jest(report)
                if self._name in ("jest", "vitest")
                else _of_tap(printed)
                if self._name == "tap"
                else _of_lines(report)
            )
            for trace in list(self._context.folder.glob(traces.name + "*")):
                self._read_trace(self._context.take(trace))
            for file in batch:
                path = str((places.WORKSPACE / file).resolve())
                own = [(title, failure) for place, title, failure in rows if not together or place == path]
                self._context.output += "".join(f"{file}: {failure[:600]}\n" for title, failure in own if not title)
                yield file, numbered(file, [file for file in own if file[0]])

    def _command(self, files: list[str]) -> list[str]:
        folder = self._context.folder
        report = self._report
        paths = [f"./{file}" for file in files]
        program = [str(self._context.dependencies / "node_modules" / ".bin" / self._name), *self._arguments]
        return {
            "jest": [
                "node",
                f"{folder}/jest.cjs",
                str(self._context.dependencies / "node_modules" / "jest"),
                *self._arguments,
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
            if re.fullmatch(r"[0-9]{1,9}", word):
                self.marks.setdefault(test, set()).add(int(word))
            else:
                test = word


def _file_of_questions(frame: str) -> str:
    """It lies beside the test file and ends like it, so that its imports hold and the runner takes it."""
    folder, slash, name = frame.rpartition("/")
    return f"{folder}{slash}taskmine.{name}"


def _with_questions(runner: str, tests: str, questions: Sequence[Question]) -> str:
    """A file with the imports of `tests`, which runs the programs."""
    lines = ["// @ts-nocheck", *(found[0] + ";" for found in IMPORT.finditer(tests)), "const __programs = {"]
    lines += [f'"{each.name}": async (show, showError, done) => {{\n{each.program}\n}},' for each in questions]
    # It is built with `Function`, since the file may be a module of either kind.
    observe = "Function('process', process.env.TASKMINE_OBSERVER || 'return () => {}')(process)(__programs)"
    calls = {
        "vitest": f"import {{ it as __it }} from 'vitest';\n__it('checks', () => {observe}, {MILLISECONDS});",
        "jest": f"it('checks', () => {observe}, {MILLISECONDS});",
        "mocha": f"(globalThis.it || test)('checks', function () {{ this.timeout(0); return {observe}; }});",
    }
    return "\n".join([*lines, "};", calls.get(runner, f"Promise.resolve({observe}).then(() => process.exit(0));"), ""])


def _tripwires(runner: str, text: str, is_module: bool, name: str) -> list[str]:
    """Lines of JavaScript, with a failing test for each common assertion of the libraries that the file uses."""
    lines: list[str] = []

    def load(module: str, whole: str = "") -> str:
        alias = f"__taskmine{len(lines)}"
        lines.append(f"import {whole}{alias} from '{module}';" if is_module else f"var {alias} = require('{module}');")
        return alias

    if runner in ("tape", "tap"):
        test = load(runner) + ".test"
        given = "t"
        checks = [f"t.{check}; t.end()" for check in TAPS]
    else:
        own = {"vitest": "vitest", "jest": "@jest/globals" if "@jest/globals" in text else ""}.get(runner)
        home = load(own, "* as ") + "." if own else ""
        test = (
            load("node:test") if runner == "node" else f"{home}it" if own else "(typeof it === 'function' ? it : test)"
        )
        if runner == "mocha" and re.search(r"\b(it|describe|context)\.only\(", text):
            test += ".only"
        given = "t" if runner == "node" else ""
        module = load("assert", "* as " if runner == "jest" else "")
        asserters = [module, f"{module}.strict"] + (["t.assert"] if "t.assert" in text and given else [])
        checks = [f"{asserter}.{check}" for asserter in asserters for check in ASSERTIONS]
        checks += [f"{home}expect{check}" for check in EXPECTATIONS if runner in ("jest", "vitest")]
    if re.search(r"""['"]chai['"]""", text) and not given:
        chai = load("chai", "* as ")
        checks += [f"{chai}.expect(1).to.equal(2)", f"{chai}.assert.equal(1, 2)"]
    return lines + [
        f"{test}('{name} {number}', function ({given}) {{ {check} }});" for number, check in enumerate(checks)
    ]


def _of_lines(report: str) -> list[tuple[str, str, str]]:
    """Our own reporters' lines. Without the last, the run was cut short and nothing counts."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        *rows, last = map(json.loads, report.splitlines())
        if last == "end":
            return [(str(file), " > ".join(titles), str(failure)) for file, titles, failure in rows]
    return []


def _of_jest(report: str) -> list[tuple[str, str, str]]:
    rows = []
    with contextlib.suppress(ValueError, TypeError, LookupError, RecursionError):
        for file in json.loads(report)["testResults"]:
            rows += [(file["name"], "", file.get("message") or "")] if not file["assertionResults"] else []
            for assertion in file["assertionResults"]:
                failure = (
                    ""
                    if assertion["status"] == "passed"
                    else "".join(assertion.get("failureMessages") or [assertion["status"]])
                )
                rows.append(
                    (
                        file["name"],
                        " > ".join(filter(None, [*assertion["ancestorTitles"], assertion["title"]])),
                        failure,
                    )
                )
    return [(str(file), title, str(failure)) for file, title, failure in rows]


def _of_tap(printed: str) -> list[tuple[str, str, str]]:
    rows: list[tuple[str, str, str]] = []
    open_tests: list[tuple[int, str]] = []
    for indent, title, verdict, rest in re.findall(r"(?m)^( *)(?:# Subtest: (.*)|(ok|not ok) \d+(.*))$", printed):
        if title:
            open_tests.append((len(indent), title))
        elif open_tests and len(indent) <= open_tests[-1][0]:
            failure = "AssertionError" if verdict != "ok" or re.search(r"(?i)# (skip|todo)", rest) else ""
            rows.append(("", " > ".join(open_test[1] for open_test in open_tests), failure))
            open_tests.pop()
    return rows if re.search(r"(?m)^1\.\.\d+", printed) else []


def _link(place: Path, target: Path) -> None:
    place.parent.mkdir(exist_ok=True)
    place.unlink(missing_ok=True)
    place.symlink_to(target)
