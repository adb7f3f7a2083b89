"""Finds, for `module.name`, the shortest parent package that offers the same object under that name."""

from __future__ import annotations

import os
import sys
import types

from taskmine_grader import observer
from taskmine_grader.entry import enter


def main() -> None:
    request, record = enter()
    observer.load({"folders": [], "modules": request["modules"]})
    files = {os.path.join(request["workspace"], path) for path in request["sources"]}
    record.add("extra", name="exports", value=_exports(files))
    record.add("end")
    os._exit(0)


def _exports(files: set[str]) -> dict[str, str]:
    loaded = {name: module for name, module in list(sys.modules.items()) if type(module) is types.ModuleType}
    own = [name for name, module in loaded.items() if vars(module).get("__file__") in files]
    most_public_first = sorted(own, key=lambda name: ("._" in f".{name}", name.count("."), name))
    exports = {}
    for module in most_public_first:
        parents = [name for name in most_public_first if module.startswith(f"{name}.")]
        for name, value in list(vars(loaded[module]).items()):
            offering = [parent for parent in parents if callable(value) and vars(loaded[parent]).get(name) is value]
            if offering:
                exports[f"{module}.{name}"] = offering[0]
    return exports


if __name__ == "__main__":
    main()
