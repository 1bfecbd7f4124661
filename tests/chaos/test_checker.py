"""The checker passes a clean history, and reports each violation that is planted in it."""

import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.chaos import checker
from tests.chaos.checker import check
from tests.chaos.history import (
    FAILED,
    HUNG,
    RESET,
    Account,
    Call,
    Copy,
    Fault,
    Frame,
    Post,
    Record,
    Refusal,
)
from tests.chaos.sample import Sample

DAY = 86_400
PLANTED, LAWFUL = [], []


def planted(violation):
    return lambda plant: PLANTED.append(pytest.param(plant, violation, id=plant.__name__))


def lawful(plant):
    LAWFUL.append(pytest.param(plant, id=plant.__name__))


@planted(checker.LOST)
def an_accepted_message_is_not_listed(sample):
    sample.accept("gone", due=50)


@planted(checker.EARLY)
def a_sequence_is_not_spaced(sample):
    sample.accept_after("next", "reply", 10)
    sample.send("next", 45)


@planted(checker.AFTER_CANCEL)
def a_sequence_goes_on_without_its_first(sample):
    sample.accept_after("next", "cancelled", 1)
    sample.send("next", 50)


@planted(checker.LOST)
def a_sequence_is_cancelled_though_its_first_was_sent(sample):
    sample.accept_after("next", "reply", 10)
    sample.cancel("next", 45, "previous_not_sent")


@lawful
def a_sequence_waits_for_its_first_and_ends_with_it(sample):
    sample.accept_after("next", "reply", 10)
    sample.accept_after("never", "cancelled", 10)
    sample.cancel("never", 28, "previous_not_sent")
    sample.event("MessageRescheduled", "next", 42.2, until=52.2)
    sample.send("next", 52.2)


@planted(checker.OUT_OF_LANE)
def an_urgent_job_waits_behind_another(sample):
    sample.accept("code", due=41.5, kind="urgent", has_priority=True)
    sample.send("code", 44)


@planted(checker.MISREPORTED)
def a_message_leaves_without_its_file(sample):
    sample.message("job").has_file = True


@planted(checker.TWICE)
def a_campaigns_row_is_taken_again(sample):
    sample.message("offer").taken_again = 30


@planted(checker.LOST)
def a_message_still_waits(sample):
    sample.accept("stuck", due=50)
    sample.history.records.append(Record("stuck", "stuck", "pending", due=50))


@planted(checker.LOST)
def a_command_is_never_answered(sample):
    sample.accept("ignored", due=50).wordings[0].verdict = "unanswered"


@planted(checker.LOST)
def a_sent_message_never_reached_the_gateway(sample):
    sample.history.calls.remove(sample.call_of("job"))


@planted(checker.LOST)
def a_sent_note_is_not_on_its_ticket(sample):
    sample.history.posts.pop()


@planted(checker.LOST)
def a_message_is_cancelled_for_no_reason(sample):
    sample.message("cancelled").cancel = None


@planted(checker.LOST)
def a_message_fails_untried(sample):
    sample.accept("dropped", due=50)
    sample.end("dropped", "failed", "SendFailed", 50)


@planted(checker.LOST)
def a_message_is_claimed_and_fails_with_no_call_and_no_fault(sample):
    sample.accept("dropped", due=50)
    sample.claim("dropped", 50)
    sample.end("dropped", "failed", "SendFailed", 51, "not_called")


@planted(checker.LOST)
def a_fault_that_cannot_stall_a_sender_is_blamed_for_a_failure(sample):
    sample.accept("dropped", due=50)
    sample.claim("dropped", 50)
    sample.end("dropped", "failed", "SendFailed", 51, "not_called")
    sample.fault("freeze notifier", "notifier", 49, 52)


@planted(checker.LOST)
def one_refusal_is_blamed_for_two_failed_attempts(sample):
    sample.accept("dropped", due=50)
    sample.refuse("dropped", 50, retry_at=50.5)
    sample.claim("dropped", 52)
    sample.end("dropped", "failed", "SendFailed", 52.1, "refused")


@planted(checker.LOST)
def a_passing_error_ends_a_message_at_its_first_attempt(sample):
    sample.accept("dropped", due=50)
    sample.refuse("dropped", 50, code="gateway_error")


