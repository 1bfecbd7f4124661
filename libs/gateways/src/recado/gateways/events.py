"""The two ways in which a gateway's webhook events prove where they come from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from recado.domain.gateway import Report


class MalformedWebhook(ValueError):
    """Its text says which part is not as the gateway sends it."""


class Event(NamedTuple):
    """Without an `instance` it is about all of them. Without a `report`, recado ignores it."""

    instance: str | None
    report: Report | None
    # One webhook may serve several gateways, each of which has its own business account.
    business_id: str | None = None


class InstanceEvents(ABC):
    """Each instance has a webhook that recado can set, with a secret of its own in a header."""

    secret_header: str
    most_bytes: int

    @abstractmethod
    def without_file(self, body_so_far: bytes) -> bytes:
        """Drops the file, which recado has no use for, also from a body that is still coming in."""

    @abstractmethod
    def read(self, body: bytes) -> tuple[str, Report | None]:
        """The instance's name, and its report. Raises `MalformedWebhook`."""


class SignedEvents(ABC):
    """The gateway has one webhook, which its operator sets. A signed body has many events."""

    signature_header: str
    token_parameter: str
    most_bytes: int

    @abstractmethod
    def challenge(self, query: Mapping[str, str], verify_token: str) -> str | None:
        """What to answer when the gateway tests the address, or None if its token is wrong."""

    @abstractmethod
    def is_signed(self, body: bytes, signature: str) -> bool: ...

    @abstractmethod
    def read(self, body: bytes) -> list[Event]:
        """Raises `MalformedWebhook` only for the whole. A part that makes no sense is left out."""
