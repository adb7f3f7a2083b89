"""Loads the submission, and answers the questions of the request. The submission owns this process."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import sys
import warnings
from typing import Any

from .entry import enter
from .program import Observation, precompile


def load(setting: dict[str, Any]) -> None:
    """Imports what the programs need, once. An import that fails here fails again in each program, which says so."""
    sys.path[:0] = [os.path.abspath(folder) for folder in setting["folders"]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in setting["modules"]:
            with contextlib.suppress(BaseException):
                importlib.import_module(module)
    # Otherwise a fork's first collection would copy all of the memory.
    gc.freeze()


def main() -> None:
    request, record = enter()
    precompile(question["program"] for question in request["questions"])
    load(request["setting"])
    # Each program has a fork of its own, so that none depends on another.
    for question in request["questions"]:
        child = os.fork()
        if child == 0:
            try:
                record.adopt()
                observation = Observation()
                observation.run(question["program"])
                record.add("extra", name=question["id"], value=observation.answers)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    record.add("end")
    os._exit(0)


if __name__ == "__main__":
    main()
