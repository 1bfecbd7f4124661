"""Offers as records of the send-due topic."""

from collections.abc import Iterable
from secrets import token_hex

from recado.contracts.events import SendDue
from recado.store.published import cloud_event
from recado.store.timers import Offer


def offer_records(offers: Iterable[Offer]) -> list[tuple[bytes, bytes]]:
    records = []
    for offer in offers:
        data = SendDue(account_id=offer.account_id, instance=offer.instance, due_at=offer.due_at)
        value = cloud_event(
            offer.tenant, f"{token_hex(10)}-0", offer.account_id, offer.due_at, data
        )
        records.append((f"{offer.tenant}/{offer.account_id}".encode(), value))
    return records
