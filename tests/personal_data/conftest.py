"""One private stack for this folder: it prunes all the time, and its tests dump its database."""

import pytest

from tests.campaigns.fixtures import queue
from tests.support.stacks import quick_stack

__all__ = ["queue"]


@pytest.fixture(scope="package")
async def stack(infrastructure, tmp_path_factory):
    environment = {
        "RECADO_PRUNE_SECONDS": "0.3",
        "RECADO_SEND_TIMEOUT_SECONDS": "10",
        "RECADO_STALE_CLAIM_SECONDS": "20",
    }
    directory = tmp_path_factory.mktemp("personal-data")
    async with quick_stack(directory, infrastructure, environment=environment) as it:
        yield it
