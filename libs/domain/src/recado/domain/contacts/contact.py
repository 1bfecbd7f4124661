"""A contact's opaque id, and what recado knows of a contact apart from their messages."""

from base64 import urlsafe_b64encode
from datetime import datetime
from hashlib import blake2b

from recado.contracts.words import OptOutSource
from recado.domain.contacts.numbers import contact_of
from recado.domain.contents import Content, OptOutContent
from recado.domain.stored import Stored


def contact_id(key: bytes, tenant: str, address: str) -> str:
    """A keyed hash that is equal for the forms of one number, and differs between tenants.

    An erased contact's opt-out is found by nothing else, so this must never change.
    """
    digest = blake2b(f"{tenant}\0{contact_of(address)}".encode(), key=key, digest_size=12).digest()
    return urlsafe_b64encode(digest).decode()


class Alias(Stored, frozen=True):
    """The other address of a contact who has both a phone number and an `@lid`."""

    address: str
    contact: str


class OptOut(Stored, frozen=True):
    """A contact with an `@lid` has two. The one by that address is `alias_of` the other."""

    contact: str
    content: Content[OptOutContent]
    source: OptOutSource
    created_at: datetime
    alias_of: str | None = None
    lifted: bool = False

    @property
    def address(self) -> str | None:
        return self.content.value.address if self.content.value else None


class Erasure(Stored, frozen=True):
    """When a contact was last erased. What the gateway's history has from before is left there.

    Their two addresses stay paired as opaque ids, so that a STOP from one still binds the other.
    """

    at: datetime
    phone: str | None = None
    lid: str | None = None