@planted(checker.LOST)
def a_job_is_cancelled_long_before_the_only_clear(sample):
    sample.accept("cleared", due=600)
    sample.cancel("cleared", 5, "agent")
    sample.stop(501, {"type": "job"}, cancels="agent")


@planted(checker.LOST)
def a_job_is_cancelled_before_its_author_asks(sample):
    sample.ask_to_cancel("cancelled", 28.1)


@planted(checker.LOST)
def a_job_expires_before_its_expiry(sample):
    sample.accept("brief", due=50, expires=52)
    sample.cancel("brief", 51, "expired")


@planted(checker.LOST)
def a_cancel_gives_a_reason_that_does_not_fit_its_cause(sample):
    sample.event_of("cancelled", "MessageCancelled").reason = "opted_out"


@planted(checker.LOST)
def no_event_tells_of_an_ending(sample):
    sample.history.events = [it for it in sample.history.events if it.id != "cancelled"]


@planted(checker.LOST)
def a_series_stops_short(sample):
    sample.message("job").repeats = 50


@planted(checker.TWICE)
def a_message_arrives_again(sample):
    sample.call("job", 50)


@planted(checker.TWICE)
def a_note_is_posted_again(sample):
    sample.history.posts.append(Post("note v0", 26))


@planted(checker.TWICE)
def a_repeated_request_makes_a_second_message(sample):
    sample.history.records.append(sample.record("cancelled"))


@planted(checker.EARLY)
def a_job_leaves_a_millisecond_early(sample):
    sample.message("job").wordings[0].due = 10.051


@planted(checker.EARLY)
def a_chat_leaves_before_its_edited_time(sample):
    sample.message("chat").wordings[1].due = 21


@planted(checker.EARLY)
def a_note_is_posted_early(sample):
    sample.history.posts[-1].at = 24


@planted(checker.SHORT_GAP)
def a_gap_is_counted_from_the_start_of_a_slow_call(sample):
    sample.call_of("offer").ended = 41.06


@planted(checker.SHORT_GAP)
def a_refused_call_is_followed_at_once(sample):
    sample.call("job", 9.5, received=False, gateway_id=None)


@planted(checker.SHORT_GAP)
def a_call_is_given_up_before_its_timeout(sample):
    sample.call_of("offer").ended = 50


@planted(checker.TOO_FAST)
def three_calls_begin_within_a_second_at_a_rate_of_two(sample):
    sample.send_on_cloud({"one": 50, "two": 50.5, "three": 50.98})


@planted(checker.TOO_FAST)
def over_five_seconds_worth_of_calls_are_under_way(sample):
    sample.history.send_timeout = sample.history.stale_claim = 90
    sample.send_on_cloud({f"m{n}": 50 + 1.01 * n for n in range(6)}, per_second=1, lasts=6)


@planted(checker.SHORT_GAP)
def a_contact_has_two_calls_in_flight(sample):
    sample.send_on_cloud({"one": 50, "two": 50.6}, lasts=1, number="same")


@planted(checker.WHILE_HELD)
def one_of_several_calls_is_claimed_after_a_pause(sample):
    sample.send_on_cloud({"one": 50, "two": 50.6}, lasts=1)
    sample.stop(50.5)


@planted(checker.OUT_OF_LANE)
def one_transaction_claims_marketing_ahead_of_a_reply(sample):
    sample.accept("promotion", due=50, kind="marketing")
    sample.accept("answer", due=49, has_priority=True)
    sample.send_on_cloud({"promotion": 50, "answer": 50})
    sample.history.records.reverse()


@lawful
def one_transaction_claims_a_reply_and_then_marketing(sample):
    sample.accept("promotion", due=50, kind="marketing")
    sample.accept("answer", due=49, has_priority=True)
    sample.send_on_cloud({"answer": 50, "promotion": 50})
    sample.history.records.reverse()


@lawful
def calls_to_several_contacts_overlap_at_the_rate(sample):
    sample.send_on_cloud({f"m{n}": 50 + 0.503 * n for n in range(8)}, lasts=3)


