"""A project's modules as statements, with the names that each binds and uses. Nothing is imported."""

from __future__ import annotations

import ast
import functools
import re
from pathlib import Path, PurePosixPath
from typing import Iterator, NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
DOTTED = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*")


class Import(NamedTuple):
    binds: str
    module: str
    name: str | None
    """The imported name, or `None` when the module itself is imported."""
    loads: str
    """`import a.b` binds `a`, and loads `a.b`."""


class Use(NamedTuple):
    chain: tuple[str, ...]
    """A name and the attributes after it."""
    is_active: bool
    """Whether more is done with it than to name it as a type."""


class Item:
    """What stays or goes as one: a statement of a module, one name of an import, or a member of a class."""

    def __init__(self, module: Module, node: ast.stmt, owner: Item | None, alias: ast.alias | None = None) -> None:
        self.module = module
        self.node = node
        self.owner = owner
        self.alias = alias
        self.name: str = getattr(node, "name", "")
        self.is_class = isinstance(node, ast.ClassDef)
        body = node.body if isinstance(node, ast.ClassDef) else []
        self.members = [Item(module, member, self) for member in body if isinstance(member, DEFINITIONS)]
        self.first_line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        """The item's syntax nodes, without its members and without what only type checkers read."""
        members = {member.node for member in self.members}
        nodes: list[ast.AST] = [self.node]
        for node in nodes:
            children = node.orelse if isinstance(node, ast.If) and _is_for_types(node) else ast.iter_child_nodes(node)
            nodes.extend(child for child in children if child not in members)
        return nodes

    @functools.cached_property
    def imports(self) -> list[Import]:
        statements = [node for node in self.nodes if isinstance(node, IMPORTS)]
        pairs = [(node, alias) for node in statements for alias in node.names if self.alias in (None, alias)]
        return [self.module.read_import(node, alias) for node, alias in pairs]

    @functools.cached_property
    def binds(self) -> set[str]:
        if self.name or self.alias:
            return {self.name or self.imports[0].binds}
        inner = {node for each in self.nodes if isinstance(each, DEFINITIONS) for node in list(ast.walk(each))[1:]}
        own = [node for node in self.nodes if node not in inner]
        defined = {node.name for node in own if isinstance(node, DEFINITIONS)}
        return _stored(own) | defined | {each.binds for each in self.imports}

    def uses(self) -> Iterator[Use]:
        local = set()
        deferred = set()
        for function in (node for node in self.nodes if isinstance(node, (*FUNCTIONS, ast.Lambda))):
            statements = function.body if isinstance(function.body, list) else [function.body]
            body = [node for statement in statements for node in ast.walk(statement)]
            names = _stored(body) | {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
            names -= {name for node in body if isinstance(node, ast.Global) for name in node.names}
            local |= {node for node in body if isinstance(node, ast.Name) and node.id in names}
            deferred |= set(body)
        types = [getattr(node, field, None) for node in self.nodes for field in ("annotation", "returns")]
        deferred |= {node for each in types if each for node in ast.walk(each)}
        called = {node.func for node in self.nodes if isinstance(node, ast.Call)}
        inner = {node.value for node in self.nodes if isinstance(node, ast.Attribute)}
        for outermost in (node for node in self.nodes if node not in inner):
            node = outermost
            chain: list[str] = []
            while isinstance(node, ast.Attribute):
                chain.insert(0, node.attr)
                node = node.value
            if isinstance(node, ast.Name) and node not in local:
                yield Use((node.id, *chain), outermost in called or outermost not in deferred or bool(chain))

    def attributes(self, only_own: bool) -> set[str]:
        """The names after a dot. With `only_own`, those after `self`, `cls` or a call such as `super()`."""
        found = [node for node in self.nodes if isinstance(node, ast.Attribute)]
        return {node.attr for node in found if not only_own or _is_own(node.value)}

    def dotted_texts(self) -> set[str]:
        texts = [node.value for node in self.nodes if isinstance(node, ast.Constant)]
        return {text for text in texts if isinstance(text, str) and DOTTED.fullmatch(text)}

    def decorators(self) -> str:
        return " ".join(map(ast.dump, getattr(self.node, "decorator_list", ())))


class Module:
    def __init__(self, path: str, name: str) -> None:
        self.path = path
        self.name = name
        self.is_package = path.endswith("__init__.py")

    @functools.cached_property
    def source(self) -> bytes:
        return Path(self.path).read_bytes() if Path(self.path).is_file() else b""

    @functools.cached_property
    def statements(self) -> list[ast.stmt]:
        try:
            return ast.parse(self.source).body
        except (SyntaxError, ValueError, RecursionError):
            return []

    @functools.cached_property
    def items(self) -> list[Item]:
        aliases = [(node, node.names if isinstance(node, IMPORTS) else [None]) for node in self.statements]
        return [Item(self, node, None, alias) for node, names in aliases for alias in names]

    @functools.cached_property
    def bindings(self) -> dict[str, list[Item]]:
        bindings: dict[str, list[Item]] = {}
        for item in self.items:
            for name in item.binds:
                bindings.setdefault(name, []).append(item)
        return bindings

    @functools.cached_property
    def listed(self) -> list[str] | None:
        """`__all__`, if it is spelt out."""
        try:
            return [name for item in self.bindings["__all__"] for name in ast.literal_eval(vars(item.node)["value"])]
        except (KeyError, ValueError, TypeError):
            return None

    def read_import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Import:
        if isinstance(node, ast.Import):
            top = alias.name.partition(".")[0]
            return Import(alias.asname or top, alias.name if alias.asname else top, None, alias.name)
        parts = self.name.split(".")
        base = parts[: len(parts) + self.is_package - node.level] if node.level else []
        module = ".".join([*base, *filter(None, [node.module])])
        return Import(alias.asname or alias.name, module, alias.name, module)


class Project:
    def __init__(self, paths: list[str], roots: list[str]) -> None:
        self.by_path: dict[str, Module] = {}
        self._by_name: dict[str, Module] = {}
        # A namespace package has no file, and is a module all the same.
        folders = {f"{folder}/__init__.py" for path in paths for folder in list(PurePosixPath(path).parents)[:-1]}
        for path in [*paths, *sorted(folders.difference(paths))]:
            root = max((root for root in ("", *roots) if path.startswith(root)), key=len)
            name = re.sub(r"(/?__init__)?\.py$", "", path[len(root) :]).replace("/", ".")
            self.by_path[path] = Module(path, name)
            self._by_name.setdefault(name, self.by_path[path])

    def find(self, name: str, beside: Module | None = None) -> Module | None:
        """pytest puts a test's folder on the import path, or the folder above its packages."""
        folders = beside.name.split(".")[:-1] if beside else []
        names = [".".join([*folders[:depth], name]) for depth in range(len(folders) + 1)]
        return next((self._by_name[each] for each in names if each in self._by_name), None)


def _stored(nodes: list[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _is_own(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) or getattr(node, "id", "") in ("self", "cls")


def _is_for_types(node: ast.If) -> bool:
    return getattr(node.test, "id", getattr(node.test, "attr", "")) == "TYPE_CHECKING"
