"""Turns a collected test into a script that needs no pytest: its imports, helpers, fixtures, parameters and body."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib.util
import inspect
import re
import sys
import textwrap
import tokenize
from typing import Any, Iterable, Iterator

from taskmine_checks.slices import Script, Step

from .mutants import FUNCTIONS
from .rewrite import MEMBER, SHOWS, Rewriter, as_step

# What stands for the fixtures of pytest's own. `capsys` is given to every program.
BUILT_IN_FIXTURES = {
    "tmp_path": ["import pathlib", "import tempfile", "tmp_path = pathlib.Path(tempfile.mkdtemp())"],
    "monkeypatch": ["import pytest", "monkeypatch = pytest.MonkeyPatch()"],
}
SETTING_UP = ("setUpClass", "setup_class", "setUp", "setup_method", "setup")
CHECKING = re.compile(r"(?i)assert|check|verify|expect|compare")
MAX_SPELT_CHARACTERS = 1000


class TestFile:
    """A file of the tests, in one style of showing."""

    def __init__(self, module: Any, style: str) -> None:
        with tokenize.open(module.__file__) as file:
            source = file.read()
        self.module = module
        self.style = style
        self.rewriter = Rewriter(source, style)
        self.tree = ast.parse(source)
        self._by_line = {
            min(each.lineno for each in [node, *node.decorator_list]): node
            for node in ast.walk(self.tree)
            if isinstance(node, FUNCTIONS)
        }

    def node_of(self, function: Any) -> Any:
        return self._by_line[function.__code__.co_firstlineno]

    @functools.cached_property
    def definitions(self) -> list[Step]:
        steps = []
        for node in self.tree.body:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                steps += self._imports(node)
            elif not _is_for_pytest(node):
                steps += _present([self.rewriter.step(node)])
        own = {name for step in steps if not step.text.startswith(("import ", "from ")) for name in step.defines}
        # A statement such as `Table.limit = 3` belongs to the definition that it changes.
        return [step if step.defines else step._replace(defines=step.uses & own) for step in steps]

    @functools.cached_property
    def as_imports(self) -> list[Step]:
        """The definitions, with the file's data and classes imported from it."""
        steps = []
        for step in self.definitions:
            is_kept = step.text.startswith(("import ", "from ", "def ")) or self.module.__name__.endswith("conftest")
            lines = [f"from {self.module.__name__} import {name}" for name in sorted(step.defines)]
            steps += [step] if is_kept else _present(map(as_step, lines))
        return steps

    def _imports(self, node: ast.Import | ast.ImportFrom) -> list[Step]:
        """One step for each name. A helper that asserts is copied, so that it shows too."""
        spelt = {alias.name + f" as {alias.asname}" * bool(alias.asname): alias for alias in node.names}
        if isinstance(node, ast.Import):
            return _present(as_step(f"import {name}") for name in spelt)
        home = importlib.util.resolve_name("." * node.level + (node.module or ""), self.module.__package__)
        if "*" in spelt:
            return _present(as_step(f"from {home} import {name}") for name in vars(sys.modules[home]))
        steps = []
        for name, alias in spelt.items():
            helper = getattr(sys.modules.get(home), alias.name, None)
            is_own = inspect.isfunction(helper) and "test" in helper.__module__ and helper.__name__ == name
            if is_own and CHECKING.search(name) and "site-packages" not in helper.__code__.co_filename:  # type: ignore[union-attr]
                steps += file_of(helper, self.style).definitions
            elif home != "__future__":
                steps += _present([as_step(f"from {home} import {name}")])
        return steps


