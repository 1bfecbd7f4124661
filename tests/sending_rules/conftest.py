import pytest

from tests.campaigns.fixtures import queue

__all__ = ["queue"]


@pytest.fixture(scope="package", autouse=True)
async def replays_clean(stack):
    """This folder runs after campaigns and replies, so one check covers what all three did."""
    yield
    check = await stack.cli("replay", "--check")
    assert check.returncode == 0, check.stdout + check.stderr
