import pytest

from recado.runtime.auth import ALL_PERMISSIONS
from tests.campaigns.fixtures import queue
from tests.campaigns.queues import Queue

__all__ = ["queue"]


@pytest.fixture
def as_user(queue):
    """The same queue as another user sees it, who by default may do all but supervise."""

    def make(user, permissions=None):
        theirs = Queue(queue.tenant, queue.account, queue.gateway)
        permissions = permissions or set(ALL_PERMISSIONS) - {"MESSAGE_SUPERVISE"}
        theirs.api = queue.tenant.client(user, permissions)
        return theirs

    return make
