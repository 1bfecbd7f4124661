"""Offers as records of the send-due topic."""

from collections.abc import Iterable

from recado.contracts.events import SendDue
from recado.store import keys, log
from recado.store.codec import encode, to_json
from recado.store.timers import Offer


def offer_records(offers: Iterable[Offer]) -> list[tuple[bytes, bytes]]:
    records = []
    for offer in offers:
        data = SendDue(account_id=offer.account_id, instance=offer.instance, due_at=offer.due_at)
        parts = (0, b"SendDue", encode(offer.account_id), b"", to_json(data))
        key = keys.part(offer.tenant) + offer.account_id
        records.append((key.encode(), log.envelope(offer.tenant, offer.due_at) % parts))
    return records
