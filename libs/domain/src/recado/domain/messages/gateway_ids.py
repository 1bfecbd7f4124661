"""How a gateway's id of a message is kept.

A `wamid` has the contact's number in it. So the log and the index have only its digest, and the id
itself is in the message's content, which an erasure deletes.
"""

from base64 import urlsafe_b64encode
from hashlib import blake2b

from recado.domain.contents import Content, MessageContent

_PERSONAL, _DIGEST = "wamid.", "#"


def kept_as(gateway_id: str) -> str:
    if not gateway_id.startswith(_PERSONAL):
        return gateway_id
    digest = blake2b(gateway_id.encode(errors="replace"), digest_size=15).digest()
    return _DIGEST + urlsafe_b64encode(digest).decode()


def is_digest(kept: str) -> bool:
    return kept.startswith(_DIGEST)


def whole_id(kept: str | None, content: Content[MessageContent] | None) -> str | None:
    if kept is None or not is_digest(kept):
        return kept
    return content.value.gateway_id if content and content.value else None
