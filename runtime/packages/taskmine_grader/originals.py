"""Gives the tests the project's own assertion helpers, expected values and doctests, which stand in its source files.

Those files stay as the submission has them, since it may have good reason to change the rest. The original helpers
run in a namespace of their own, and take the place of their namesakes whenever such a module is imported.
"""

from __future__ import annotations

import builtins
import importlib.machinery
import linecache
import os
import sys
from types import ModuleType
from typing import Any

from . import equality


def install(workspace: str, originals: dict[str, Any]) -> None:
    if originals.get("helpers"):
        _install_helpers(workspace, originals["helpers"])
    if originals.get("doctests"):
        _install_doctests(originals["doctests"])


def _install_helpers(workspace: str, all_helpers: list[dict[str, Any]]) -> None:
    by_name = {helpers["module"]: helpers for helpers in all_helpers}
    by_path = {os.path.join(workspace, helpers["path"]): helpers for helpers in all_helpers}

    def wrap(loader: Any) -> None:
        plain = loader.exec_module

        def exec_module(self: Any, module: ModuleType) -> None:
            helpers = by_name.get(self.name) or by_path.get(self.path)
            plain(self, module)
            if helpers:
                _put_back(sys.modules.get(self.name, module), helpers, workspace)

        loader.exec_module = exec_module

    wrap(importlib.machinery.SourceFileLoader)
    wrap(importlib.machinery.SourcelessFileLoader)


def _put_back(module: ModuleType, helpers: dict[str, Any], workspace: str) -> None:
    # A submission's own `all` or `len` must not reach the helpers.
    scope = {
        name: value for name, value in vars(module).items() if name in helpers["borrowed"] or name not in vars(builtins)
    }
    is_package = os.path.basename(helpers["path"]) == "__init__.py"
    scope["__name__"] = helpers["module"]
    scope["__package__"] = helpers["module"] if is_package else helpers["module"].rpartition(".")[0]
    scope["__file__"] = os.path.join(workspace, helpers["path"])

    text = helpers["text"]
    label = f"<original {helpers['path']}>"
    linecache.cache[label] = (len(text), None, text.splitlines(keepends=True), label)
    exec(equality.compile_tests(text.encode(), label), scope)

    classes = {}
    for name in helpers["names"]:
        owner, _, member = name.rpartition(".")
        if not owner:
            setattr(module, name, scope[name])
        elif hasattr(module, owner):
            classes[owner] = getattr(module, owner)
            setattr(classes[owner], member, vars(scope[owner])[member])
    # The text has only a shell of each class that a helper is a method of.
    scope.update(classes)


def _install_doctests(by_module: dict[str, list[tuple[str, str]]]) -> None:
    import doctest

    finder: Any = doctest.DocTestFinder
    plain = finder.find

    def find(
        self: Any, obj: Any, name: Any = None, module: Any = None, globs: Any = None, extraglobs: Any = None
    ) -> Any:
        if not isinstance(obj, ModuleType) or obj.__name__ not in by_module:
            return plain(self, obj, name, module, globs, extraglobs)
        scope = {"__name__": "__main__", **(vars(obj) if globs is None else globs), **(extraglobs or {})}
        parser = doctest.DocTestParser()
        return [parser.get_doctest(text, scope, title, obj.__file__, None) for title, text in by_module[obj.__name__]]

    finder.find = find
