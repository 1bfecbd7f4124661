"""Applies an event to the projections. Live writes and replay both come through here."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

from recado.domain import events as ev
from recado.domain.accounts import account_changes
from recado.domain.accounts.account import Account
from recado.domain.accounts.notifications import Notification
from recado.domain.campaigns.campaign import (
    begin_campaign,
    evolve_campaign,
    follow_row,
    is_original_row,
)
from recado.domain.contacts.contact import Erasure, OptOut
from recado.domain.counts import NO_COUNTS
from recado.domain.endpoints import endpoint
from recado.domain.messages import message_changes
from recado.domain.messages.gateway_ids import is_digest
from recado.domain.messages.message import Message
from recado.domain.queues.sub_queues import SubQueue, joined, key_of, sub_queue_of
from recado.domain.queues.summaries import CampaignSubQueue, first_sub_queue, sub_queue_ids
from recado.domain.stored import replace
from recado.domain.tenants.directory import PostedMessage, Ticket, User
from recado.domain.tenants.usage import counted, usage_id, with_day_counted
from recado.store.session import Session
from recado.store.tables import (
    ACCOUNTS,
    BINDINGS,
    CAMPAIGN_SUB_QUEUES,
    CAMPAIGNS,
    DAILY_USAGE,
    ENDPOINTS,
    ERASURES,
    MESSAGES,
    NOTIFICATIONS,
    OPT_OUTS,
    SCHEDULED_COUNTS,
    SETTINGS,
    TICKET_MESSAGES,
    TICKETS,
    USERS,
    Binding,
    Table,
    counts_of_author,
    counts_of_ticket,
)

T = TypeVar("T")


def project(session: Session, event: ev.Event) -> str:
    """Returns the id of what the event is about."""
    return _PROJECTORS[type(event)](session, event)


def prefetch_around(session: Session, message: Message) -> None:
    """The rows that any event of this message changes."""
    if message.account_id is not None:
        session.prefetch(ACCOUNTS, message.account_id)
    if message.campaign_id is not None:
        session.prefetch(CAMPAIGNS, message.campaign_id)
        session.prefetch(CAMPAIGN_SUB_QUEUES, key_of(message).id)
    for counts_id in count_ids_of(message):
        session.prefetch(SCHEDULED_COUNTS, counts_id)
    if message.counted_on is not None:
        session.prefetch(DAILY_USAGE, usage_id(message.counted_on, message.account_id or ""))


def count_ids_of(message: Message) -> tuple[str, ...]:
    """The ids of the totals that it counts in, besides its account's."""
    if (ticket_id := message.target.ticket_id) is None:
        return ()
    return counts_of_author(message.author), counts_of_ticket(ticket_id)


def _message_scheduled(session: Session, event: ev.MessageScheduled) -> str:
    message = message_changes.begin(event, session.now, session.position)
    session.put(MESSAGES, message.id, message)
    if not is_original_row(event):
        _follow(session, None, message, event)
    # A sequence's first message learns that it is one when the second is scheduled.
    first = (
        event.after
        and event.after.id == event.sequence_id
        and session.get(MESSAGES, event.after.id)
    )
    if first and first.sequence_id is None:
        session.put(MESSAGES, first.id, replace(first, sequence_id=first.id))
    return message.id


def _message_changed(session: Session, event: ev.MessageChange) -> str:
    old = session.existing(MESSAGES, event.id)
    new = message_changes.evolve(old, event, session.now, session.position)
    new = with_day_counted(old, new, session.zone, session.now)
    session.put(MESSAGES, new.id, new)
    _count_usage(session, old, -1)
    _count_usage(session, new, 1)
    _follow(session, old, new, event)
    keeps_its_post = old.ticket_message_id and old.ticket_message_id == new.ticket_message_id
    if keeps_its_post and new.status == "sent" and new.gateway_id != old.gateway_id:
        _resent(session, new)
    return new.id


def _count_usage(session: Session, message: Message, times: int) -> None:
    if message.counted_on is not None:
        prefetch_around(session, message)
        row_id = usage_id(message.counted_on, message.account_id or "")
        session.put(DAILY_USAGE, row_id, counted(session.get(DAILY_USAGE, row_id), message, times))


def _resent(session: Session, message: Message) -> None:
    """A chat that is sent again keeps its ticket message, and quotes must name the new copy."""
    posted = session.get(TICKET_MESSAGES, message.ticket_message_id or "")
    if posted is not None:
        renamed = replace(posted.message, gateway_message_id=message.gateway_id)
        content = message.content if is_digest(message.gateway_id or "") else posted.content
        session.put(TICKET_MESSAGES, renamed.id, replace(posted, message=renamed, content=content))


