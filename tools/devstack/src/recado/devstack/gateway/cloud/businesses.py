"""Everything the simulated Cloud API remembers."""

import secrets
import time
import zlib
from dataclasses import dataclass, field

from recado.devstack.gateway.cloud.templates import Template
from recado.devstack.gateway.model import Media
from recado.devstack.gateway.world import Instance, Json

COUNTRY_CODE = "55"


def new_object_id() -> str:
    return str(10**14 + secrets.randbelow(9 * 10**14))


@dataclass
class Allowance:
    """A token bucket that counts what is spent, so that its size may change at any time."""

    spent: float = 0
    at: float = 0

    def take(self, burst: int | None, per_second: float) -> bool:
        if burst is None:
            return True
        now = time.monotonic()
        self.spent, self.at = max(0, min(self.spent, burst) - (now - self.at) * per_second), now
        if self.spent + 1 > burst:
            return False
        self.spent += 1
        return True


@dataclass
class Chat:
    """What one number has with one contact."""

    wa_id: str
    user_id: str
    wrote_at: float | None = None
    hides_phone: bool = False
    stopped_marketing: bool = False
    allowance: Allowance = field(default_factory=Allowance)


@dataclass(slots=True)
class Sent:
    """What a message's statuses repeat."""

    id: str
    chat: Chat
    hides_phone: bool
    callback_data: str | None
    category: str | None  # None means that it is not a template.
    priced: bool = False


@dataclass
class Business:
    id: str
    access_token: str
    app_secret: str
    subscribed: bool = False
    webhook_url: str | None = None
    override_url: str | None = None
    # A template's key is its name and its language.
    templates: dict[tuple[str, str], Template] = field(default_factory=dict)
    media: dict[str, Media] = field(default_factory=dict)
    # This maps the user id of each contact that the business has met to the contact's digits.
    users: dict[str, str] = field(default_factory=dict)


@dataclass
class CloudNumber:
    instance: Instance
    business: Business
    allowance: Allowance = field(default_factory=Allowance)
    chats: dict[str, Chat] = field(default_factory=dict)
    sent: dict[str, Sent] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.instance.name

    @property
    def digits(self) -> str:
        return f"{COUNTRY_CODE}113{zlib.crc32(self.id.encode()) % 10**7:07}"

    def envelope(self) -> Json:
        metadata = {"display_phone_number": self.digits, "phone_number_id": self.id}
        return {"messaging_product": "whatsapp", "metadata": metadata}


@dataclass
class Businesses:
    accounts: dict[str, Business] = field(default_factory=dict)
    numbers: dict[str, CloudNumber] = field(default_factory=dict)

    def numbers_of(self, business: Business) -> list[CloudNumber]:
        return [number for number in self.numbers.values() if number.business is business]
