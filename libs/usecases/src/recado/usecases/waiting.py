"""When a sender that has nothing to send comes back to an account, or is offered it again."""

from datetime import datetime, timedelta

from msgspec import Struct

from recado.domain import pacing
from recado.store.tables import ACCOUNTS
from recado.usecases.tx import Tx

# The dispatcher offers this far ahead, and a sender stays with an account for this long.
LOOK_AHEAD = timedelta(milliseconds=250)
# How long a sender that has been offered an account, or stays with it, has before the next offer.
OFFER_LEASE = timedelta(seconds=2)


class Wait(Struct, frozen=True, gc=False):
    """Nothing to send now. With `until` (monotonic), the sender stays and tries again then."""

    instance: str
    until: float | None


def wait(tx: Tx, account_id: str, *, not_before: datetime | None = None) -> Wait:
    account = tx.account(account_id)
    tx.put(ACCOUNTS, account_id, account)  # Ends the lease of the offer that brought the sender.
    at = pacing.wake_at(account, tx.zone, tx.now, tx.policy.stale_claim)
    if at is not None and not_before is not None:
        at = max(at, not_before)
    if at is None or at > tx.now + LOOK_AHEAD:
        tx.no_offer_before[account_id] = not_before or tx.now
        return Wait(account.instance, None)
    tx.no_offer_before[account_id] = at + OFFER_LEASE
    return Wait(account.instance, tx.monotonic_of(at))
