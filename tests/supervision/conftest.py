import pytest

from tests.campaigns.fixtures import queue
from tests.campaigns.queues import Queue
from tests.support.tenant import NOT_SUPERVISING

__all__ = ["queue"]


@pytest.fixture
def as_user(queue):
    """The same queue as another user sees it, who by default may do all but supervise."""

    def make(user, permissions=NOT_SUPERVISING):
        theirs = Queue(queue.tenant, queue.account, queue.gateway)
        theirs.api = queue.tenant.client(user, permissions)
        return theirs

    return make
