"""What one fault run saw from outside. Times are Unix seconds, all from one machine's clock."""

from typing import Literal

from msgspec import Struct

# "maybe": refused in the end, but after a try that got no clear answer and may have worked.
Verdict = Literal["yes", "no", "maybe", "unanswered"]
# The faults that take Postgres back in time.
ROLLBACKS = (PROMOTE := "promote the standby", RESTORE := "restore a dump")
# What a webhook receiver does with a call. Only the first is a 2xx.
ANSWERS = (TAKEN := "taken", HUNG := "hung", FAILED := "answered 5xx", RESET := "reset")
AWAY = "away"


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
    cancel_asked: float | None = None
    cancel_answered: float | None = None
    is_follow_up: bool = False
    # The id that its author was given, which for a campaign's row is the campaign's.
    id: str | None = None
    # Nothing but its account's pace and holds may delay it, so no lower lane may go first.
    has_priority: bool = False
    reference: str | None = None
    # The tag of the message that it comes after, and how many seconds after.
    after: tuple[str, float] | None = None
    has_file: bool = False
    # When the guard against repeats let this row of a campaign through a second time.
    taken_again: float | None = None

    @property
    def capped(self):
        return self.kind not in ("individual", "urgent")

    @property
    def lane(self):
        return 3 if self.marketing else 2 if self.capped else int(self.kind != "urgent")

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
    # The reason that it gives to the messages that it cancels.
    cancels: str | None = None
    covers_later_messages: bool = False
    # When a caller first asked to lift it, and when that was answered for the last time.
    until: float | None = None
    lifted: float | None = None
    # The type and the id of the event that tells of it. What the gateway's history keeps has none.
    told_by: tuple[str, str] | None = None


class Account(Struct):
    """Its name is also its owner's, and its instance's at the gateway."""

    least_gap: float
    cap: int | None = None
    # When a caller asked to lift the cap, and when that was answered.
    cap_until: float | None = None
    cap_lifted: float | None = None
    # Each time that the drain found it paused as `failing`.
    found_failing: list[float] = []
    # Only an account on the Cloud API has a rate.
    per_second: int | None = None

    @property
    def several_calls(self):
        return self.per_second is not None and not self.least_gap

    @property
    def greatest_gap(self):
        return self.least_gap * 1.5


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
    """From the events topic, about the message, account, campaign, ticket or number `id`."""

    type: str
    id: str
    at: float
    # Of a cancel or a hold, a failure's code, or `previous` for a time that is only the earliest.
    reason: str | None = None
    # When the message is due or is tried again, or until when its call may land.
    until: float | None = None
    text: str | None = None
    # The message was read from a backlog of commands, and waits for the rest of that.
    from_backlog: bool = False
    # Only a claim that was lost, and then found in the gateway's history, has this.
    claimed_at: float | None = None
    reference: str | None = None


class Post(Struct):
    """A message that appeared on a ticket."""

    text: str
    at: float
    reference: str | None = None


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
    # Looked up only for messages that ended unconfirmed. On the Cloud API, it got a status.
    in_history: bool = False
    has_file: bool = False


class Frame(Struct, array_like=True):
    seq: int
    id: str | None = None
    status: str | None = None
    # Only a `resync` has this, which is when it came.
    resynced: float | None = None


class Room(Struct):
    """`latest` is the seq that a new socket was given at the end."""

    frames: list[Frame] = []
    latest: int = 0


class Copy(Struct, array_like=True, gc=False):
    """An event as the topic, a delivery or the feed gave it. The digest is of all its fields."""

    id: str
    tenant: str
    type: str
    at: float
    digest: str

    def __str__(self):
        return f"{self.type} {self.id}"


class Delivery(Struct, array_like=True, gc=False):
    event: Copy
    at: float
    answer: str
    is_signed: bool = True


class Endpoint(Struct):
    """A webhook endpoint. With no `types`, it takes all."""

    tenant: str
    types: list[str] | None
    # When its creation was asked for and answered.
    asked: float
    answered: float
    deliveries: list[Delivery] = []
    # How often its port was closed.
    absences: int = 0

    @property
    def events(self):
        return [delivery.event for delivery in self.deliveries]

    def __str__(self):
        return f"{self.tenant}'s endpoint for {'some' if self.types else 'all'} types"


class Reading(Struct):
    """The pages of one chain of cursors, and when the last of those got a 410."""

    events: list[Copy] = []
    expired: float | None = None


class Feed(Struct):
    tenant: str
    types: list[str] | None
    readings: list[Reading]

    @property
    def events(self):
        return [event for reading in self.readings for event in reading.events]

    def __str__(self):
        return f"{self.tenant}'s feed"


class Rollback(Struct):
    """Postgres went back to `kept_until`, at some time between `began` and `ended`."""

    kept_until: float
    began: float
    ended: float


class Refusal(Struct):
    """A refusal that the load cannot earn by a race. `ids` are those that the request named."""

    code: str
    ids: list[str]
    detail: str


class Fault(Struct):
    name: str
    target: str
    began: float
    ended: float | None = None
    # From a replica's death, or a server's return, until every idle account had sent again.
    recovery: float | None = None
    rollback: Rollback | None = None


class History(Struct):
    send_timeout: float
    stale_claim: float
    # The longest wait between two attempts at a send.
    longest_backoff: float
    accounts: dict[str, Account] = {}
    messages: dict[str, Message] = {}
    stops: list[Stop] = []
    records: list[Record] = []
    # When each ticket's creation was asked for and answered.
    tickets: dict[str, tuple[float, float]] = {}
    # The events of messages, and those of everything else.
    events: list[Event] = []
    changes: list[Event] = []
    posts: list[Post] = []
    calls: list[Call] = []
    rooms: dict[str, Room] = {}
    # Each event on the topic, by its id.
    topic: dict[str, Copy] = {}
    endpoints: list[Endpoint] = []
    feeds: list[Feed] = []
    # The run waited for endpoints and feeds to get the events up to this time.
    heard_until: float = 0
    faults: list[Fault] = []
    # When each request that got a 503 was made and answered.
    unavailable: list[tuple[float, float]] = []
    refusals: list[Refusal] = []
    # Answers outside the contract, dead letters, and services that died by themselves.
    surprises: list[str] = []


def text_of(tag, version):
    return f"{tag} v{version}"


def read_text(text):
    """The tag and the version, after any signature."""
    tag, _, version = text.rpartition("\n")[2].partition(" v")
    return tag, int(version)
