from contextlib import asynccontextmanager

from recado.devstack.service import Replica
from recado.devstack.state import free_port


@asynccontextmanager
async def extra_replica(stack, service, directory, **variables):
    """One more process of a service beside a stack's own, which costs less than a private stack."""
    replica = Replica(service, service, free_port(), directory, stack.environment | variables)
    try:
        await replica.start()
        yield replica
    finally:
        await replica.kill()
