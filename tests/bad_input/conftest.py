import os

import httpx
import pytest


@pytest.fixture
async def monitor(stack):
    """A client of connection-monitor that knows the webhook's secret."""
    headers = {"x-recado-secret": stack.environment["RECADO_WEBHOOK_SECRET"]}
    async with httpx.AsyncClient(
        base_url=stack.monitor_url, headers=headers, timeout=30, trust_env=False, verify=False
    ) as client:
        yield client


@pytest.fixture
def thoroughness():
    """Multiplies the number of generated cases: `THOROUGHNESS=20 make test` for a long run."""
    return int(os.environ.get("THOROUGHNESS", "1"))
