"""What one fault run saw from outside. Times are Unix seconds, all from one machine's clock."""

from typing import Literal

from msgspec import Struct

# "maybe": refused in the end, but after a try that got no clear answer and may have worked.
Verdict = Literal["yes", "no", "maybe", "unanswered"]


class Wording(Struct):
    """The creation of a message, or an edit. The nth has the text "<tag> v<n>"."""

    asked: float
    due: float
    answered: float | None = None
    verdict: Verdict = "unanswered"


class Message(Struct, omit_defaults=True):
    tag: str
    account: str
    type: Literal["job", "chat", "note"]
    wordings: list[Wording]
    kind: str = "individual"
    number: str | None = None
    ticket: str | None = None
    campaign: str | None = None
    expires: float | None = None
    # The second and last time of a series.
    repeats: float | None = None
    cancel: Verdict | None = None
    # Nothing but its account's pace and holds may delay it, so no lower lane may go first.
    has_priority: bool = False

    @property
    def capped(self):
        return self.kind != "individual"

    @property
    def marketing(self):
        return self.kind in ("marketing", "remarketing")


class Stop(Struct):
    """A pause or a bulk cancel of the account's messages that have the fields in `scope`."""

    name: str
    account: str
    scope: dict[str, str | bool]
    asked: float
    answered: float | None = None
    cancels: bool = False
    covers_later_messages: bool = False
    # When a caller first asked to lift it.
    until: float | None = None


class Account(Struct):
    """Its name is also its owner's, and its instance's at the gateway."""

    least_gap: float
    cap: int | None = None
    cap_until: float | None = None


class Record(Struct):
    """A message as REST showed it at the end."""

    id: str
    tag: str
    status: str
    due: float | None = None
    unconfirmed: bool = False
    gateway_id: str | None = None
    delivered: bool = False


class Event(Struct, array_like=True):
    """From the events topic, about the message with this id."""

    type: str
    id: str
    at: float


class Post(Struct):
    """A message that appeared on a ticket."""

    text: str
    at: float


class Call(Struct):
    """A send as the gateway saw it. It has no text if the gateway never read it."""

    account: str
    text: str | None
    began: float
    ended: float
    received: bool = True
    number: str | None = None
    gateway_id: str | None = None
    fault: str | None = None
    # Looked up only for messages that ended unconfirmed.
    in_history: bool = False


class Frame(Struct, array_like=True):
    seq: int
    id: str | None = None
    status: str | None = None


class Room(Struct):
    """`latest` is the seq that a new socket was given at the end."""

    frames: list[Frame] = []
    latest: int = 0


class Fault(Struct):
    name: str
    target: str
    began: float
    ended: float | None = None
    # From a replica's death, or a server's return, until every idle account had sent again.
    recovery: float | None = None


class History(Struct):
    send_timeout: float
    accounts: dict[str, Account] = {}
    messages: dict[str, Message] = {}
    stops: list[Stop] = []
    records: list[Record] = []
    events: list[Event] = []
    posts: list[Post] = []
    calls: list[Call] = []
    rooms: dict[str, Room] = {}
    faults: list[Fault] = []
    # When each request that got a 503 was made and answered.
    unavailable: list[tuple[float, float]] = []
    # Answers outside the contract, dead letters, and services that died by themselves.
    surprises: list[str] = []


def text_of(tag, version):
    return f"{tag} v{version}"


def read_text(text):
    """The tag and the version, after any signature."""
    tag, _, version = text.rpartition("\n")[2].partition(" v")
    return tag, int(version)
