"""The ways in which messages are found. Each is one index of the table `message`.

A condition is on a row `q(tenant, a, b, c)`, whose values are those of a key in turn.
"""

from collections.abc import Callable

from msgspec import Struct

from recado.domain.messages.message import Message
from recado.store import tables

Key = tuple[str | None, ...]
KEY_WIDTH = 3


class Index(Struct, frozen=True):
    """`key_of` gives the key that a message is found by, so it mirrors the `condition`."""

    condition: str
    key_of: Callable[[Message], Key]


def padded(key: Key) -> Key:
    return key + (None,) * (KEY_WIDTH - len(key))


# These indexes do without the tenant, and written so, the test of it draws the planner to no other.
_SAME_TENANT = "(tenant = q.tenant) IS TRUE"
# The lists' indexes have the tenant in this collation. The primary key has not, so the planner
# cannot take it for a cheaper way, as it does while a tenant's messages are all of one kind.
_IN_TENANT = 'tenant = q.tenant COLLATE "POSIX"'

BY_LINE = Index(
    "tenant = q.tenant AND account_id = q.a AND line = q.b",
    lambda it: (it.account_id, tables.line_in_queue(it)),
)
JOBS = Index(
    f"{_IN_TENANT} AND account_id = q.a AND author = q.b AND kind = q.c",
    lambda it: (it.account_id, it.author, None if it.post else it.kind),
)
SCHEDULED = Index(
    f"{_IN_TENANT} AND author = q.a AND kind IS NULL",
    lambda it: (it.author if it.post else None,),
)
BY_TICKET = Index(
    f"{_IN_TENANT} AND ticket_id = q.a", lambda it: (it.post.ticket_id if it.post else None,)
)
BY_CAMPAIGN = Index(f"campaign_id = q.a AND {_SAME_TENANT}", lambda it: (it.campaign_id,))
BY_CONTACT = Index(f"contact = q.a AND {_SAME_TENANT}", lambda it: (it.contact,))
BY_GATEWAY_ID = Index(
    f"gateway_id = q.b AND account_id = q.a AND {_SAME_TENANT}",
    lambda it: (it.account_id, it.gateway_id),
)
BY_BACKOFF = Index(
    f"contact = q.b AND account_id = q.a AND backoff = q.c AND {_SAME_TENANT}",
    lambda it: (it.account_id, it.contact, tables.backoff_of(it)),
)
BY_DOUBT = Index(
    f"contact = q.b AND account_id = q.a AND unconfirmed_since IS NOT NULL AND {_SAME_TENANT}",
    lambda it: (it.account_id, it.contact if tables.looked_up_since(it) else None),
)
BY_SERIES = Index(f"series_id = q.a AND {_SAME_TENANT}", lambda it: (tables.open_series(it),))
RECURRING = Index(
    "tenant = q.tenant AND series_id IS NOT NULL",
    lambda it: () if tables.open_series(it) else (None,),
)
