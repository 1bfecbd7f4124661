from contextlib import AsyncExitStack

import pytest

from tests.campaigns.fixtures import queue
from tests.support.receiver import receiving

__all__ = ["queue"]


@pytest.fixture
async def endpoint(make_tenant):
    """Makes a receiver, and registers it for a tenant."""
    async with AsyncExitStack() as cleanup:

        async def make(tenant, answer=200, **fields):
            receiver = await cleanup.enter_async_context(receiving())
            receiver.answer = answer
            await receiver.register(tenant, **fields)
            # The notifier would go on calling its port, which another test may get next.
            cleanup.push_async_callback(tenant.api.delete, receiver.path)
            return receiver

        yield make