class Writer:
    """Writes the script of one test."""

    def __init__(self, item: Any, style: str, workspace: str) -> None:
        self._item = item
        self._style = style
        self._workspace = workspace
        self._files: dict[TestFile, None] = {}
        self._fixtures: set[str] = set()
        self._members: list[Step] = []

    def script(self) -> Script:
        file, node = self._find(self._item.function)
        setup = self._class_members()
        steps = [step for name in self._item.fixturenames for step in self._fixture(name)]
        # A parameter may be the path of a data file, and `check-examples` works in another folder.
        steps = [step._replace(text=step.text.replace(self._workspace + "/", "")) for step in steps]
        steps += setup + self._body(file, node)
        definitions = [step for file in self._files for step in file.definitions] + self._members
        checking = {name for step in definitions + steps if _is_showing_function(step) for name in step.defines}
        marked = [step._replace(is_check=step.is_check or _calls_any(step, checking)) for step in steps]
        return Script(
            "", definitions, marked, [step for file in self._files for step in file.as_imports] + self._members
        )

    def _find(self, function: Any) -> tuple[TestFile, Any]:
        function = inspect.unwrap(getattr(function, "__func__", function))
        file = file_of(function, self._style)
        self._files[file] = None
        return file, file.node_of(function)

    def _is_in_workspace(self, function: Any) -> bool:
        code = getattr(inspect.unwrap(getattr(function, "__func__", function)), "__code__", None)
        return code is not None and code.co_filename.startswith(self._workspace)

    def _body(self, file: TestFile, function: Any) -> list[Step]:
        statements = function.body[ast.get_docstring(function) is not None :]
        return _present(file.rewriter.step(node, _is_method(function)) for node in statements)

    def _class_members(self) -> list[Step]:
        """Notes the members of the test's class as definitions, and gives the steps that set it up."""
        setup: list[Step] = []
        known: set[str] = set()
        for base in getattr(self._item.cls, "__mro__", ()):
            module = sys.modules[base.__module__]
            if not str(getattr(module, "__file__", "")).startswith(self._workspace):
                continue
            file = _file(module, self._style)
            self._files[file] = None
            classes = [node for node in file.tree.body if isinstance(node, ast.ClassDef) and node.name == base.__name__]
            for node in (node for holder in classes for node in holder.body if not _is_for_pytest(node)):
                if getattr(node, "name", "") in SETTING_UP:
                    setup[:0] = [step for step in self._body(file, node) if "super" not in step.uses]
                    continue
                step = _as_member(file.rewriter.step(node, is_in_method=not isinstance(node, ast.ClassDef)))
                if step and step.defines.isdisjoint(known):
                    known |= step.defines
                    self._members.append(step)
        return setup

    def _fixture(self, name: str) -> list[Step]:
        if name in self._fixtures:
            return []
        self._fixtures.add(name)
        parameters = getattr(getattr(self._item, "callspec", None), "params", {})
        definition = (self._item._fixtureinfo.name2fixturedefs.get(name) or [None])[-1]
        if definition is None or not self._is_in_workspace(definition.func):
            value = self._parameter(name, parameters[name]) if name in parameters else None
            return _present(map(as_step, [f"{name} = {value}"] if value else BUILT_IN_FIXTURES.get(name, [])))
        file, node = self._find(definition.func)
        steps = [step for argument in definition.argnames for step in self._fixture(argument)]
        lines = _inlined(name, [step.text for step in self._body(file, node)])
        if name in parameters:
            lines = [line.replace("request.param", _spelt(parameters[name]) or "request.param") for line in lines]
        return steps + _present(map(as_step, lines))

    def _parameter(self, name: str, value: object) -> str | None:
        """The value as the test's table spells it, if it cannot be spelt anew."""
        spelt = _spelt(value)
        if spelt:
            return spelt
        file, function = self._find(self._item.function)
        for mark in self._item.iter_markers("parametrize"):
            with contextlib.suppress(Exception):
                names = mark.args[0].replace(",", " ").split() if isinstance(mark.args[0], str) else list(mark.args[0])
                calls = [call for call in function.decorator_list if isinstance(call, ast.Call) and call.args]
                table = next(call.args[1] for call in calls if ast.literal_eval(call.args[0]) == mark.args[0])
                for row, written in zip(mark.args[1], vars(table)["elts"]):
                    is_param = type(row).__name__ == "ParameterSet"
                    values = row.values if is_param else row if len(names) > 1 else [row]
                    cells = written.args if is_param else written.elts if len(names) > 1 else [written]
                    if values[names.index(name)] is value:
                        return file.rewriter.text(cells[names.index(name)])
        named = [key for key, known in vars(file.module).items() if known is value]
        return named[0] if named else None


