from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from recado.contracts.queue import TextInput
from recado.contracts.scheduled import EditInput, ScheduleInput
from recado.domain import events as ev
from recado.domain.campaigns.campaign import Campaign
from recado.domain.contents import CampaignContent, Content, MessageContent
from recado.domain.context import Cause
from recado.domain.counts import Counts
from recado.domain.messages.bulk_cancels import BulkCancel
from recado.domain.messages.edits import decide_edit
from recado.domain.messages.scheduling import (
    decide_cancel,
    decide_enqueue,
    decide_retry,
    decide_schedule,
)
from recado.domain.refusal import Refusal
from tests.rules.lives import (
    ACCOUNT,
    ADDRESS,
    CANCELLED,
    CLAIMED,
    FAILED,
    INACTIVE,
    NOON,
    SENT,
    TICKET,
    UNCONFIRMED,
    chat,
    context,
    daily,
    facts,
    given,
    job,
    minutes,
    names,
)

CLEARING = (BulkCancel("agent", through=10),)


@contextmanager
def refused(code):
    with pytest.raises(Refusal) as refusal:
        yield
    assert refusal.value.code == code


def schedule(known=None, rules=None, **fields):
    asked = {"message_type": "chat", "scheduled_at": minutes(5).isoformat()} | fields
    request = ScheduleInput(ticket_id="t", body="Hello", **asked)
    return decide_schedule("m", "ana", "Ana", request, known or facts(), context(**rules or {}))


def enqueue(kind, *, opted_out, when=None, **fields):
    content = MessageContent("Hello", address=ADDRESS, contact="contact")
    options = TextInput(number=ADDRESS, message="Hello", kind=kind, **fields)
    return decide_enqueue(
        "m", ACCOUNT.owner, ACCOUNT, content, options, opted_out, when or context()
    )


def test_a_chat_on_a_whatsapp_ticket_waits_in_that_accounts_queue_and_is_signed():
    (event,) = schedule()
    message = given(event)
    assert (message.account_id, message.address, message.due_at) == ("main", ADDRESS, minutes(5))
    assert message.outgoing_text == "*Ana*:\nHello"


def test_a_note_waits_in_no_queue_even_where_its_tickets_account_is_gone():
    (event,) = schedule(facts(account=None), message_type="note")
    assert (event.account_id, given(event).timer_at) == (None, minutes(5))


@pytest.mark.parametrize(
    ("code", "known", "rules", "fields"),
    [
        ("featureDisabled", None, {"enabled": False}, {}),
        ("notesNotAllowed", None, {"allow_notes": False}, {"message_type": "note"}),
        ("dateInPast", None, {}, {"scheduled_at": minutes(-1).isoformat()}),
        ("leadTimeTooShort", None, {"min_lead_time_minutes": 6}, {}),
        ("beyondHorizon", None, {}, {"scheduled_at": minutes(91 * 24 * 60).isoformat()}),
        ("invalidDate", None, {}, {"expires_at": minutes(5).isoformat()}),
        ("ticketNotFound", facts(ticket=None), {}, {}),
        ("ticketNotFound", facts(ticket=replace(TICKET, deleted=True)), {}, {}),
        ("ticketNotFound", facts(ticket=replace(TICKET, content=TICKET.content.erased())), {}, {}),
        ("ticketLimitReached", facts(open_on_ticket=10), {}, {}),
        ("agentLimitReached", facts(open_of_author=100), {}, {}),
        ("accountNotFound", facts(account=replace(ACCOUNT, removed=True)), {}, {}),
        ("forbidden", facts(author=INACTIVE), {}, {}),
    ],
)
def test_what_could_not_leave_is_not_scheduled(code, known, rules, fields):
    with refused(code):
        schedule(known, rules, **fields)


def test_marketing_for_a_contact_who_opted_out_is_accepted_and_cancelled():
    scheduled, cancelled = enqueue("marketing", opted_out=True)
    assert given(scheduled, cancelled).cancel_reason == "opted_out"


def test_an_opt_out_does_not_stop_a_reply():
    assert names(enqueue("individual", opted_out=True)) == ["MessageScheduled"]


