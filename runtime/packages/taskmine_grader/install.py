"""Builds a submission's wheel, confined, and puts its contents in the place of the workspace."""

from __future__ import annotations

import configparser
import email
import os
import re
import sys
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

from . import confine, places, submission

BACKENDS = Path(os.environ.get("TASKMINE_BACKENDS", "/opt/backends"))
SCRIPTS = places.WORKSPACE / ".taskmine-scripts"
BUILD_SECONDS = 120
MAX_BYTES = 256 << 20
MAX_FILES = 20_000
CODE = re.compile(r"(?:[^/]+\.data/(?:purelib|platlib)/)?(?![^/]+\.(?:data|dist-info)/)(.*[^/])")
ENTRY_POINT = re.compile(r"([\w.]+)\s*:\s*((\w+)[\w.]*)")


class NotInstalled(Exception):
    """Says why the submission cannot be graded."""


class NotBuilt(NotInstalled):
    """The build ran and failed, as one does that the machine has killed."""


def install(plan: dict[str, Any]) -> submission.Restored:
    package = plan["package"]
    with tempfile.TemporaryDirectory() as folder:
        wheel = _build(Path(folder), min(BUILD_SECONDS, plan["timeout_seconds"]))
        try:
            with zipfile.ZipFile(wheel) as archive:
                files = _read(archive)
        except NotInstalled:
            raise
        except Exception as error:
            raise NotInstalled(f"it is not installable: its wheel cannot be read ({error})") from error
    code = {found[1]: contents for path, contents in files.items() if (found := CODE.fullmatch(path))}
    info = {
        path.partition("/")[2]: contents
        for path, contents in files.items()
        if re.fullmatch(r"[^/]+\.dist-info/[^/]+", path)
    }
    metadata = email.message_from_string(info.get("METADATA", b"").decode(errors="replace"))
    _check_requirements(metadata.get_all("Requires-Dist") or [], package)
    _check_names(str(metadata["Name"]), code, package)

    submission.empty_workspace()
    site = places.WORKSPACE / package["root"]
    try:
        for path, contents in code.items():
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            (site / path).write_bytes(contents)
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise NotInstalled(f"it is not installable: its wheel holds {path} as a file and as a folder") from error
    restored = submission.restore({**plan, "workspace": {}})
    _register(site / f"{package['name'].replace('-', '_')}-0.dist-info", info, package["scripts"])
    return restored


def _build(folder: Path, seconds: int) -> Path:
    if not any((places.WORKSPACE / name).is_file() for name in ("pyproject.toml", "setup.py")):
        raise NotInstalled("it is not installable: /testbed has no pyproject.toml or setup.py")
    if not (BACKENDS / "build").is_dir():
        raise RuntimeError(f"{BACKENDS} lacks the build tools")
    command = [sys.executable, "-B", "-m", "build", "-wnx", "-o", str(folder / "dist"), str(places.WORKSPACE)]
    variables = {"PATH": f"{BACKENDS}/bin:{os.environ['PATH']}", "PYTHONPATH": str(BACKENDS), "LANG": "C.UTF-8"}
    variables.update(HOME=str(folder), TMPDIR=str(folder), NO_COLOR="1", PYTHONDONTWRITEBYTECODE="1")
    with tempfile.TemporaryFile() as output:
        in_time = confine.run(command, folder, variables, output, output.fileno(), seconds)
        output.seek(max(0, output.seek(0, os.SEEK_END) - 8000))
        said = output.read().decode(errors="replace")
    wheels = [
        path
        for path in folder.glob("dist/*.whl")
        if path.is_file() and path.resolve().parent.parent == folder.resolve()
    ]
    if len(wheels) == 1 and in_time:
        return wheels[0]
    print(said.encode(errors="replace").decode("ascii", "replace").replace("\ufffd", "?"))
    complaints = [line for line in said.splitlines() if re.match(r"(?i)[\w.]*(error|exception|unavailable)\b", line)]
    cause = complaints[0][:500] if complaints else "its build made no wheel"
    raise NotBuilt(f"it is not installable: {cause if in_time else f'its build took over {seconds} s'}")


def _read(archive: zipfile.ZipFile) -> dict[str, bytes]:
    members = archive.infolist()
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
        raise NotInstalled(f"it is not installable: its wheel is above {MAX_FILES} files or {MAX_BYTES >> 20} MB")
    for member in members:
        path = PurePosixPath(member.filename)
        is_long = len(path.parts) > 50 or any(len(part.encode()) > 255 for part in path.parts) or len(str(path)) > 1000
        if path.is_absolute() or not {"..", ".git"}.isdisjoint(path.parts) or is_long:
            raise NotInstalled(f"it is not installable: its wheel holds the path {member.filename[:200]!r}")
    return {member.filename: archive.read(member) for member in members}


def _check_requirements(requirements: list[str], package: dict[str, Any]) -> None:
    folders = submission.site_packages().glob("*.dist-info")
    installed = {_plain(folder.name.partition("-")[0]) for folder in folders}
    for requirement in map(str, requirements):
        name = _plain(re.split(r"[^\w.-]", requirement.strip())[0])
        marker = requirement.partition(";")[2]
        if name == _plain(package["original"]) and "extra" not in marker:
            raise NotInstalled(f"it depends on the original library: it requires {requirement[:200]}")
        if name not in installed and not marker:
            raise NotInstalled(f"it is not installable: it requires {requirement[:200]}, which is not at hand")


def _check_names(name: str, code: dict[str, bytes], package: dict[str, Any]) -> None:
    found = sorted({re.split(r"[/.]", path)[0] for path in code if path.endswith((".py", ".so"))})
    if _plain(name) != _plain(package["name"]):
        raise NotInstalled(f"it has the wrong package name: the project must be {package['name']}, not {name[:200]}")
    if set(package["modules"]).isdisjoint(found):
        holds = ", ".join(found[:10]) or "no module"
        raise NotInstalled(f"it has the wrong package name: its wheel holds {holds}, not {package['modules'][0]}")


def _register(folder: Path, info: dict[str, bytes], scripts: list[str]) -> None:
    """Installs the package's metadata and commands, without the entry points that pytest would load."""
    declared, kept = (configparser.ConfigParser(delimiters=["="], interpolation=None, strict=False) for _ in range(2))
    for parser in (declared, kept):
        vars(parser)["optionxform"] = str
    try:
        declared.read_string(info.get("entry_points.txt", b"").decode(errors="replace"))
    except configparser.Error as error:
        raise NotInstalled("it is not installable: its entry points cannot be read") from error
    for group in declared.sections():
        if re.fullmatch(r"[\w.-]+", group) and group != "pytest11":
            plain = [pair for pair in declared.items(group) if re.fullmatch(r"[\w.: -]+", "".join(pair))]
            kept[group] = dict(plain)
    folder.mkdir(parents=True)
    (folder / "METADATA").write_bytes(info["METADATA"])
    with (folder / "entry_points.txt").open("w", encoding="utf-8") as file:
        kept.write(file)

    submission.remove(SCRIPTS)
    SCRIPTS.mkdir()
    os.environ["PATH"] += f":{SCRIPTS}"
    for name in scripts:
        target = ENTRY_POINT.match(declared.get("console_scripts", name, fallback=""))
        if target:
            script = f"#!{sys.executable}\nimport sys\nfrom {target[1]} import {target[3]}\nsys.exit({target[2]}())\n"
            (SCRIPTS / name).write_text(script, encoding="utf-8")
            (SCRIPTS / name).chmod(0o755)


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
