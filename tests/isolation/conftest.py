import httpx
import pytest

from tests.isolation.walk import routes_of


@pytest.fixture(scope="session")
async def routes(stack):
    async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
        found = routes_of((await client.get(f"{stack.api_url}/openapi.json")).json())
    assert len(found) > 40
    return found