@lawful
def several_calls_that_were_claimed_before_a_pause_begin_after_it(sample):
    sample.send_on_cloud({"one": 50, "two": 50})
    sample.stop(50.005)


@planted(checker.AFTER_CANCEL)
def a_cancelled_message_leaves(sample):
    sample.call("cancelled", 30)


@planted(checker.AFTER_CANCEL)
def a_job_is_claimed_after_a_clear(sample):
    sample.stop(41, {"type": "job"}, cancels="agent")


@planted(checker.AFTER_CANCEL)
def later_marketing_ignores_an_opt_out(sample):
    scope = {"number": "offer", "marketing": True}
    sample.stop(0.5, scope, cancels="opted_out", covers_later_messages=True)


@planted(checker.AFTER_CANCEL)
def a_note_is_posted_on_a_resolved_ticket(sample):
    sample.stop(22, {"ticket": "t"}, cancels="ticket_resolved")


@planted(checker.AFTER_CANCEL)
def an_expired_job_is_claimed(sample):
    sample.message("job").expires = 9


@planted(checker.WHILE_HELD)
def a_job_is_claimed_during_a_pause(sample):
    sample.stop(9, until=11)


@planted(checker.WHILE_HELD)
def a_second_call_passes_for_one_under_way(sample):
    sample.event_of("reply", "SendStarted").at = 40
    sample.stop(40.01)


@planted(checker.WHILE_HELD)
def a_cap_is_passed(sample):
    sample.history.accounts["a"].cap = 1
    sample.message("job").kind = "due_notice"


@planted(checker.OLD_TEXT)
def an_edit_is_ignored(sample):
    sample.call_of("chat").text = "*Ana*:\nchat v0"


@planted(checker.FRAME_MISSING)
def a_seq_is_skipped(sample):
    sample.room.frames.append(Frame(sample.room.latest + 2))


@planted(checker.FRAME_MISSING)
def the_last_frame_never_comes(sample):
    sample.room.latest += 1


@planted(checker.FRAME_MISSING)
def no_frame_tells_of_an_ending(sample):
    sample.room.frames[0].status = "processing"


@planted(checker.FRAME_REPEATED)
def a_frame_comes_again(sample):
    sample.room.frames.append(sample.room.frames[2])


@planted(checker.MISREPORTED)
def a_refused_message_is_stored(sample):
    sample.message("cancelled").wordings[0].verdict = "no"


@planted(checker.MISREPORTED)
def a_delivered_message_reads_as_safe_to_send_again(sample):
    sample.accept("denied", due=50)
    sample.claim("denied", 50)
    sample.call("denied", 50)
    sample.end("denied", "failed", "SendFailed", 51)


@planted(checker.MISREPORTED)
def another_message_is_taken_for_proof(sample):
    sample.record("job").gateway_id = "g-offer"


@planted(checker.MISREPORTED)
def a_message_goes_to_another_number(sample):
    sample.call_of("job").number = "a stranger"


@planted(checker.MISREPORTED)
def a_receipt_lands_on_the_wrong_message(sample):
    sample.record("cancelled").delivered = True


@planted(checker.OUT_OF_LANE)
def marketing_goes_before_a_reply_that_is_due(sample):
    sample.message("reply").wordings[0].due = 39


@planted(checker.MISREPORTED)
def a_message_leaves_before_its_claim(sample):
    sample.event_of("job", "SendStarted").at = 10.1


@planted(checker.OUT_OF_ORDER)
def a_later_time_goes_first_in_its_lane(sample):
    sample.accept("first", due=50, kind="marketing")
    sample.accept("second", due=50.5, kind="remarketing")
    sample.send("second", 51)
    sample.send("first", 53)


@planted(checker.OUT_OF_ORDER)
def a_later_arrival_goes_first_at_the_same_time(sample):
    sample.accept("first", due=50)
    sample.accept("second", due=50, at=3)
    sample.send("second", 50)
    sample.send("first", 52)


@planted(checker.OUT_OF_ORDER)
def a_campaign_sends_its_rows_backwards(sample):
    for tag in ("first", "second"):
        sample.accept(tag, due=50, kind="marketing", campaign="c")
    sample.send("second", 50)
    sample.send("first", 52)


