"""Which of the gateway's outgoing messages could be the one whose call had no clear answer."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from recado.domain.contacts.numbers import contact_of
from recado.domain.gateway import GatewayRecord
from recado.domain.media.media_files import name_of
from recado.domain.messages.message import Message
from recado.domain.policy import SendPolicy

_SHORTEST_SEARCH = timedelta(minutes=1)


def search_ends_at(claimed_at: datetime, policy: SendPolicy) -> datetime:
    """What the gateway sent later than this is taken for somebody else's."""
    return claimed_at + max(policy.stale_claim, _SHORTEST_SEARCH)


def look_alikes(
    message: Message, claimed_at: datetime, records: Iterable[GatewayRecord], policy: SendPolicy
) -> list[GatewayRecord]:
    """Outgoing messages with this one's recipient and content, from soon after its claim."""
    # A gateway that has a history was given a template as its text.
    form = "text" if message.form == "template" else message.form
    return [
        gateway_record
        for gateway_record in records
        if claimed_at.replace(microsecond=0)
        <= gateway_record.at
        <= search_ends_at(claimed_at, policy)
        and gateway_record.form == form
        and gateway_record.text == message.outgoing_text
        and contact_of(message.address or "") in map(contact_of, gateway_record.addresses)
        and (message.media is None or _has_its_file(message, claimed_at, gateway_record, policy))
    ]


def _has_its_file(
    message: Message, claimed_at: datetime, gateway_record: GatewayRecord, policy: SendPolicy
) -> bool:
    file = message.sent_file
    name = name_of(message.media, file) if message.media and file else None
    if name and gateway_record.file_name not in (None, name):
        return False
    if file is not None and gateway_record.file_sha256 is not None:
        return gateway_record.file_sha256 == file.sha256
    # The gateway re-encodes pictures and voice notes, so only the time speaks for those.
    return gateway_record.at <= claimed_at + max(policy.send_timeout, _SHORTEST_SEARCH)