def of_test(item: Any, style: str, workspace: str) -> Script | None:
    # Tests are written in every way, and one that cannot be read only gives no check.
    try:
        return Writer(item, style, workspace).script()
    except Exception:
        return None


def file_of(function: Any, style: str) -> TestFile:
    """A `conftest.py` may have lost its place in `sys.modules` to another."""
    return _file(_Namespace(function.__globals__), style)


class _Namespace:
    def __init__(self, variables: dict[str, Any]) -> None:
        self.__dict__ = variables


_files: dict[tuple[str, str], TestFile] = {}


def _file(module: Any, style: str) -> TestFile:
    key = (module.__file__, style)
    if key not in _files:
        _files[key] = TestFile(module, style)
    return _files[key]


def _inlined(name: str, statements: list[str]) -> list[str]:
    """The statements of a fixture up to the one that hands its value over."""
    for position, text in enumerate(statements):
        handed = re.fullmatch(r"(?s)(?:return|yield)\b\s*(.*)", text)
        if handed:
            return [*statements[:position], *[f"{name} = {handed[1] or None}"] * (handed[1] != name)]
        if re.search(r"(?m)^\s+(return|yield)\b", text) and not text.startswith(("def ", "class ", "@", "async ")):
            function = f"def make_{name}():\n" + textwrap.indent("\n".join(statements), "    ")
            if "yield" not in text:
                return [function, f"{name} = make_{name}()"]
            return [function, f"running_{name} = make_{name}()", f"{name} = next(running_{name})"]
    return statements


def _as_member(step: Step | None) -> Step | None:
    if step is None or len(step.defines) != 1:
        return None
    (name,) = step.defines
    text = re.sub(r"(?m)^@(static|class)method\n|(?<== )staticmethod\b", "", step.text)
    text = re.sub(rf"\b{name}\b", MEMBER + name, text, count=1)
    return as_step(re.sub(rf"(def {MEMBER}{name}\(\s*)(self|cls)\b,? ?", r"\1", text))


def _spelt(value: object) -> str | None:
    with contextlib.suppress(Exception):
        text = repr(value)
        again = ast.literal_eval(text)
        # The order of a set's items would differ from run to run.
        if type(again) is type(value) and len(text) <= MAX_SPELT_CHARACTERS and not any(_sets(ast.parse(text))):
            return text
    return None


def _sets(node: ast.AST) -> Iterator[ast.AST]:
    return (inner for inner in ast.walk(node) if isinstance(inner, ast.Set))


def _is_for_pytest(node: ast.stmt) -> bool:
    """Whether it is a test, a fixture, a hook or a docstring, which no program names."""
    decorators = [ast.dump(decorator) for decorator in getattr(node, "decorator_list", [])]
    is_main = isinstance(node, ast.If) and "__main__" in ast.dump(node.test)
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_test = isinstance(node, FUNCTIONS) and node.name.startswith(("test", "pytest_"))
    if isinstance(node, ast.ClassDef):
        is_test = any(getattr(member, "name", "").startswith("test") for member in node.body)
    return is_main or is_text or is_test or any("'fixture'" in decorator for decorator in decorators)


def _is_method(function: Any) -> bool:
    return any(argument.arg in ("self", "cls") for argument in function.args.args[:1])


def _is_showing_function(step: Step) -> bool:
    return step.text.startswith("def ") and bool(SHOWS.search(step.text))


def _calls_any(step: Step, names: set[str]) -> bool:
    return not step.uses.isdisjoint(names) and not step.text.startswith(("def ", "class ", "@"))


def _present(steps: Iterable[Step | None]) -> list[Step]:
    return [step for step in steps if step]