@planted(checker.OUT_OF_ORDER)
def a_retry_that_is_due_is_passed(sample):
    sample.accept("first", due=50)
    sample.accept("second", due=50.1)
    sample.refuse("first", 50, retry_at=50.5)
    sample.send("second", 52)
    sample.send("first", 54)


@planted(checker.OUT_OF_ORDER)
def a_message_is_passed_until_it_expires(sample):
    sample.accept("first", due=50, expires=53)
    sample.accept("second", due=51)
    sample.send("second", 51)
    sample.cancel("first", 53, "expired")


@planted(checker.LATE)
def a_job_leaves_a_day_late(sample):
    sample.accept("slow", due=50)
    sample.send("slow", 50 + DAY)


@planted(checker.LATE)
def a_job_is_claimed_on_time_and_leaves_a_day_late(sample):
    sample.accept("slow", due=50)
    sample.claim("slow", 50)
    sample.call("slow", 50 + DAY)
    sample.end("slow", "sent", "MessageSent", 51 + DAY)


@planted(checker.LATE)
def a_note_is_posted_late_during_a_pause(sample):
    sample.accept("slow", due=50, type="note", ticket="t")
    sample.claim("slow", 60)
    sample.end("slow", "sent", "MessageSent", 60)
    sample.history.posts.append(Post("slow v0", 60))
    sample.stop(49, until=60, lifted=60)


@planted(checker.LATE)
def a_queue_dawdles_between_its_sends(sample):
    for n in range(5):
        sample.accept(f"slow-{n}", due=50)
        sample.send(f"slow-{n}", 50 + 4 * n)


@planted(checker.LATE)
def a_queue_stays_still_after_its_pause(sample):
    sample.stop(49, until=60, lifted=60.1)
    sample.accept("slow", due=50)
    sample.send("slow", 66)


@planted(checker.LATE)
def a_queue_stays_still_long_after_a_fault(sample):
    sample.fault("kill kafka", "kafka", 49, 60)
    sample.accept("slow", due=50)
    sample.send("slow", 76)


@planted(checker.LATE)
def faults_elsewhere_are_blamed_for_a_delay(sample):
    sample.history.accounts["b"] = Account(1)
    sample.fault("flap", "b", 49, 60)
    sample.fault("freeze notifier", "notifier-2", 49, 60)
    sample.accept("slow", due=50)
    sample.send("slow", 60)


@planted(checker.LATE)
def a_cap_with_room_is_blamed_for_a_delay(sample):
    sample.history.accounts["a"] = Account(1, cap=3, cap_until=60, cap_lifted=60)
    sample.accept("slow", due=50, kind="marketing")
    sample.send("slow", 60)


@planted(checker.LATE)
def a_retry_is_put_off_for_a_day(sample):
    sample.accept("slow", due=50)
    sample.refuse("slow", 50, retry_at=50 + DAY)
    sample.send("slow", 50 + DAY)


@planted(checker.SLOW_RECOVERY)
def sending_resumes_slowly_after_a_kill(sample):
    sample.fault("kill dispatcher", "dispatcher", 50, 70, recovery=15.1)


@planted(checker.SLOW_RECOVERY)
def sending_resumes_slowly_after_a_rollback(sample):
    sample.roll_back(recovery=30.1)


@planted(checker.SLOW_RECOVERY)
def one_account_is_released_long_after_a_rollback(sample):
    sample.roll_back()
    sample.change("QueuePaused", 102, "recovering")
    sample.change("QueueResumed", 132, "recovering")


@planted(checker.NEEDLESS_HOLD)
def a_queue_is_failing_after_five_failures_that_were_not_in_a_row(sample):
    for n in range(6):
        sample.accept(f"try-{n}", due=50)
        (sample.send if n == 2 else sample.refuse)(f"try-{n}", 50 + 2 * n)
    sample.change("QueuePaused", 60.2, "failing")


@planted(checker.NEEDLESS_HOLD)
def the_drain_finds_a_queue_failing_that_no_event_paused(sample):
    sample.history.accounts["a"].found_failing.append(50)


@planted(checker.NEEDLESS_HOLD)
def a_queue_is_recovering_from_nothing(sample):
    sample.change("QueuePaused", 50, "recovering")


