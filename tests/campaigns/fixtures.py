"""The fixture that the tests of campaigns, sending rules and replies share."""

import pytest

from tests.campaigns.queues import Queue


@pytest.fixture
async def queue(tenant, gateway):
    return Queue(tenant, await tenant.account(), gateway)
