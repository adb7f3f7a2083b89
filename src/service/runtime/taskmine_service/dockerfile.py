"""Which images a Dockerfile draws on. Any other than the allowed ones could hold the original service."""

from __future__ import annotations

import re
from pathlib import Path

MAX_BYTES = 1 << 20


def refusal(path: Path, allowed: list[str]) -> str:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_BYTES:
        return "the workspace has no Dockerfile at its top, as a plain file of at most 1 MiB"
    if re.search(rb"(?im)^\W*#\s*escape\s*=", path.read_bytes()):
        return "the Dockerfile changes its escape character"
    others = [name for name in images(path) if name not in allowed]
    return f"the Dockerfile uses the image {others[0]}; allowed are {', '.join(allowed)}" if others else ""


def images(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    text = "\n".join(line for line in lines if line.strip() and not line.lstrip().startswith("#"))
    found: list[str] = []
    stages: list[str] = []
    defaults: dict[str, str] = {}
    for line in re.sub(r"\\[ \t]*\n", "", text).split("\n"):
        keyword, *words = line.split() or [""]
        named = [it[1].strip("\"'") for it in re.finditer(r"(?i)[-,]from=([^\s,]+)", re.sub(r"[\"'\\]", "", line))]
        if keyword.upper() == "ARG" and not stages:
            defaults.update((word.partition("=")[0], word.partition("=")[2].strip("\"'")) for word in words)
        if keyword.upper() == "FROM":
            name, *alias = [word for word in words if not word.startswith("--")] or [""]
            name = re.sub(r"\$\{?(\w+)\}?", lambda it: defaults.get(it[1], ""), name)
            found += [name] if name.lower() not in stages or name.isdigit() else []
            stages += [str(len(stages) // 2), alias[-1].lower() if alias else "scratch"]
        elif keyword.upper() in ("COPY", "ONBUILD"):
            found += [name for name in named if name.lower() not in stages]
    return [re.sub(r"^(docker\.io/)?(library/)?", "", name) for name in found if name != "scratch"]
