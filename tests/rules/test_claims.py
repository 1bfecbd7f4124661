import pytest
from msgspec.structs import replace

from recado.domain import events as ev
from recado.domain.contacts.replies import Reply
from recado.domain.contents import Content, Media, TicketContent
from recado.domain.gateway import Offline, TryLater
from recado.domain.media.media_files import Download
from recado.domain.messages.bulk_cancels import BulkCancel
from recado.domain.messages.claims import Candidate, PassedOver, decide_claim, decide_post
from recado.domain.messages.errands import FetchMedia, InspectInstance, ReadReplies
from recado.domain.messages.stops import stop_reason
from tests.rules.lives import (
    ACCOUNT,
    CANCELLED,
    CLAIMED,
    INACTIVE,
    NOON,
    REF,
    TICKET,
    chat,
    context,
    daily,
    facts,
    given,
    job,
    minutes,
    names,
    note,
)

PICTURE = Media("image", url="https://example.com/a.png")
ANOTHER_CONTACT = Content(4, TicketContent("d", "12025550102@s.whatsapp.net", "another"))


def claim(scheduled, known=None, now=None, account=ACCOUNT, slow=(), **more):
    candidate = Candidate(given(scheduled), account, known or facts(), NOON, **more)
    return decide_claim(candidate, "claim", now or context(), slow)


def test_a_message_that_nothing_stops_is_claimed():
    claimed = claim(job())
    message = given(job(), claimed.started)
    assert (claimed.failure, message.status, message.claim_id) == (None, "processing", "claim")


@pytest.mark.parametrize(
    ("reason", "scheduled", "known", "now"),
    [
        ("agent", job(), None, context(bulk_cancels=(BulkCancel("agent", through=10),))),
        ("contact_erased", job(content=Content(10, None)), None, None),
        ("expired", job(expires_at=minutes(1)), None, context(minutes(1))),
        (
            "contact_replied",
            job(cancel_on_reply=True),
            facts(replies={"main": Reply(NOON, minutes(1))}),
            None,
        ),
        ("opted_out", job("remarketing"), facts(opted_out=True), None),
        ("account_removed", job(), facts(account=replace(ACCOUNT, removed=True)), None),
        ("account_removed", job(), facts(account=replace(ACCOUNT, owner="bia")), None),
        ("feature_disabled", chat(), None, context(enabled=False)),
        ("ticket_deleted", chat(), facts(ticket=replace(TICKET, deleted=True)), None),
        ("ticket_resolved", chat(), facts(ticket=replace(TICKET, status="resolved")), None),
        ("owner_inactive", chat(), facts(author=INACTIVE), None),
        ("recipient_changed", chat(), facts(ticket=replace(TICKET, content=ANOTHER_CONTACT)), None),
    ],
)
def test_a_message_that_may_no_longer_go_is_cancelled_with_the_reason(
    reason, scheduled, known, now
):
    assert given(scheduled, claim(scheduled, known, now)[0]).cancel_reason == reason


def test_a_bulk_cancel_leaves_alone_what_arrived_after_it():
    earlier = context(bulk_cancels=(BulkCancel("agent", through=9),))
    assert claim(job(), now=earlier).started.id == "m"


def test_an_expired_occurrence_is_followed_by_the_next():
    _, successor = claim(job(series=daily(), expires_at=minutes(1)), now=context(minutes(2)))
    assert (successor.scheduled_at, successor.expires_at) == (minutes(1440), minutes(1441))


def test_a_message_waits_for_the_commands_that_may_yet_cancel_it():
    assert isinstance(claim(job(), awaits_commands=True), PassedOver)


def test_a_message_waits_behind_its_contacts_earlier_one():
    failed = ev.SendFailed(**REF, error="500.", error_code="gateway_error", retry_at=minutes(1))
    (deferred,) = claim(job(), stepped_aside=[given(job(), CLAIMED, failed)])
    assert given(job(), deferred).ready_at > minutes(1)


@pytest.mark.parametrize(
    ("errand", "scheduled", "account"),
    [
        (InspectInstance, job(), replace(ACCOUNT, inspect_at=None)),
        (ReadReplies, job("marketing"), ACCOUNT),
        (ReadReplies, chat(cancel_on_reply=True), ACCOUNT),
        (FetchMedia, job(media=PICTURE), ACCOUNT),
    ],
)
def test_what_needs_the_network_first_is_an_errand(errand, scheduled, account):
    assert isinstance(claim(scheduled, account=account), errand)


def test_a_slow_file_holds_up_only_its_own_message_unless_it_is_a_campaigns():
    alone, row = job(media=PICTURE), job(media=PICTURE, campaign_id="c")
    (deferred,) = claim(alone, slow=[claim(alone).key])
    assert deferred.reason == "fetching_media"
    assert isinstance(claim(row, slow=[claim(row).key]), PassedOver)


def test_a_send_that_is_known_to_fail_costs_an_attempt_and_no_call():
    away = replace(ACCOUNT, connection="closed")
    assert claim(job(), account=away).failure == Offline("disconnected")
    unfetched = claim(job(media=PICTURE), download=Download(minutes(1), error="404."))
    assert unfetched.failure == TryLater("404.", "media_unavailable")


def test_a_note_is_claimed_and_posted_in_one_step():
    events = decide_post(given(note()), facts(account=None), context())
    assert names(events) == ["SendStarted", "MessageSent", "TicketMessageCreated"]
    assert events[1].ticket_message_id == events[2].message.id


def test_a_later_message_with_the_id_of_its_previous_one_does_not_stop_it():
    follower = given(job(after=ev.After("m", 0), arrival=20))
    for arrival, reason in ((10, "previous_not_sent"), (30, None)):
        previous = given(job(arrival=arrival), CANCELLED)
        assert stop_reason(follower, facts(previous=previous), context()) == reason
