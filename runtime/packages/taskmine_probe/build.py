"""Calls a project's build backend: to ask what else it needs, or to build its wheel into /logs."""

import importlib
import json
import os
import sys
from typing import Any

from taskmine_grader import places


def main() -> None:
    request = json.loads((places.TESTS / "request.json").read_bytes())
    os.chdir(places.WORKSPACE)
    sys.path[:1] = [os.path.abspath(folder) for folder in request["backend_path"]]
    module, _, attributes = request["backend"].partition(":")
    backend: Any = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)

    if request["ask_first"]:
        needs: Any = getattr(backend, "get_requires_for_build_wheel", list)()
        (places.LOGS / "needs.json").write_text(json.dumps(list(needs)))
    else:
        backend.build_wheel(str(places.LOGS))


if __name__ == "__main__":
    main()
