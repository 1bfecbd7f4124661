"""When a sender comes back to an account, and the offers that bring one there."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from secrets import token_hex

from msgspec import Struct

from recado.contracts.events import SendDue
from recado.domain.gateway import Instance
from recado.domain.queues import pacing
from recado.store.published import cloud_event
from recado.store.tables import ACCOUNTS
from recado.store.timers import Offer
from recado.usecases.plumbing.tx import Tx


def offer_records(offers: Iterable[Offer]) -> list[tuple[bytes, bytes]]:
    records = []
    for offer in offers:
        data = SendDue(
            account_id=offer.account_id,
            gateway=offer.gateway,
            instance=offer.instance,
            due_at=offer.due_at,
        )
        value = cloud_event(
            offer.tenant, f"{token_hex(10)}-0", offer.account_id, offer.due_at, data
        )
        records.append((f"{offer.tenant}/{offer.account_id}".encode(), value))
    return records


# The dispatcher offers this far ahead, and a sender stays with an account for this long.
LOOK_AHEAD = timedelta(milliseconds=250)
# How long a sender that has been offered an account, or stays with it, has before the next offer.
OFFER_LEASE = timedelta(seconds=2)


class Wait(Struct, frozen=True, gc=False):
    """Nothing to send now. With `until` (monotonic), the sender stays and tries again then."""

    place: Instance
    until: float | None
    needs_check: bool = False


def wait(tx: Tx, account_id: str, *, not_before: datetime | None = None) -> Wait:
    account = tx.account(account_id)
    tx.put(ACCOUNTS, account_id, account)  # Ends the lease of the offer that brought the sender.
    at = pacing.wake_at(account, tx.calendar, tx.now)
    if at is not None and not_before is not None:
        at = max(at, not_before)
    if at is None or at > tx.now + LOOK_AHEAD:
        tx.set_undoably(tx.no_offer_before, account_id, not_before or tx.now)
        return Wait(account.place, None)
    tx.set_undoably(tx.no_offer_before, account_id, at + OFFER_LEASE)
    return Wait(account.place, tx.monotonic_of(at), account.needs_check)
