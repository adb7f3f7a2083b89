"""Harbor's Docker environment for the engine of `scripts/engine`, whose only networks are `host` and `none`.

Harbor's egress filter cannot run there. A container that any phase wants offline is therefore offline for its whole
life, and allow-lists are refused. This overrides private members, so it holds for the pinned Harbor only.
"""

from __future__ import annotations

import json
from pathlib import Path

from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.environments.docker.docker import DockerEnvironment
from harbor.models.task.config import NetworkMode, NetworkPolicy


class Bridgeless(DockerEnvironment):
    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return super().capabilities.model_copy(update={"disable_internet": True, "dynamic_network_policy": True})

    @staticmethod
    def _requires_egress_control(**_policies: object) -> bool:
        return False

    async def _apply_network_policy(self, network_policy: NetworkPolicy) -> None:
        if network_policy.network_mode != NetworkMode.PUBLIC and not self._is_offline():
            raise ValueError("this container started with a network, and cannot lose it")

    @property
    def _docker_compose_paths(self) -> list[Path]:
        main: dict[str, object] = {"network_mode": "none" if self._is_offline() else "host", "stop_grace_period": "0s"}
        if not self._use_prebuilt:
            main["build"] = {"network": "host"}
        override = self.trial_paths.trial_dir / f"{self.session_id}.compose.json"
        override.write_text(json.dumps({"services": {"main": main}}))
        return [*super()._docker_compose_paths, override]

    def _is_offline(self) -> bool:
        policies = (self._network_policy, *self._phase_network_policies)
        return any(policy.network_mode != NetworkMode.PUBLIC for policy in policies)
