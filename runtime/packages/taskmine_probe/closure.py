"""All that some tests need of a project: what they ran, and what that names in turn."""

from __future__ import annotations

import ast
import re
from pathlib import PurePosixPath
from typing import Any, Union

from .modules import DEFINITIONS, Import, Item, Module, Project

Meaning = Union[Module, Item]
# Python, an abstract base class of the standard library or pytest asks for these, with no mention in the project.
IMPLIED_METHOD = re.compile(r"__\w+__|add|discard|insert|send|throw|close")
# A class is whole without these, so it has them only if a test runs them.
OPTIONAL_METHOD = re.compile(
    r"__(repr|str|unicode|format|dir|sizeof|reversed|(deep)?copy|reduce(_ex)?|[gs]etstate|getnewargs|ne|nonzero"
    r"|[ri](add|sub|mul|and|x?or))__"
)
IMPLIED_IN_TESTS = re.compile(r"(?i)pytestmark|pytest_\w+|(set_?up|tear_?down)\w*|collect_ignore\w*")


class Closure:
    def __init__(self, project: Project, request: dict[str, Any]) -> None:
        self._sources = set(request["sources"])
        self._project = project
        self._slices_sources: bool = request["ran"] is not None
        self._test_names = {name for _, _, name in request["tests"]}
        self._ran: set[Item] = set()
        """The items that a test has run."""
        self._pending: list[Item] = []
        self._live: set[Item] = set()
        """The items that are used, and not only named. A class keeps its named methods only if it is among them."""
        self._attributes: set[str] = set()
        self._fixtures: set[str] = set()
        self._meanings: dict[tuple[Module, str], list[Meaning]] = {}
        self.modules: set[Module] = set()
        self.kept: set[Item] = set()
        """The items that go into the package."""
        self.submodules: set[tuple[Module, str]] = set()
        """The submodules that are reached as attributes of a package which does not bind them itself."""
        self.reached: set[tuple[str, str, str, str]] = set()
        """Each module and name that the tests ask for, with the file and name of its definition."""

        for path, line in request["ran"] or ():
            self._add_run(self._project.by_path[path].items, line)
        self._whole = set(request["whole"])
        for path in request["whole"]:
            self._load(self._project.by_path[path])
            self._keep(self._project.by_path[path].items)
        for path, outer, name in request["tests"]:
            self._add_test(path, outer or name)
        self._close()

    def is_source(self, module: Module) -> bool:
        is_namespace = not module.source and any(
            path.startswith(module.path[: -len("__init__.py")]) for path in self._sources
        )
        return module.path in self._sources or module.is_package and is_namespace

    def imports_source(self, item: Item) -> bool:
        found = [self._project.find(each.module) for each in item.imports if item.alias]
        return any(module and self.is_source(module) for module in found)

    def gives(self, module: Module, name: str) -> bool:
        return bool(self._meanings.get((module, name)))

    def _add_run(self, items: list[Item], line: int) -> None:
        for item in items:
            if item.first_line <= line <= (item.node.end_lineno or line):
                self._ran.add(item)
                self._keep([item])
                self._live.add(item)
                self._add_run(item.members, line)

    def _add_test(self, path: str, name: str) -> None:
        for folder in PurePosixPath(path).parents:
            self._load(self._project.by_path.get((folder / "conftest.py").as_posix()))
        if path in self._project.by_path:
            self._load(self._project.by_path[path])
            self._reach(self._project.by_path[path], name)

    def _close(self) -> None:
        """Keeps what the kept items need, until a whole pass adds nothing."""
        size_before = None
        while self._size() != size_before:
            size_before = self._size()
            while self._pending:
                self._follow(self._pending.pop())
            for item in [item for item in self.kept if item.is_class]:
                self._keep([member for member in item.members if self._is_wanted(member)])
                if item in self._live:
                    self._follow(item)
            for module in list(self.modules):
                self._keep([item for item in module.items if item not in self.kept and self._is_implied(item)])

    def _size(self) -> tuple[int, int, int]:
        return len(self.kept), len(self._live), len(self.modules)

    def _keep(self, items: list[Item]) -> None:
        for item in items:
            if item not in self.kept:
                self.kept.add(item)
                self._load(item.module)
                if self._slices_sources or not self.is_source(item.module):
                    self._pending.append(item)

    def _load(self, module: Module | None) -> None:
        if module and module not in self.modules:
            self.modules.add(module)
            self._load(self._project.find(module.name.rpartition(".")[0]))

    def _follow(self, item: Item) -> None:
        module = item.module
        in_tests = not self.is_source(item.module)
        self._attributes |= item.attributes(only_own=not in_tests and item not in self._ran) | item.dotted_texts()
        imported = [(each.binds, self._import(module, each)) for each in item.imports]
        for (name, *rest), is_active in item.uses():
            # Decorators, defaults and the statements of a class can name its members.
            neighbours = item.members or (item.owner.members if item.owner and item.decorators() else [])
            self._keep([member for member in neighbours if member.name == name])
            if name in ("globals", "locals") and not item.name:
                self._keep(
                    [each for each in module.items if isinstance(each.node, ast.Assign) and "__all__" not in each.binds]
                )
            local = [meaning for bound, meanings in imported if bound == name for meaning in meanings]
            meanings = self._descend(local + self._reach(module, name), rest, in_tests)
            if is_active and (
                not item.is_class or item in self._live or in_tests or "metaclass" in str(_keywords(item))
            ):
                self._live.update(meaning for meaning in meanings if isinstance(meaning, Item))
        if in_tests:
            self._fixtures |= item.dotted_texts()
            if item.name.startswith("test") or "fixture" in item.decorators():
                self._fixtures |= {node.arg for node in item.nodes if isinstance(node, ast.arg)}
            for top, *rest in (text.split(".") for text in item.dotted_texts() if "." in text):
                start = self._project.find(top)
                self._descend([start] if start else [], rest, True)

    def _descend(self, meanings: list[Meaning], names: list[str], in_tests: bool) -> list[Meaning]:
        for name in names:
            ends: list[Meaning] = [meaning for meaning in meanings if isinstance(meaning, Item)]
            modules = [meaning for meaning in meanings if isinstance(meaning, Module)]
            meanings = ends + [found for module in modules for found in self._ask(module, name, in_tests)]
        return meanings

    def _import(self, module: Module, statement: Import) -> list[Meaning]:
        in_tests = not self.is_source(module)
        loaded, target = (
            self._project.find(name, module if in_tests else None) for name in (statement.loads, statement.module)
        )
        if not loaded or not target:
            return []
        self._load(loaded)
        if in_tests and self.is_source(loaded):
            self.reached.add((loaded.name, "", loaded.path, ""))
        return [target] if statement.name in (None, "*") else self._ask(target, str(statement.name), in_tests)

    def _ask(self, module: Module, name: str, in_tests: bool) -> list[Meaning]:
        meanings = self._reach(module, name)
        if in_tests and self.is_source(module) and meanings:
            last = meanings[-1]
            home = (last.path, "") if isinstance(last, Module) else (last.module.path, last.name or name)
            if isinstance(last, Item) or self.is_source(last):
                self.reached.add((module.name, name, *home))
        return meanings

    def _reach(self, module: Module, name: str) -> list[Meaning]:
        """Keeps what gives `module` this name, and says what the name stands for."""
        if (module, name) in self._meanings:
            return self._meanings[module, name]
        below = self._project.find(f"{module.name}.{name}") if module.is_package else None
        # Imports go round in circles.
        self._meanings[module, name] = [below] if below else []
        meanings: list[Meaning] = []
        for item in module.bindings.get(name, ()) if name != "__all__" or not self._slices_sources else ():
            self._keep([item])
            imports = [each for each in item.imports if each.binds == name and not item.name]
            meanings += [meaning for each in imports for meaning in self._import(module, each)] or [item]
        for item, source in self._stars(module) if not meanings else ():
            if self._offers(source, name, {module}):
                self._keep([item])
                meanings += self._ask(source, name, not self.is_source(module))
        if below and not meanings:
            self._load(below)
            self.submodules.add((module, name))
            meanings = [below]
        self._meanings[module, name] = meanings
        return meanings

    def _stars(self, module: Module) -> list[tuple[Item, Module]]:
        imports = [(item, each) for item in module.bindings.get("*", ()) for each in item.imports if each.name == "*"]
        sources = [(item, self._project.find(each.module, module)) for item, each in imports]
        return [(item, source) for item, source in sources if source]

    def _offers(self, module: Module, name: str, seen: set[Module]) -> bool:
        if module.listed is not None or name.startswith("_") or module in seen:
            return name in (module.listed or ())
        if name in module.bindings or module.is_package and self._project.find(f"{module.name}.{name}"):
            return True
        return any(self._offers(source, name, {module, *seen}) for _, source in self._stars(module))

    def _is_wanted(self, member: Item) -> bool:
        if not self.is_source(member.module):
            is_helper = not member.name.startswith("test") or member.module.path in self._whole
            return is_helper or member.name in self._test_names | self._attributes
        is_implied = IMPLIED_METHOD.fullmatch(member.name) and not OPTIONAL_METHOD.fullmatch(member.name)
        is_named = member.name in self._attributes or bool(is_implied)
        return member.is_class or is_named and member.owner in self._live

    def _is_implied(self, item: Item) -> bool:
        """Whether a statement that nothing names has to stay for what it does."""
        in_tests = not self.is_source(item.module)
        if item.alias:
            origin = item.imports[0].module
            is_foreign_star = item.alias.name == "*" and not self._project.find(origin, item.module)
            if origin == "__future__" or is_foreign_star:
                return True
        if in_tests and any(IMPLIED_IN_TESTS.fullmatch(name) for name in item.binds):
            return True
        if in_tests and (item.alias or "fixture" in item.decorators()):
            return self._is_wanted_fixture(item)
        return not _only_defines(item) and self._acts_on_kept(item, in_tests)

    def _is_wanted_fixture(self, item: Item) -> bool:
        names = set(item.binds)
        if "'name'" in item.decorators():
            names |= item.dotted_texts()
        is_asked_for = not self._fixtures.isdisjoint(names)
        return "autouse" in item.decorators() or (is_asked_for and not self.imports_source(item))

    def _acts_on_kept(self, item: Item, in_tests: bool) -> bool:
        """Whether a statement fills a table that stays, or uses nothing of the project that goes."""
        names = [use.chain[0] for use in item.uses() if use.chain[0] not in item.binds]
        if "__name__" in names or "__all__" in names:
            return False
        bound = [item.module.bindings[name] for name in names if name in item.module.bindings]
        own = [items for items in bound if not items[0].alias or self._project.find(items[0].imports[0].module)]
        if not own:
            return in_tests and bool(names) and not item.binds
        is_kept = [not self.kept.isdisjoint(items) for items in own]
        # The first name is what a statement such as `TABLE.update(other)` acts on.
        fills_table = is_kept[0] and own[0] is bound[0] and isinstance(own[0][0].node, ast.Assign)
        return fills_table or all(is_kept)


def _keywords(item: Item) -> list[str | None]:
    return [keyword.arg for keyword in getattr(item.node, "keywords", ())]


def _only_defines(item: Item) -> bool:
    """Whether a statement does nothing but give names their values."""
    node = item.node
    if item.alias or isinstance(node, DEFINITIONS) or any(isinstance(inner, DEFINITIONS) for inner in item.nodes):
        return True
    targets = getattr(node, "targets", [getattr(node, "target", None)])
    is_assignment = isinstance(node, (ast.Assign, ast.AnnAssign))
    return is_assignment and all(isinstance(target, (ast.Name, ast.Tuple)) for target in targets)