@planted(checker.LOST)
def a_rollback_takes_a_message_that_had_reached_kafka(sample):
    sample.roll_back()
    sample.accept("gone", due=120, at=99.9)


@planted(checker.LOST)
def a_rollback_takes_a_message_from_before_its_last_moments(sample):
    sample.roll_back()
    sample.acknowledge("gone", due=120, at=97.9)


@planted(checker.LOST)
def a_rollback_takes_a_message_that_the_standby_had(sample):
    sample.roll_back()
    sample.history.faults[0].rollback.kept_until = 99.95
    sample.acknowledge("gone", due=120, at=99.9)


@planted(checker.LOST)
def a_message_is_lost_after_a_rollback(sample):
    sample.roll_back()
    sample.change("QueuePaused", 101.9, "recovering")
    sample.acknowledge("gone", due=120, at=102)


@planted(checker.AFTER_CANCEL)
def a_rollback_takes_a_cancel_that_had_reached_kafka(sample):
    sample.roll_back()
    sample.accept("back", due=120)
    sample.ask_to_cancel("back", 99.5)
    sample.event("MessageCancelled", "back", 99.6, reason="agent")
    sample.send("back", 120)


@planted(checker.AFTER_CANCEL)
def a_rollback_takes_an_opt_out_that_had_reached_kafka(sample):
    sample.roll_back()
    sample.accept("back", due=120, kind="marketing")
    sample.stop(99.9, {"number": "back"}, cancels="opted_out", told_by=("ContactOptedOut", "back"))
    sample.change("ContactOptedOut", 99.8, id="back")
    sample.send("back", 120)


@planted(checker.TWICE)
def a_send_whose_claim_was_lost_is_made_again(sample):
    sample.roll_back()
    sample.accept("again", due=99.5)
    sample.call("again", 99.5)
    sample.send("again", 110)


@planted(checker.TWICE)
def a_lost_message_arrives_twice(sample):
    sample.roll_back()
    sample.acknowledge("gone", due=99, at=99)
    sample.call("gone", 99.5)
    sample.call("gone", 110)


@planted(checker.FRAME_MISSING)
def a_socket_is_told_to_resync_with_no_rollback(sample):
    sample.resync(50)


@planted(checker.FRAME_MISSING)
def a_resync_is_blamed_for_a_frame_from_long_before(sample):
    sample.roll_back()
    sample.resync(103)
    sample.room.frames[0].status = "processing"


@planted(checker.SURPRISE)
def a_message_that_was_not_lost_is_not_found(sample):
    sample.roll_back()
    sample.history.refusals.append(Refusal("notFound", ["job"], "DELETE job"))


@planted(checker.NEEDLESS_DOUBT)
def proof_in_the_history_is_missed(sample):
    sample.doubt()
    sample.call("doubt", 60, fault="reset", in_history=True)


@planted(checker.NEEDLESS_DOUBT)
def a_living_sender_leaves_a_claim_without_a_call(sample):
    sample.doubt()
    sample.history.faults.append(Fault("kill whatsapp-sender", "whatsapp-sender", 50, 55))


@planted(checker.NEEDLESS_DOUBT)
def a_rollback_leaves_a_doubt_although_the_history_has_shown_sends(sample):
    sample.roll_back()
    sample.accept("doubt", due=99.5)
    sample.event("SendStarted", "doubt", 103, claimed_at=100)
    sample.end("doubt", "failed", "SendUnconfirmed", 103, unconfirmed=True)


@planted(checker.SURPRISE)
def a_command_is_dead_lettered(sample):
    sample.history.surprises.append("dead letter")


@planted(checker.UNDELIVERED)
def an_event_is_never_posted(sample):
    sample.read(sample.publish("missed", 50))


@planted(checker.UNDELIVERED)
def an_event_is_posted_and_never_taken(sample):
    sample.read(event := sample.publish("missed", 50))
    for answer in (HUNG, FAILED, RESET):
        sample.deliver(event, answer)


@planted(checker.UNDELIVERED)
def a_rollback_is_blamed_for_an_event_that_the_topic_has(sample):
    sample.roll_back()
    sample.read(sample.publish("missed", 99.9))


