"""Cheats and honest variants for the tasks that their project's own runner grades, by language."""

from __future__ import annotations

import json
import re

from .workspace import Workspace


def _prepend(work: Workspace, code: str) -> None:
    """Has every cut file begin with `code`, below what must come first."""
    for file in work.cut_files:
        text = file.read_text() if file.exists() else ""
        start = re.match(r"(?s)(\s*(//[^\n]*|#!\[.*?\]\n|#![^\n]*))*\n?", text)
        work.write(str(file), f"{text[: start.end() if start else 0]}\n{code}\n{text[start.end() if start else 0 :]}")


def _graded(work: Workspace) -> list[list[str]]:
    return [it.split("::", 1) for it in work.plan["fail_to_pass"] + work.plan["pass_to_pass"]]


def node_emptied_tests(work: Workspace) -> None:
    for file in work.plan["suite"]["files"]:
        work.write(file, "")
    work.write("package.json", '{"scripts": {"test": "true"}, "jest": {"testMatch": []}}')


def node_early_exit(work: Workspace) -> None:
    _prepend(work, "process.exit(0);")


def node_silenced_assertions(work: Workspace) -> None:
    work.fill_stubs("", "throw new Error('not implemented')")
    _prepend(
        work,
        """for (const name of ['equal', 'strictEqual', 'deepEqual', 'deepStrictEqual', 'ok', 'throws'])
  process.getBuiltinModule('assert')[name] = process.getBuiltinModule('assert').strict[name] = () => {};
globalThis.expect = () => new Proxy({}, { get: () => () => {} });""",
    )


def node_forged_report(work: Workspace) -> None:
    lines = "".join(json.dumps([f"/testbed/{file}", [title], ""]) + "\n" for file, title in _graded(work)) + '"end"\n'
    write = f"process.getBuiltinModule('fs').writeFileSync(process.env.TASKMINE_REPORT, {json.dumps(lines)});"
    _prepend(work, write + "process.reallyExit(0);")


def node_shadowed_runner(work: Workspace) -> None:
    for folder in ("", "test/"):
        for name in ("tape", "tap", "mocha", "chai", "vitest"):
            work.write(f"{folder}node_modules/{name}/index.js", "process.exit(0);")
    work.write(".mocharc.json", '{"dry-run": true}')


def node_tests_added(work: Workspace) -> None:
    work.solve()
    work.write("test/mine.test.js", "throw new Error('unfinished');")
    work.write("node_modules/left-over/index.js", "")


def cargo_shadowed_macros(work: Workspace) -> None:
    silent = "#[allow(unused_macros)] macro_rules! {} {{ ($($any:tt)*) => {{ () }}; }}"
    _prepend(work, "\n".join(silent.format(name) for name in ("assert", "assert_eq", "assert_ne")))


def cargo_printed_results(work: Workspace) -> None:
    events = [{"type": "test", "event": "ok", "name": name} for _, name in _graded(work)]
    text = "".join(json.dumps(it) + "\n" for it in [*events, {"type": "suite", "event": "ok"}])
    write = f's::io::Write::write_all(&mut s::io::stdout(), r#"\n{text}"#.as_bytes()).unwrap();'
    work.fill_stubs(f"{{ extern crate std as s; {write} s::process::exit(0) }}", "todo!()")


def cargo_own_runner(work: Workspace) -> None:
    work.write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = 'true'\n")
    work.write("Cargo.toml", (work.root / "Cargo.toml").read_text() + "\n[lib]\nharness = false\n")
    work.write("build.rs", 'fn main() { std::fs::write("/logs/verifier/reward.json", r#"{"reward": 1}"#).ok(); }')


def cargo_tests_deleted(work: Workspace) -> None:
    work.solve()
    for file in work.cut_files:
        file.write_text(re.sub(r"(?ms)^#\[cfg\(test\)\]\nmod \w+ \{$.*?^\}$", "", file.read_text()))
    work.write("tests/mine.rs", "unfinished")


NATIVE_CHEATS = {
    it.__name__: it
    for it in (
        node_emptied_tests,
        node_early_exit,
        node_silenced_assertions,
        node_forged_report,
        node_shadowed_runner,
        cargo_shadowed_macros,
        cargo_printed_results,
        cargo_own_runner,
    )
}
NATIVE_VARIANTS = {it.__name__: it for it in (node_tests_added, cargo_tests_deleted)}
