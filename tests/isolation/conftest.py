import httpx
import pytest

from tests.isolation.walk import routes_of
from tests.support.receiver import receiving


@pytest.fixture(scope="session")
async def routes(stack):
    async with httpx.AsyncClient(trust_env=False, timeout=30) as client, receiving() as receiver:
        document = (await client.get(f"{stack.api_url}/openapi.json")).json()
        found = routes_of(document, receiver.url)
        assert len(found) > 60
        yield found
