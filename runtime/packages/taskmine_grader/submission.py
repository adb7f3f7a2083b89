"""Turns what the agent left into the tree that is graded: its source, with the task's tests and configuration."""

from __future__ import annotations

import hashlib
import importlib.machinery
import os
import re
import shutil
import stat
import sys
import tarfile
from pathlib import Path, PurePosixPath
from typing import Any, Iterator, NamedTuple

from . import places

# Files that Python or pytest load without being asked to.
STEERING_NAMES = {
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "setup.cfg",
    "pyproject.toml",
}
STARTUP_MODULES = {"sitecustomize", "usercustomize", "taskmine_grader"}
METADATA_FOLDERS = (".dist-info", ".egg-info", ".egg")


class Restored(NamedTuple):
    ignored: list[str]
    """Paths whose changes were discarded."""
    added: list[str]
    """The submission's own new files, in which no tests are looked for."""
    written: list[str]
    """The added files, and the source files that it changed."""


def is_untouched(pristine: dict[str, str]) -> bool:
    return {path: _fingerprint(places.WORKSPACE / path) for path in _walk()} == pristine


def restore(plan: dict[str, Any]) -> Restored:
    """Puts the task's own files over the submission, and removes what it added to steer the runner."""
    pristine: dict[str, str] = plan["workspace"]
    present = set(_walk())
    roots = {"", *plan["runner"]["import_roots"]}
    own_modules = {_top_module(path, root) for path in pristine for root in roots}
    ignored = set()
    added = []
    for path in sorted(present - pristine.keys()):
        modules = {_top_module(path, root) for root in roots} - own_modules
        if _steers(path) or path.startswith(tuple(plan["test_folders"])) or any(map(_is_taken, modules)):
            remove(places.WORKSPACE / path)
            ignored.add(path)
        else:
            added.append(path)
    changed = [path for path in pristine if path.endswith(".py") and not _is_pristine(path, pristine)]
    ignored.update(lay_over(pristine))
    written = [path for path in added + changed if path not in ignored]
    for helpers in plan["runner"]["originals"]["helpers"]:
        if helpers["path"] in written and not _has_all_lines(helpers["path"], helpers["text"]):
            ignored.add(helpers["path"])
    return Restored(sorted(ignored), [path for path in written if path not in pristine], written)


def lay_over(pristine: dict[str, str]) -> list[str]:
    """Puts the task's own files in place, and names those that the submission had changed."""
    changed = []
    with tarfile.open(places.TESTS / "files.tar.gz") as archive:
        for member in archive:
            target = _clear_way(member.name)
            before = _fingerprint(target)
            remove(target)
            if member.issym():
                target.symlink_to(member.linkname)
            else:
                contents = archive.extractfile(member)
                target.write_bytes(contents.read() if contents else b"")
                target.chmod(member.mode)
            if before != pristine.get(member.name):
                changed.append(member.name)
    return changed


def discard_matching(pattern: re.Pattern[str], pristine: dict[str, str]) -> list[str]:
    """Removes the submission's own new files at such paths, and names them."""
    return discard([path for path in _walk() if path not in pristine and pattern.search(path)])


def digest() -> str:
    """Names the submission by its contents."""
    return hashlib.sha256(
        repr([(path, _fingerprint(places.WORKSPACE / path)) for path in sorted(_walk())]).encode()
    ).hexdigest()


def discard(paths: list[str]) -> list[str]:
    """Removes those of `paths` that the submission has, and names them."""
    found = sorted(set(paths).intersection(_walk()))
    for path in found:
        remove(places.WORKSPACE / path)
    return found


def empty_workspace() -> None:
    # The walk opens the folders that a build has closed.
    list(_walk())
    for path in places.WORKSPACE.iterdir():
        if path.name != ".git":
            remove(path)


def site_packages() -> Path:
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    return Path(sys.executable).parent.parent / "lib" / version / "site-packages"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _is_pristine(path: str, pristine: dict[str, str]) -> bool:
    return _fingerprint(places.WORKSPACE / path) == pristine[path]


def _has_all_lines(path: str, text: str) -> bool:
    file = places.WORKSPACE / path
    own = file.read_text(encoding="utf-8", errors="replace") if file.is_file() and not file.is_symlink() else ""
    # The original text has only a shell of a class that is not a helper as a whole.
    return all(line in own for line in text.splitlines() if not line.startswith("class "))


def _walk() -> Iterator[str]:
    """Every file and link of the workspace. Bytecode is removed on the way, since it could stand in for any source."""
    pending = [places.WORKSPACE]
    while pending:
        folder = pending.pop()
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            folder.chmod(0o755)
        for path in list(folder.iterdir()):
            if path.name == "__pycache__":
                remove(path)
            elif path.name == ".git":
                continue
            elif path.is_dir() and not path.is_symlink():
                pending.append(path)
            else:
                yield path.relative_to(places.WORKSPACE).as_posix()


def _fingerprint(path: Path) -> str | None:
    if not os.path.lexists(path):
        return None
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest()
    if not stat.S_ISREG(mode) or not os.access(path, os.R_OK):
        return "unreadable"
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def _clear_way(path: str) -> Path:
    """Makes every parent a real folder, so that nothing is written through a link."""
    folder = places.WORKSPACE
    *parents, name = PurePosixPath(path).parts
    for part in parents:
        folder = folder / part
        if folder.is_symlink() or not folder.is_dir():
            remove(folder)
            folder.mkdir()
    return folder / name


def _steers(path: str) -> bool:
    *folders, name = path.split("/")
    return (
        name in STEERING_NAMES
        or name.endswith((".pth", ".egg-link"))
        or path == "__init__.py"
        or any(part.lower().endswith(METADATA_FOLDERS) for part in (*folders, name))
    )


def _top_module(path: str, root: str) -> str:
    """The top-level name under which `path` could be imported from `root`, or nothing."""
    if not path.startswith(root):
        return ""
    first, _, rest = path[len(root) :].partition("/")
    if rest:
        return first
    name, dot, suffix = first.partition(".")
    return name if not dot or suffix.endswith(("py", "pyc", "so")) else ""


def _is_taken(module: str) -> bool:
    """Whether a new top-level module of this name would run at start-up, or shadow the library or a package."""
    if not module.isidentifier():
        return False
    search = [str(site_packages()), *(entry for entry in sys.path if entry != str(places.TESTS))]
    return module in STARTUP_MODULES or importlib.machinery.PathFinder.find_spec(module, search) is not None