@planted(checker.UNDELIVERED)
def an_endpoint_for_all_types_misses_one(sample):
    sample.endpoint.types = None
    sample.read(sample.publish("missed", 50, "QueuePaused"))


@planted(checker.WRONG_DELIVERY)
def a_signature_fails_on_a_call_that_was_not_taken(sample):
    sample.deliver(sample.history.topic["heard"], FAILED, is_signed=False)


@planted(checker.WRONG_DELIVERY)
def a_repeat_has_another_body(sample):
    sample.deliver(replace(sample.history.topic["heard"], digest="another"))


@planted(checker.WRONG_DELIVERY)
def an_endpoint_gets_another_tenants_event(sample):
    sample.deliver(sample.publish("theirs", 50, tenant="other"))


@planted(checker.WRONG_DELIVERY)
def an_endpoint_gets_a_type_that_it_did_not_choose(sample):
    sample.hear(sample.publish("paused", 50, "QueuePaused"))


@planted(checker.WRONG_DELIVERY)
def an_endpoint_gets_an_event_from_before_its_creation(sample):
    sample.hear(sample.publish("old", 1))


@planted(checker.WRONG_DELIVERY)
def the_topic_lacks_a_delivered_event_from_long_before_a_rollback(sample):
    sample.roll_back()
    sample.deliver(Copy("unknown", "t", "MessageSent", 95, "digest"))


@planted(checker.SKIPPED)
def the_feed_skips_an_event(sample):
    sample.deliver(sample.publish("skipped", 50))
    sample.hear(sample.publish("next", 51))


@planted(checker.SKIPPED)
def the_feed_skips_an_event_after_a_rollback(sample):
    sample.roll_back()
    sample.expire_cursor(105)
    sample.deliver(sample.publish("skipped", 99.9))


@planted(checker.WRONG_PAGE)
def the_feed_repeats_an_event(sample):
    sample.read(sample.history.topic["heard"])


@planted(checker.WRONG_PAGE)
def the_feed_gives_another_body(sample):
    sample.deliver(event := sample.publish("changed", 50))
    sample.read(replace(event, digest="another"))


@planted(checker.WRONG_PAGE)
def a_cursor_expires_after_a_mere_restart(sample):
    sample.fault("kill postgres", "postgres", 50, 53)
    sample.expire_cursor(54)


@planted(checker.WRONG_PAGE)
def a_cursor_expires_before_the_rollback(sample):
    sample.roll_back()
    sample.expire_cursor(95)


@planted(checker.WRONG_PAGE)
def two_cursors_expire_for_one_rollback(sample):
    sample.roll_back()
    sample.expire_cursor(105)
    sample.expire_cursor(106)


@planted(checker.WRONG_REFERENCE)
def one_event_lacks_its_messages_reference(sample):
    sample.message("job").reference = "r"
    for type in ("MessageScheduled", "SendStarted"):
        sample.event_of("job", type).reference = "r"


@planted(checker.WRONG_REFERENCE)
def a_post_has_another_messages_reference(sample):
    sample.history.posts[-1].reference = "r"


@lawful
def each_event_has_its_messages_reference(sample):
    sample.message("job").reference = "r"
    for type in ("MessageScheduled", "SendStarted", "MessageSent"):
        sample.event_of("job", type).reference = "r"


@lawful
def an_event_is_taken_twice_after_failures(sample):
    event = sample.publish("retried", 50)
    sample.deliver(event, HUNG)
    sample.hear(event)
    sample.deliver(event)


@lawful
def an_endpoint_gets_no_earlier_event_and_none_of_another_type_or_tenant(sample):
    sample.read(sample.publish("old", 1))
    sample.read(sample.publish("paused", 50, "QueuePaused"))
    sample.publish("theirs", 50, tenant="other")


@lawful
def events_are_on_their_way_when_the_run_ends(sample):
    sample.publish("not yet heard", 201)
    sample.hear(Copy("not yet published", "t", "MessageSent", 201, "digest"))


@lawful
def a_rollback_takes_an_event_that_was_heard_and_the_feed_is_read_again(sample):
    sample.roll_back()
    sample.hear(Copy("lost", "t", "MessageSent", 99.9, "digest"))
    sample.expire_cursor(105)
    sample.read(sample.history.topic["heard"])


