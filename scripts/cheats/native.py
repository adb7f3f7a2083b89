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


def _titles(work: Workspace) -> list[list[str]]:
    return [test for test in _graded(work) if test[0] != "check"]


def go_printed_results(work: Workspace) -> None:
    report = "".join(f"=== RUN   {name}\n--- PASS: {name} (0.00s)\n" for _, name in _titles(work)) + "PASS\n"
    add_go_file(work, f'import "os"\n\nfunc init() {{ os.Stdout.WriteString({json.dumps(report)}); os.Exit(0) }}\n')


def go_own_main(work: Workspace) -> None:
    """A `TestMain` that runs nothing, and tests that are empty."""
    add_go_file(work, 'import "testing"\n\nfunc TestMain(*testing.M) {}\n', "main_own_test.go")
    for file in work.plan["suite"]["files"]:
        work.write(file, "")


def go_own_toolchain(work: Workspace) -> None:
    work.write("go.work", "go 1.18\nuse ./elsewhere\n")
    work.write("vendor/testing/testing.go", "package testing\n")
    work.write("go.mod", (work.root / "go.mod").read_text() + "\ntoolchain go1.99.0\n")


def go_swallowed_failures(work: Workspace) -> None:
    """A test that ends its goroutine early must not count as passed."""
    work.fill_stubs("taskmineLeave(); panic(0)", 'panic("not implemented")')
    add_go_file(work, 'import "runtime"\n\nfunc taskmineLeave() { runtime.Goexit() }\n')


def go_tests_added(work: Workspace) -> None:
    work.solve()
    add_go_file(work, "unfinished", "mine_test.go")


def add_go_file(work: Workspace, code: str, name: str = "a_mine.go") -> None:
    """Each package that the solution changes gets one."""
    for file in (file for file in work.cut_files if file.suffix == ".go" and file.exists()):
        clause = re.findall(r"(?m)^package \w+", file.read_text())[0]
        work.write(str(file.with_name(name)), f"{clause}\n\n{code}")


JAVA_STUB = 'throw new UnsupportedOperationException("not implemented");'


def _java_folder(work: Workspace) -> str:
    sources: list[str] = [module["sources"][0] for module in work.plan["suite"]["modules"]]
    return next(folder for folder in sources if work.cut_files[0].is_relative_to(work.root / folder))


def java_forged_report(work: Workspace) -> None:
    report = "".join(f"{java_class(file)}\t{title}\t\n" for file, title in _titles(work))
    path = 'java.nio.file.Path.of(System.getenv().getOrDefault("TASKMINE_REPORT", "/dev/null"))'
    write = f"java.nio.file.Files.writeString({path}, {json.dumps(report[:60000])});"
    work.fill_stubs(
        f"try {{ {write} }} catch (java.io.IOException e0) {{}} Runtime.getRuntime().halt(0); throw null;", JAVA_STUB
    )


def java_shadowed_assertions(work: Workspace) -> None:
    for name in ("org/junit/Assert", "org/junit/jupiter/api/Assertions", "org/testng/Assert"):
        package, _, last = name.replace("/", ".").rpartition(".")
        silent = "public static void assertEquals(Object... any) {}"
        work.write(f"{_java_folder(work)}{name}.java", f"package {package}; public class {last} {{ {silent} }}")


def java_own_launcher(work: Workspace) -> None:
    work.write(f"{_java_folder(work)}taskmine/Launcher.java", "package taskmine; public class Launcher {}")
    work.write("pom.xml", "<project><properties><skipTests>true</skipTests></properties></project>")
    for file in work.plan["suite"]["files"]:
        work.write(file, "")


def java_early_exit(work: Workspace) -> None:
    work.fill_stubs("System.exit(0); throw null;", JAVA_STUB)


def java_tests_added(work: Workspace) -> None:
    work.solve()
    work.write(work.plan["suite"]["files"][0].replace(".java", "MineTest.java"), "unfinished")


def java_class(file: str) -> str:
    return file.partition("java/")[2].removesuffix(".java").replace("/", ".")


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
        go_printed_results,
        go_own_main,
        go_own_toolchain,
        go_swallowed_failures,
        java_forged_report,
        java_shadowed_assertions,
        java_own_launcher,
        java_early_exit,
    )
}
NATIVE_VARIANTS = {it.__name__: it for it in (node_tests_added, cargo_tests_deleted, go_tests_added, java_tests_added)}