def _follow(session: Session, old: Message | None, new: Message, event: ev.Event) -> None:
    paused = new.campaign_id is not None and _follow_in_campaign(session, old, new, new.campaign_id)
    if new.account_id is not None:
        account = session.existing(ACCOUNTS, new.account_id)
        followed = account_changes.follow(account, old, new, event, paused=paused)
        if followed is not account:
            session.put(ACCOUNTS, account.id, followed)
    was = old.status if old else None
    if not new.is_job and was != new.status:
        prefetch_around(session, new)
        for key in count_ids_of(new):
            counts = session.get(SCHEDULED_COUNTS, key) or NO_COUNTS
            session.put(SCHEDULED_COUNTS, key, counts.moved(was, new.status))


def _follow_in_campaign(session: Session, old: Message | None, new: Message, its_id: str) -> bool:
    """Returns whether the campaign is paused."""
    prefetch_around(session, new)
    campaign = session.existing(CAMPAIGNS, its_id)
    session.put(CAMPAIGNS, its_id, follow_row(campaign, old, new))
    if old is not None and old.status == "pending":
        left = session.existing(CAMPAIGN_SUB_QUEUES, key_of(old).id).sub_queue
        left = replace(left, waiting=left.waiting - 1)
        put_campaign_sub_queue(session, campaign.account_id, left)
    if new.status == "pending":
        joining = sub_queue_of(new, paused=campaign.paused)
        joining = replace(joining, paused_until=campaign.paused_until)
        present = session.get(CAMPAIGN_SUB_QUEUES, joining.key.id)
        joining = joined(present.sub_queue if present else None, joining)
        put_campaign_sub_queue(session, campaign.account_id, joining)
    return campaign.paused


def put_campaign_sub_queue(session: Session, account_id: str, it: SubQueue) -> None:
    session.put(CAMPAIGN_SUB_QUEUES, it.key.id, CampaignSubQueue(account_id, it))


def waiting_sub_queues(session: Session, campaign_id: str) -> list[SubQueue]:
    """Those of a campaign's sub-queues in which a row waits."""
    found = session.get_all(CAMPAIGN_SUB_QUEUES, sub_queue_ids(campaign_id))
    return [it.sub_queue for it in found if it.sub_queue.waiting]


def _campaign_changed(session: Session, event: ev.CampaignEvent) -> None:
    campaign = evolve_campaign(session.existing(CAMPAIGNS, event.campaign_id), event)
    session.put(CAMPAIGNS, campaign.id, campaign)
    for old in waiting_sub_queues(session, campaign.id):
        account = session.existing(ACCOUNTS, event.account_id)
        new = replace(old, paused=campaign.paused, paused_until=campaign.paused_until)
        put_campaign_sub_queue(session, account.id, new)
        session.put(ACCOUNTS, account.id, account_changes.with_moved(account, old, new))


def _ticket_message_created(session: Session, event: ev.TicketMessageCreated) -> str:
    source = session.existing(MESSAGES, event.scheduled_message_id)
    posted = PostedMessage(event.ticket_id, source.arrival, event.message, event.content)
    session.put(MESSAGES, source.id, replace(source, posted=(*source.posted, event.message.id)))
    session.put(TICKET_MESSAGES, event.message.id, posted)
    return event.scheduled_message_id


def _put_anew(session: Session, table: Table[T], row_id: str, state: T) -> None:
    """The old row is read all the same, for its content and for any field of a later release."""
    session.get(table, row_id)
    session.put(table, row_id, state)


def _bind(session: Session, account: Account) -> None:
    users = account.members, account.former_owners
    binding = Binding(account.instance, account.owner, account.removed, *users, account.gateway)
    _put_anew(session, BINDINGS, account.id, binding)


def _account_bound(session: Session, event: ev.AccountBound) -> str:
    account = account_changes.bind(session.get(ACCOUNTS, event.account_id), event, session.now)
    session.put(ACCOUNTS, account.id, account)
    _bind(session, account)
    return account.id


