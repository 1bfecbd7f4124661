"""What people have lately cancelled in bulk.

A bulk cancel passes over what counts as sent, and WhatsApp may then refuse that after all. Any
other reason to stop is found by its next claim, but a person's cancel leaves no state to go by.
"""

from datetime import datetime

from recado.domain.messages.bulk_cancels import BulkCancel
from recado.domain.messages.message import Message

# When a campaign, a series or an author's jobs on an account were last cancelled.
CancelsByHand = dict[str, datetime]
# Each of the tenant's transactions reads these, so older ones are joined into one for everything.
_KEPT, _EVERYTHING = 16, ""


def with_cancel(known: CancelsByHand, cancel: BulkCancel, now: datetime) -> CancelsByHand:
    jobs = [f"{cancel.account_id}/{author}" for author in cancel.authors or ()]
    names = jobs or [cancel.campaign_id or cancel.series_id or _EVERYTHING]
    latest = known | dict.fromkeys(names, now)
    in_order = sorted(latest.items(), key=lambda it: it[1])
    joined = {_EVERYTHING: in_order[-_KEPT - 1][1]} if len(in_order) > _KEPT else {}
    return joined | dict(in_order[-_KEPT:])


def was_cancelled_since(known: CancelsByHand, message: Message, since: datetime) -> bool:
    names = [_EVERYTHING, message.campaign_id, message.series and message.series.id]
    names += [f"{message.account_id}/{message.author}"] if message.is_job else []
    return any(known[name] >= since for name in names if name is not None and name in known)
