"""The Account aggregate: one WhatsApp number's binding, settings, holds and pace."""

from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import Any

from msgspec import field

from recado.contracts.gateways import DEFAULT_GATEWAY
from recado.contracts.words import (
    KINDS,
    AccountNotificationType,
    ConnectionCause,
    ConnectionState,
    HeardBy,
    Hold,
    Kind,
    WebhookState,
)
from recado.domain.accounts.hearing import Hearing
from recado.domain.counts import Counts
from recado.domain.gateway import (
    USUAL_ABILITIES,
    Abilities,
    Instance,
    ReceiptStatus,
    SeenConnection,
)
from recado.domain.queues.sub_queues import SubQueues
from recado.domain.refusal import Refusal
from recado.domain.stored import Stored, replace
from recado.domain.tenants.settings import QueueSettings

NOTIFICATION_OF_HOLD: dict[Hold, AccountNotificationType] = {
    "failing": "whatsapp_failing",
    "unsupported_instance": "unsupported_instance",
}
# Where a gateway takes several calls at once, this many seconds' worth may be under way.
SECONDS_IN_FLIGHT = 5
_DEFAULTS = QueueSettings()
NOTHING_HEARD = Hearing()
News = tuple[AccountNotificationType, ConnectionCause | None]


class Claim(Stored, frozen=True):
    id: str
    message_id: str
    at: datetime
    # The rest is working state.
    contact: str | None = None
    kind: Kind = "individual"
    # When it goes stale. Its own sender sets this, since replicas' timeouts may differ.
    stale_at: datetime | None = None
    # When another sender last looked for its call, and found nothing.
    looked_up_at: datetime | None = None
    # The gateway's webhook has reported its call as sent, before that call's answer.
    reported_gateway_id: str | None = None

    def recorded_part(self) -> "Claim":
        return Claim(self.id, self.message_id, self.at)


class Landing(Stored, frozen=True):
    """One of several calls has had no answer, and the gateway may be working on it until then."""

    message_id: str
    contact: str | None
    until: datetime


class Slowdown(Stored, frozen=True):
    """The gateway has refused calls for their rate, so many `times` in a row, the last `at`."""

    times: int
    at: datetime


class Usage(Stored, frozen=True):
    """Capped sends on the latest day that had any, and that day's place in the warm-up."""

    day: date
    sent: int
    warm_up_day: int