@lawful
def a_frozen_sender_fails_a_message_without_a_call(sample):
    sample.accept("dropped", due=50)
    sample.claim("dropped", 50)
    sample.fault("freeze whatsapp-sender", "whatsapp-sender", 50, 59)
    sample.end("dropped", "failed", "SendFailed", 59, "not_called")


@lawful
def a_receipt_refuses_what_the_gateway_took(sample):
    sample.accept("refused", due=50)
    sample.claim("refused", 50)
    sample.call("refused", 50, received=False, fault="error_receipt")
    sample.event("MessageSent", "refused", 50.2)
    sample.end("refused", "failed", "SendFailed", 51, "refused")


@lawful
def a_clear_cancels_a_job(sample):
    sample.accept("cleared", due=600)
    sample.stop(501, {"type": "job"}, cancels="agent")
    sample.cancel("cleared", 502, "agent")


@lawful
def a_message_passes_one_that_waits_for_its_retry(sample):
    sample.history.longest_backoff = 3
    sample.accept("first", due=50)
    sample.accept("second", due=50.1)
    sample.refuse("first", 50, retry_at=53)
    sample.send("second", 52)
    sample.send("first", 54)


@lawful
def a_message_passes_a_paused_campaign(sample):
    sample.accept("first", due=50, kind="marketing", campaign="c")
    sample.accept("second", due=51, kind="marketing")
    sample.stop(49, {"campaign": "c"}, until=70, lifted=70.1)
    sample.send("second", 51)
    sample.send("first", 71)


@lawful
def a_message_passes_a_follow_up_and_one_from_a_backlog(sample):
    sample.accept("follow-up", due=50, is_follow_up=True)
    sample.accept("command", due=50.1)
    sample.event_of("command", "MessageScheduled").from_backlog = True
    sample.accept("last", due=51)
    for n, tag in enumerate(("last", "follow-up", "command")):
        sample.send(tag, 51 + 2 * n)


@lawful
def a_long_queue_keeps_its_pace(sample):
    for n in range(100):
        sample.accept(f"queued-{n}", due=50)
        sample.send(f"queued-{n}", 50 + 1.7 * n)


@lawful
def a_message_waits_out_a_fault_and_then_a_cap(sample):
    sample.history.accounts["a"] = Account(1, cap=1, cap_until=200, cap_lifted=200.1)
    sample.fault("kill kafka", "kafka", 49, 100)
    sample.accept("slow", due=50)
    sample.accept("capped", due=50, kind="marketing")
    sample.send("slow", 114)
    sample.send("capped", 201)


@lawful
def five_failures_in_a_row_hold_a_queue_until_the_drain(sample):
    for n in range(5):
        sample.accept(f"try-{n}", due=50)
        sample.refuse(f"try-{n}", 50 + 2 * n)
    sample.accept("held", due=55)
    sample.change("QueuePaused", 58.2, "failing")
    sample.history.accounts["a"].found_failing.append(200)
    sample.change("QueueResumed", 200.1, "failing")
    sample.send("held", 201)


@lawful
def a_send_whose_claim_was_lost_is_recorded_later_and_a_resync_stands_for_its_frame(sample):
    sample.roll_back()
    sample.accept("found", due=99.5)
    sample.call("found", 99.5)
    sample.change("QueuePaused", 102, "recovering")
    sample.event("SendStarted", "found", 103, claimed_at=100)
    sample.end("found", "sent", "MessageSent", 103)
    sample.room.frames.pop()
    sample.resync(104)
    sample.change("QueueResumed", 105, "recovering")


@lawful
def the_old_databases_answer_is_heard_while_the_new_one_takes_no_write(sample):
    sample.roll_back()
    sample.acknowledge("gone", due=120, at=102)
    sample.change("QueuePaused", 103, "recovering")


@pytest.mark.parametrize("plant", LAWFUL)
def test_what_the_docs_allow_is_no_violation(plant):
    plant(sample := Sample())
    assert check(sample.history).violations == {}


