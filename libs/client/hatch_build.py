"""Packs the contracts beside the client, as they are in the full distribution."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CONTRACTS = "src/recado/contracts"


class PackContracts(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A source archive has them already, and no folder beside it.
        if not Path(self.root, CONTRACTS).exists():
            beside = Path(self.root).parent / "contracts" / CONTRACTS
            build_data["force_include"][str(beside)] = CONTRACTS