def _account_changed(session: Session, event: ev.AccountChange) -> str:
    account = account_changes.evolve(
        session.existing(ACCOUNTS, event.account_id), event, session.now
    )
    session.put(ACCOUNTS, account.id, account)
    match event:
        case ev.AccountRemoved() | ev.AccountTransferred():
            _bind(session, account)
        case ev.NotificationIssued() | ev.NotificationRenewed():
            failure = event.failure if isinstance(event, ev.NotificationIssued) else None
            notification = Notification(
                event.id, event.user_id, event.type, account.id, session.now, event.cause, failure
            )
            session.put(NOTIFICATIONS, notification.id, notification)
        case ev.CampaignAccepted():
            session.put(CAMPAIGNS, event.campaign_id, begin_campaign(event, session.now))
            put_campaign_sub_queue(session, account.id, first_sub_queue(event))
        case ev.CampaignEvent():
            _campaign_changed(session, event)
    return account.id


def _opted_out(session: Session, event: ev.ContactOptedOut) -> str:
    opt_out = OptOut(event.contact, event.content, event.source, session.now, event.alias_of)
    _put_anew(session, OPT_OUTS, event.contact, opt_out)
    return event.contact


def _opted_in(session: Session, event: ev.ContactOptedIn) -> str:
    contact = event.contact
    session.put(OPT_OUTS, contact, replace(session.existing(OPT_OUTS, contact), lifted=True))
    return contact


def _contact_erased(session: Session, event: ev.ContactErased) -> str:
    """The erasure itself deletes contents, and a replay finds them gone."""
    erasure = Erasure(session.now, event.alias and event.contact, event.alias)
    for contact in filter(None, (event.contact, event.alias)):
        session.put(ERASURES, contact, erasure)
    return event.contact


def _settings_changed(session: Session, event: ev.SettingsChanged) -> str:
    session.put(SETTINGS, "", event.settings)
    return session.tenant_id


def _user_changed(session: Session, event: ev.UserChanged) -> str:
    _put_anew(session, USERS, event.user_id, User(event.content, event.send_type, event.active))
    return event.user_id


def _ticket_changed(session: Session, event: ev.TicketChanged) -> str:
    ticket = Ticket(
        event.ticket_id,
        event.content,
        event.status,
        event.created_at,
        session.now,
        event.account_id,
    )
    _put_anew(session, TICKETS, ticket.id, ticket)
    return ticket.id


def _ticket_deleted(session: Session, event: ev.TicketDeleted) -> str:
    ticket = session.existing(TICKETS, event.ticket_id)
    session.put(TICKETS, ticket.id, replace(ticket, deleted=True, changed_at=session.now))
    return ticket.id


def _user_notified(session: Session, event: ev.UserNotified) -> str:
    it = Notification(
        event.id, event.user_id, event.type, event.account_id, session.now, about=event.about
    )
    session.put(NOTIFICATIONS, it.id, it)
    return it.id


def _endpoint_changed(session: Session, event: ev.WebhookEndpointChanged) -> str:
    old = session.get(ENDPOINTS, event.endpoint_id)
    new = endpoint.evolve(old, event, session.now, session.position)
    session.put(ENDPOINTS, new.id, new)
    return new.id


def _endpoint_deleted(session: Session, event: ev.WebhookEndpointDeleted) -> str:
    old = session.existing(ENDPOINTS, event.endpoint_id)
    session.put(ENDPOINTS, old.id, replace(old, deleted=True))
    return old.id


def _command_rejected(_: Session, event: ev.CommandRejected) -> str:
    return event.id or event.command_id


_PROJECTORS: dict[type[ev.Event], Callable[[Session, Any], str]] = {
    ev.MessageScheduled: _message_scheduled,
    **dict.fromkeys(get_args(ev.MessageChange), _message_changed),
    ev.TicketMessageCreated: _ticket_message_created,
    ev.AccountBound: _account_bound,
    **dict.fromkeys(get_args(ev.AccountChange), _account_changed),
    ev.ContactOptedOut: _opted_out,
    ev.ContactOptedIn: _opted_in,
    ev.ContactErased: _contact_erased,
    ev.SettingsChanged: _settings_changed,
    ev.UserChanged: _user_changed,
    ev.TicketChanged: _ticket_changed,
    ev.TicketDeleted: _ticket_deleted,
    ev.MessageReceived: lambda _, event: event.account_id,
    ev.UserNotified: _user_notified,
    ev.WebhookEndpointChanged: _endpoint_changed,
    ev.WebhookEndpointDeleted: _endpoint_deleted,
    ev.WebhookEndpointTested: lambda _, event: event.endpoint_id,
    ev.TenantErased: lambda session, _: session.tenant_id,
    ev.CommandRejected: _command_rejected,
}
