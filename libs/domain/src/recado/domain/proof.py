"""Which of the gateway's outgoing messages could be the one that a call left in doubt."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from recado.domain.gateway import Sighting
from recado.domain.media_files import name_of
from recado.domain.messages import Message
from recado.domain.numbers import contact_of
from recado.domain.policy import Policy

_SHORTEST_SEARCH = timedelta(minutes=1)


def search_ends_at(claimed_at: datetime, policy: Policy) -> datetime:
    """What the gateway sent later than this is taken for somebody else's."""
    return claimed_at + max(policy.stale_claim, _SHORTEST_SEARCH)


def look_alikes(
    message: Message, claimed_at: datetime, sightings: Iterable[Sighting], policy: Policy
) -> list[Sighting]:
    """Outgoing messages with this one's recipient and content, from soon after its claim."""
    return [
        sighting
        for sighting in sightings
        if claimed_at.replace(microsecond=0) <= sighting.at <= search_ends_at(claimed_at, policy)
        and sighting.form == message.form
        and sighting.text == message.outgoing_text
        and contact_of(message.address or "") in map(contact_of, sighting.addresses)
        and (message.media is None or _has_its_file(message, claimed_at, sighting, policy))
    ]


def _has_its_file(
    message: Message, claimed_at: datetime, sighting: Sighting, policy: Policy
) -> bool:
    file = message.sent_file
    name = name_of(message.media, file) if message.media and file else None
    if name and sighting.file_name not in (None, name):
        return False
    if file is not None and sighting.file_sha256 is not None:
        return sighting.file_sha256 == file.sha256
    # The gateway re-encodes pictures and voice notes, so only the time speaks for those.
    return sighting.at <= claimed_at + max(policy.send_timeout, _SHORTEST_SEARCH)
