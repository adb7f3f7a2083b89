"""An environment for Harbor that needs no Docker: `harbor run --env taskmine.harbor:Sandbox`."""

from __future__ import annotations

import io
import json
import shlex
import tarfile
from pathlib import Path, PurePosixPath

from harbor.environments.base import BaseEnvironment, ExecResult, transfer_tar_filter
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.models.task.config import NetworkPolicy

from ._episode import Episode
from ._program import UsageError

FOLDERS = ("/logs", "/tests", "/solution", "/installed-agent", "/opt/base.git")
# What the last step of a task's Dockerfile does.
SET_UP = "cp -a /testbed/.git/. /opt/base.git && mkdir -p /logs/agent /logs/verifier /logs/artifacts"
COPY_SECONDS = 600
NO_LIMIT = 1e9


class Sandbox(BaseEnvironment):  # type: ignore[misc]
    """Runs a task of taskmine under bubblewrap. It never has a network, and every user is the same one."""

    _episode: Episode | None = None

    @staticmethod
    def type() -> str:
        return "taskmine"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(disable_internet=True, dynamic_network_policy=True)

    def _validate_definition(self) -> None:
        evidence = self._task / "evidence.json"
        if not evidence.is_file():
            raise UsageError(f"{self._task} is no task of taskmine; give Harbor a set's `tasks` folder")
        facts = json.loads(evidence.read_bytes())
        if facts["kind"] in ("agent", "deploy"):
            raise UsageError(f"a task of the kind `{facts['kind']}` needs Docker; leave out --env")

    @property
    def _task(self) -> Path:
        return Path(self.environment_dir).resolve().parent

    async def start(self, force_build: bool) -> None:
        self._episode = await Episode(self._task, sandbox="bubblewrap", folders=FOLDERS).__aenter__()
        await self._check(SET_UP)

    async def stop(self, delete: bool) -> None:
        if self._episode:
            await self._episode.__aexit__()

    async def _apply_network_policy(self, network_policy: NetworkPolicy) -> None:
        """There is no network to close."""

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        variables = [f"{name}={value}" for name, value in (self._merge_env(env) or {}).items()]
        words = ["env", "--", *variables, "bash", "-c", command]
        line = f"cd -- {shlex.quote(cwd or '.')} && exec {shlex.join(words)}"
        code, output, errors = await self._open._run_plain(line, timeout_sec or NO_LIMIT)
        return ExecResult(
            stdout=output.decode(errors="replace"), stderr=errors.decode(errors="replace"), return_code=code
        )

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        target = PurePosixPath(target_path)
        await self._upload(Path(source_path), target.name, str(target.parent))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        await self._upload(Path(source_dir), ".", target_dir)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        contents = await self._check(f"test -f {shlex.quote(source_path)} && cat -- {shlex.quote(source_path)}")
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        Path(target_path).write_bytes(contents)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        packed = await self._check(f"tar -c -C {shlex.quote(source_dir)} .")
        Path(target_dir).mkdir(parents=True, exist_ok=True)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(target_dir, filter=transfer_tar_filter)

    async def _upload(self, source: Path, name: str, folder: str) -> None:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
            archive.add(source, name)
        place = shlex.quote(folder)
        await self._check(f"mkdir -p {place} && tar -x --no-same-owner -C {place}", packed.getvalue())

    async def _check(self, command: str, given: bytes = b"") -> bytes:
        code, output, errors = await self._open._run_plain(command, COPY_SECONDS, given)
        if code:
            raise OSError(f"`{command}` ended with {code} in the sandbox: {errors.decode(errors='replace')}")
        return output

    @property
    def _open(self) -> Episode:
        if not self._episode:
            raise UsageError("the environment has not been started")
        return self._episode
