"""Reads of the history, played against a gateway that stores offline messages late."""

from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from recado.domain.accounts import hearing
from recado.domain.accounts.hearing import Hearing, Read

BOUND = datetime(2030, 1, 7, 12, tzinfo=UTC)


def at(seconds):
    return BOUND + timedelta(seconds=seconds)


def read(known, seconds, *, newest=None, found=False):
    done = Read(at(seconds), newest and at(newest), known.recent_send, found)
    return hearing.after_read(known, done, connected=True)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["write", "read", "drop", "drop unseen", "return"]),
            st.sampled_from([1, 30, 200, 2000]),
        ),
        max_size=40,
    )
)
def test_every_message_is_read_however_late_it_is_stored(steps):
    known, now, link = Hearing(), 0, "up"
    waiting, stored, seen = [], [], set()
    for step, seconds in [*steps, ("return", 1), ("read", 1)]:
        now += seconds
        if step == "write":
            (stored if link == "up" else waiting).append(at(now))
        elif step == "return":
            if link == "drop":
                known = hearing.after_reconnection(known, at(now), timedelta(seconds=15))
            stored, waiting, link = stored + waiting, [], "up"
        elif step == "read":
            found = [it for it in stored if it >= hearing.read_from(known, BOUND)]
            seen.update(found)
            done = Read(at(now), max(found, default=None), None, False)
            known = hearing.after_read(known, done, connected=link != "drop")
        elif link == "up":
            link = step
    assert seen == set(stored)


def test_reads_of_a_flapping_phone_do_not_go_further_back_for_ever():
    known = Hearing()
    for minute in range(1, 600):
        if minute % 4 == 0:
            known = hearing.after_reconnection(known, at(minute * 60), timedelta(seconds=15))
        known = read(known, minute * 60 + 1, newest=minute * 60)
    assert hearing.read_from(known, BOUND) > at(580 * 60)


def test_the_history_is_off_once_a_send_stays_missing_and_on_again_with_any_later_row():
    known = read(hearing.after_send(Hearing(), "3EB0", at(10)), 10.5)
    assert (known.history_off_since, known.read_again_at) == (None, at(12))

    known = read(known, 12, newest=9)
    assert known.history_off_since == at(10)

    assert read(known, 70, newest=60).history_off_since is None


def test_forwarded_events_stop_counting_after_a_day_of_sends_without_any():
    known = hearing.after_event(Hearing(history_off_since=BOUND))
    assert read(known, 900_000).has_events

    known = hearing.after_send(known, "3EB0", at(10))
    assert read(known, 80_000).has_events
    assert not read(known, 90_000).has_events


def test_a_reply_stamped_a_little_before_it_can_have_come_is_taken_as_later():
    assert hearing.written_at(at(0), came_after=at(6)) == at(6)
    assert hearing.written_at(at(0), came_after=at(1.5)) == at(0)
    assert hearing.written_at(at(0), came_after=at(60)) == at(0)
