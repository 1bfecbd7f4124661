"""The Campaign aggregate: a named batch of jobs, and its progress."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import field

from recado.contracts.lists import RejectedReason
from recado.contracts.words import CampaignPauseReason, Kind
from recado.domain import events as ev
from recado.domain.contents import CampaignContent, Content
from recado.domain.context import Context
from recado.domain.counts import NO_COUNTS, Counts
from recado.domain.messages.message import Message
from recado.domain.stored import ONLY_SHOWN, Stored, replace


class Campaign(Stored, frozen=True):
    id: str
    account_id: str
    author: str
    content: Content[CampaignContent]
    kind: Kind
    accepted: int
    rejected: int
    send_at: datetime
    created_at: datetime
    counts: Counts
    paused: bool = False
    pause_reason: Annotated[CampaignPauseReason | None, ONLY_SHOWN] = None
    paused_until: datetime | None = None
    cancelled: bool = False
    delivered: int = 0
    read: int = 0
    replied: int = 0
    unconfirmed: int = 0
    rejected_by_reason: dict[RejectedReason, int] = field(default_factory=dict)
    # The rows that retention has deleted. They still count in the campaign's own totals.
    deleted: Counts = NO_COUNTS

    @property
    def listed(self) -> Counts:
        return self.counts.without(self.deleted)

    def ref(self) -> dict[str, Any]:
        return {"campaign_id": self.id, "account_id": self.account_id, "user_id": self.author}


def begin_campaign(event: ev.CampaignAccepted, at: datetime) -> Campaign:
    return Campaign(
        id=event.campaign_id,
        account_id=event.account_id,
        author=event.user_id,
        content=event.content,
        kind=event.kind,
        accepted=event.accepted,
        rejected=event.rejected,
        rejected_by_reason=event.rejected_by_reason,
        send_at=event.send_at,
        created_at=at,
        counts=Counts(pending=event.accepted),
    )


def evolve_campaign(campaign: Campaign, event: ev.CampaignEvent) -> Campaign:
    if isinstance(event, ev.CampaignPaused):
        return replace(campaign, paused=True, pause_reason=event.reason, paused_until=event.until)
    cancelled = campaign.cancelled or isinstance(event, ev.CampaignCancelled)
    return replace(
        campaign, cancelled=cancelled, paused=False, pause_reason=None, paused_until=None
    )


def decide_pause(campaign: Campaign, until: datetime | None) -> list[ev.Event]:
    is_as_asked = campaign.paused and campaign.paused_until == until
    if is_as_asked or campaign.cancelled or not campaign.counts.open:
        return []
    return [ev.CampaignPaused(**campaign.ref(), until=until)]


def decide_template_stopped(campaign: Campaign, holder: str, context: Context) -> list[ev.Event]:
    """Every further row would fail, so they wait for a person. `holder` has the campaign now."""
    if campaign.paused or campaign.cancelled or not campaign.counts.open:
        return []
    about = ev.About(campaign_id=campaign.id)
    told = ev.UserNotified(
        context.new_id(), "campaign_paused", about, campaign.account_id, user_id=holder
    )
    return [ev.CampaignPaused(**campaign.ref(), reason="template_unavailable"), told]


def follow_row(campaign: Campaign, old: Message | None, new: Message) -> Campaign:
    """What a change to one of its jobs does to the campaign."""
    if old is None:
        return replace(campaign, counts=campaign.counts.moved(None, new.status))
    return replace(
        campaign,
        counts=campaign.counts.moved(old.status, new.status),
        delivered=campaign.delivered + bool(new.delivered_at) - bool(old.delivered_at),
        read=campaign.read + bool(new.read_at) - bool(old.read_at),
        replied=campaign.replied + bool(new.replied_at) - bool(old.replied_at),
        unconfirmed=campaign.unconfirmed + new.unconfirmed - old.unconfirmed,
    )


def is_original_row(event: ev.MessageScheduled) -> bool:
    """Such rows are counted in their account and campaign all at once, by `CampaignAccepted`."""
    return event.target.campaign_id is not None and is_first(event)


def is_first(event: ev.MessageScheduled) -> bool:
    return event.series is None or event.series.occurrence == 1
