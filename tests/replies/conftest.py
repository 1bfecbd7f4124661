import pytest

from recado.devstack.gateway.model import Settings
from tests.campaigns.fixtures import queue

__all__ = ["queue"]


@pytest.fixture
async def configure_gateway(gateway):
    """Changes the shared gateway's settings for one test."""
    changed = set()

    async def configure(**settings):
        changed.update(settings)
        await gateway.configure(**settings)

    yield configure
    await gateway.configure(**{name: getattr(Settings(), name) for name in changed})