def enqueue_series_after_its_expiry(*, opted_out):
    late = replace(context(minutes(10)), cause=Cause(published_at=NOON))
    times = {"expires_at": minutes(1).isoformat(), "recurrence": {"every": "day"}}
    return enqueue("marketing", opted_out=opted_out, when=late, **times)


def test_the_next_command_can_still_cancel_a_series_that_was_read_after_its_expiry():
    message = given(*enqueue_series_after_its_expiry(opted_out=False))
    assert names(decide_cancel(message, context(minutes(10)))) == ["MessageCancelled"]


def test_an_opt_out_ends_a_series_that_was_read_after_its_expiry():
    scheduled, cancelled = enqueue_series_after_its_expiry(opted_out=True)
    assert given(scheduled, cancelled).cancel_reason == "opted_out"


def test_an_edit_changes_only_what_it_gives():
    scheduled = chat(expires_at=minutes(60))
    events = decide_edit(given(scheduled), EditInput(body="Bye"), context())
    message = given(scheduled, *events)
    assert (message.body, message.due_at, message.expires_at) == ("Bye", NOON, minutes(60))


def test_a_message_cannot_be_moved_past_its_expiry():
    later = EditInput(scheduled_at=minutes(61).isoformat())
    with refused("invalidDate"):
        decide_edit(given(chat(expires_at=minutes(60))), later, context())


def test_a_new_text_is_not_proved_sent_by_news_of_the_old_one():
    history = chat(), CLAIMED, UNCONFIRMED, *decide_retry(given(chat(), FAILED), facts(), context())
    events = decide_edit(given(*history), EditInput(body="Bye"), context())
    assert given(*history).unconfirmed_claim_id == "claim"
    assert given(*history, *events).unconfirmed_claim_id is None


def test_a_waiting_message_is_cancelled_and_its_series_ends():
    (event,) = decide_cancel(given(chat(series=daily())), context())
    assert (type(event), event.reason) == (ev.MessageCancelled, "agent")


@pytest.mark.parametrize(
    ("message", "under_way"),
    [
        (None, ()),
        (given(chat(), CLAIMED), ()),
        (given(chat(), CLAIMED, SENT), ()),
        (given(chat(), CANCELLED), ()),
        (given(chat()), CLEARING),
    ],
    ids=["somebody else's", "claimed", "sent", "cancelled", "under a bulk cancel"],
)
def test_only_a_message_that_still_waits_can_be_cancelled_or_edited(message, under_way):
    with refused("notPending"):
        decide_cancel(message, context(bulk_cancels=under_way))
    with refused("notPending"):
        decide_edit(message, EditInput(body="Bye"), context(bulk_cancels=under_way))


def test_a_retry_begins_its_attempts_again():
    history = job(), CLAIMED, FAILED
    message = given(*history, *decide_retry(given(*history), facts(), context()))
    assert (message.status, message.attempts, message.error) == ("pending", 0, None)


@pytest.mark.parametrize("history", [(), (CLAIMED,), (CLAIMED, SENT), (CANCELLED,)])
def test_only_a_failed_message_can_be_retried(history):
    with refused("notFailed"):
        decide_retry(given(job(), *history), facts(), context())


def test_a_retry_that_may_no_longer_go_is_cancelled():
    history = job("marketing"), CLAIMED, FAILED
    events = decide_retry(given(*history), facts(opted_out=True), context())
    assert given(*history, *events).cancel_reason == "opted_out"


def test_a_retry_needs_room_on_its_ticket():
    with refused("ticketLimitReached"):
        decide_retry(given(chat(), CLAIMED, FAILED), facts(open_on_ticket=10), context())


def test_a_row_of_a_cancelled_campaign_is_not_retried():
    text = Content(3, CampaignContent("Offers"))
    campaign = Campaign("c", "main", "ana", text, "marketing", 1, 0, NOON, NOON, Counts(failed=1))
    row = given(job("marketing", campaign_id="c"), CLAIMED, FAILED)
    with refused("notPending"):
        decide_retry(row, facts(campaign=replace(campaign, cancelled=True)), context())