class Account(Stored, frozen=True):
    id: str
    instance: str
    owner: str
    bound_at: datetime
    # These may send on it too, and each sees only their own jobs.
    members: tuple[str, ...] = ()
    gateway: str = DEFAULT_GATEWAY
    abilities: Abilities = USUAL_ABILITIES
    # A transfer has handed their jobs and campaigns to the owner. None of them is a member.
    former_owners: tuple[str, ...] = ()
    removed: bool = False
    webhook: WebhookState = "pending"
    unsupported: bool = False
    settings: QueueSettings = _DEFAULTS

    connection: ConnectionState = "unknown"
    connection_cause: ConnectionCause | None = None
    connection_at: datetime | None = None
    # A send has shown the phone to be away, so until then a check that says `open` is not believed.
    distrust_until: datetime | None = None
    # How many sends in a row have shown that.
    closed_sends: int = 0
    holds: tuple[Hold, ...] = ()
    # When the hold `manual` ends by itself.
    paused_until: datetime | None = None
    resumed_at: datetime | None = None

    # The calls under way, oldest first.
    claims: tuple[Claim, ...] = ()
    # The latest claims that ended as unconfirmed. Their senders may yet report an outcome.
    unconfirmed_claims: tuple[Claim, ...] = ()
    call_ended_at: datetime | None = None
    # The message whose call the gateway may be working on until `call_ended_at`, which lies ahead.
    may_land: str | None = None
    gap: float = 0
    usage: Usage | None = None
    # How many sends it has made, and the numbers of the latest that failed or are unconfirmed.
    sends: int = 0
    bad_sends: tuple[int, ...] = ()
    # When the latest of those ended, if it was one of several calls.
    failed_at: datetime | None = None

    notified_at: dict[AccountNotificationType, datetime] = field(default_factory=dict)
    notification_ids: dict[AccountNotificationType, str] = field(default_factory=dict)
    # The last notification that was issued about the connection, and the one that is now on top.
    connection_notification: AccountNotificationType | None = None
    newest_news: News | None = None
    # The notifications given for holds that still stand.
    holds_told: tuple[AccountNotificationType, ...] = ()

    # Its own sub-queues, and the summaries of its campaigns' ones.
    sub_queues: SubQueues = ()
    # By `jobs_key`, so that a new owner sees none of an earlier one's.
    jobs: dict[str, Counts] = field(default_factory=dict)

    # The rest is working state, which no event records.
    offer_at: datetime | None = None
    timer_at: datetime | None = None
    checked_at: datetime | None = None
    # When to ask what kind of instance it is. None until that has been asked once.
    inspect_at: datetime | None = None
    hearing: Hearing = NOTHING_HEARD
    early_receipts: tuple[tuple[str, ReceiptStatus], ...] = ()
    # `queues/call_rate.py` uses these three, where a gateway takes several calls at once.
    next_call_at: datetime | None = None
    slowdown: Slowdown | None = None
    landing: tuple[Landing, ...] = ()
    # While it is held as `recovering`, its calls since this time may be missing from the database.
    unsettled_since: datetime | None = None
    # So many of those calls may be of messages that still wait. None until some were doubted.
    calls_in_doubt: int | None = None
    # When a call that the database had lost may have ended. The least gap counts from there too.
    lost_call_at: datetime | None = None

    @property
    def place(self) -> Instance:
        return Instance(self.gateway, self.instance)

    @property
    def makes_several_calls(self) -> bool:
        return self.abilities.several_calls and not self.settings.whatsapp_delay_max

    @property
    def can_claim(self) -> bool:
        """Whether it has room for another call."""
        if self.makes_several_calls:
            return len(self.claims) < SECONDS_IN_FLIGHT * self.settings.messages_per_second
        return not self.claims

    @property
    def needs_check(self) -> bool:
        """Whether the gateway must be asked for the connection before a claim."""
        return self.abilities.connection_check or self.connection != "open"

    @property
    def pause_reason(self) -> Hold | None:
        return self.holds[0] if self.holds else None

    @property
    def last_seen(self) -> SeenConnection | None:
        return "open" if self.connection == "open" else self.connection_cause

    @property
    def listening_since(self) -> datetime:
        """What contacts wrote before this was written to whoever had the instance then."""
        return self.hearing.listening_since or self.bound_at

    @property
    def has_webhook(self) -> bool:
        return self.webhook == "recado" or self.hearing.has_events

    @property
    def heard_by(self) -> HeardBy | None:
        """How a STOP or a reply would be heard just now, if at all."""
        if self.settings.host_handles_replies:
            return "host"
        if not self.abilities.history:
            # Until a webhook has shown itself, one send may leave, whose receipt will show it.
            is_unproven = self.hearing.silent_since is not None and not self.has_webhook
            return None if self.hearing.is_deaf or is_unproven else "webhook"
        if self.hearing.history_off_since is not None:
            return "webhook" if self.has_webhook else None
        return None if self.hearing.failing_since else "history"

    @property
    def authors(self) -> tuple[str, ...]:
        """All whose jobs may leave from it."""
        return self.owner, *self.former_owners, *self.members

    def has_author(self, author: str) -> bool:
        return self.is_used_by(author) or author in self.former_owners

    def is_used_by(self, user: str) -> bool:
        return user == self.owner or user in self.members

    def holder_of(self, author: str) -> str:
        """The user to whom this author's jobs and campaigns belong now."""
        return self.owner if author in self.former_owners else author

    def authors_held_by(self, user: str) -> tuple[str, ...]:
        return (user, *self.former_owners) if user == self.owner else (user,)

    def jobs_of(
        self, authors: Iterable[str], kinds: Collection[Kind] = KINDS
    ) -> dict[tuple[str, Kind], Counts]:
        """By author and kind, where there are any."""
        found = (
            ((it, kind), self.jobs.get(jobs_key(kind, it))) for it in authors for kind in kinds
        )
        return {key: counts for key, counts in found if counts is not None}

    def claim_of(self, claim_id: str | None) -> Claim | None:
        for claim in self.claims:
            if claim.id == claim_id:
                return claim
        return None

    def with_claim(self, changed: Claim) -> "Account":
        claims = tuple([changed if it.id == changed.id else it for it in self.claims])
        return replace(self, claims=claims)

    def had_its_instance_at(self, at: datetime) -> bool:
        """If not, what the present instance has sent says nothing of a claim from then."""
        return self.bound_at <= at

    def ref(self) -> dict[str, Any]:
        """The fields that each of its events carries."""
        return {"account_id": self.id, "user_id": self.owner}


def jobs_key(kind: Kind, author: str) -> str:
    return f"{kind}/{author}"


def recorded_part(account: Account) -> tuple[Account, dict[str, int]]:
    """What the log alone decides, for comparing an account with its replay."""
    bare = replace(
        account,
        sub_queues=(),
        offer_at=None,
        timer_at=None,
        checked_at=None,
        inspect_at=None,
        hearing=NOTHING_HEARD,
        claims=tuple(it.recorded_part() for it in account.claims),
        early_receipts=(),
        next_call_at=None,
        slowdown=None,
        landing=(),
        unsettled_since=None,
        calls_in_doubt=None,
        lost_call_at=None,
    )
    return bare, {it.key.id: it.waiting for it in account.sub_queues}


def usage_after(usage: Usage | None, day: date, sent: int) -> Usage:
    if usage is None:
        return Usage(day, sent, 0)
    if day > usage.day:
        return replace(usage, day=day, sent=sent, warm_up_day=usage.warm_up_day + 1)
    return replace(usage, sent=usage.sent + sent, warm_up_day=max(usage.warm_up_day, 0))


def still_bound(account: Account | None) -> Account:
    if account is None or account.removed:
        raise Refusal("accountNotFound", "There is no such account; bind it first.")
    return account