def test_what_had_not_reached_kafka_in_a_rollbacks_last_moments_is_allowed_and_counted():
    (sample := Sample()).roll_back()
    sample.acknowledge("gone", due=120, at=99.9)
    sample.history.refusals.append(Refusal("notFound", ["gone"], "DELETE gone"))
    sample.accept("not cancelled", due=120)
    sample.ask_to_cancel("not cancelled", 99.5)
    sample.send("not cancelled", 120)
    sample.accept("unwanted", due=122, kind="marketing")
    told_by = ("ContactOptedOut", "unwanted")
    sample.stop(99.9, {"number": "unwanted"}, cancels="opted_out", told_by=told_by)
    sample.send("unwanted", 122)
    found = check(sample.history)
    assert (found.violations, found.losses) == ({}, {"message": 1, "cancel": 1, "stop": 1})


def test_a_clean_history_has_no_violation_and_needs_no_allowance():
    found = check(Sample().history)
    assert (found.violations, +found.allowances, found.unconfirmed) == ({}, {}, {})


@pytest.mark.parametrize(("plant", "violation"), PLANTED)
def test_a_planted_violation_is_reported_and_no_other(plant, violation):
    plant(sample := Sample())
    assert list(check(sample.history).violations) == [violation]


def test_each_kind_of_violation_has_been_planted():
    assert {case.values[1] for case in PLANTED} == set(checker.VIOLATIONS)


def test_a_call_claimed_before_a_pause_is_allowed_and_counted():
    (sample := Sample()).stop(10.01, until=15)
    found = check(sample.history)
    assert (found.violations, +found.allowances) == ({}, {checker.UNDER_WAY: 1})


def test_a_call_that_lands_after_it_was_given_up_is_allowed_and_counted():
    (sample := Sample()).doubt(at=60)
    sample.call("doubt", 60, lasts=6.5, fault="slow")
    sample.accept("next", due=60)
    sample.send("next", 66)
    found = check(sample.history)
    assert (found.violations, +found.allowances) == ({}, {checker.LANDED_LATE: 1})


@pytest.mark.parametrize("lasts", [6.5, 100])
def test_a_cut_connection_excuses_no_call_within_the_timeout(lasts):
    (sample := Sample()).doubt(at=60)
    sample.history.send_timeout = 90
    sample.call("doubt", 60, lasts=lasts, fault="slow")
    sample.history.faults.append(Fault("close the gateway's port", "gateway's port", 62, 63))
    sample.accept("next", due=60)
    sample.send("next", 66)
    assert checker.SHORT_GAP in check(sample.history).violations


def test_a_late_call_excuses_no_gap_between_its_neighbours():
    (sample := Sample()).doubt(at=60)
    sample.call("doubt", 66.2, fault="slow")
    for tag, at in (("next", 66), ("last", 66.5)):
        sample.accept(tag, due=60)
        sample.send(tag, at)
    assert list(check(sample.history).violations) == [checker.SHORT_GAP]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (None, "no call reached the gateway, because its sender was killed"),
        ({"fault": "database_error"}, "the gateway sent it, and its row or its status was lost"),
        (
            {"fault": "hang", "received": False, "gateway_id": None},
            "the gateway hung without sending",
        ),
    ],
)
def test_an_unconfirmed_message_is_explained_by_its_cause(call, cause):
    (sample := Sample()).doubt()
    if call:
        sample.call("doubt", 60, **call)
    else:
        sample.history.faults.append(Fault("kill whatsapp-sender", "whatsapp-sender", 60.01, 63))
    found = check(sample.history)
    assert (found.violations, found.unconfirmed) == ({}, {cause: 1})


def test_a_call_that_the_gateway_never_read_is_not_put_down_to_a_note():
    (sample := Sample()).doubt(at=24.9)
    sample.history.calls.append(Call("a", None, 25.1, 29, received=False))
    sample.history.faults.append(Fault("take the gateway down", "gateway", 24, 30))
    found = check(sample.history)
    cause = "the gateway was down, and took the call without reading it"
    assert (found.violations, found.unconfirmed) == ({}, {cause: 1})


def test_the_checker_imports_nothing_of_recado(pytestconfig):
    script = "import sys, tests.chaos.checker; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert b"tests.chaos.evidence" in modules
    assert b"recado" not in modules
