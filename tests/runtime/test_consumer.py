import asyncio
import sys
import time

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.consumer.fetcher import Fetcher, PartitionRecords
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from prometheus_client import REGISTRY

from recado.runtime.kafka import (
    Consumer,
    Topics,
    client_options,
    ensure_topics,
    group_lag,
    tenant_ordering,
)
from recado.runtime.kafka import consumer as consumer_module
from recado.runtime.kafka import subscription as subscription_module
from recado.runtime.kafka.subscription import Subscription
from tests.runtime.support import PATIENCE, Inbox, numbered, reliable
from tests.support.waiting import eventually


async def lag_is(kafka, topic, expected):
    return await group_lag(kafka, "workers", topic) == expected


async def settled(consumer):
    return consumer.settled(await consumer.read_positions())


async def test_odd_bodies_and_headers_reach_the_handler_unchanged(kafka, topic, publisher):
    headers = (("null", None), ("binary", b"\xff\xfe"), ("content-type", b"application/json"))
    records = [(b"k", b"{not json"), (b"k", None), (b"k", b"\xff"), (b"k", b"")]
    await publisher.publish(topic, records, headers=headers, timeout=PATIENCE)
    inbox = Inbox()
    async with reliable(kafka, topic, inbox):
        await inbox.holds(4)
    assert [(r.key, r.value) for r in inbox.records] == records
    assert {r.headers for r in inbox.records} == {headers}


class Latin1(str):
    def encode(self, *_):
        return super().encode("latin-1")


@pytest.mark.parametrize("codec", [0, 1], ids=["plain", "gzip"])
async def test_a_header_name_that_is_not_utf8_costs_no_record(kafka, topic, codec):
    values = [b"before" * 50, b"odd" * 50, b"after" * 50]
    async with AIOKafkaProducer(**client_options(kafka)) as producer:
        batch = producer.create_batch()
        batch._builder = _DefaultRecordBatchBuilderPy(2, codec, 0, -1, -1, -1, 16_384)
        for value, name in zip(values, ["a", Latin1("ação"), "z"], strict=True):
            batch.append(timestamp=None, key=None, value=value, headers=[(name, b"v")])
        await (await producer.send_batch(batch, topic, partition=0))
    inbox = Inbox()
    async with reliable(kafka, topic, inbox):
        await inbox.holds(3)
    assert inbox.values == values
    assert inbox.records[1].headers == (("a\ufffd\ufffdo", b"v"),)


async def test_a_batch_comes_again_until_its_handler_returns(kafka, topic, publisher):
    await publisher.publish(topic, numbered(30), timeout=PATIENCE)
    inbox, failures = Inbox(), []

    async def flaky(records):
        if len(failures) < 3:
            failures.append(await group_lag(kafka, "workers", topic))
            raise ConnectionError
        await inbox(records)

    async with reliable(kafka, topic, flaky):
        await eventually(lambda: lag_is(kafka, topic, 0))
    assert failures == [30, 30, 30]
    assert sorted(map(int, inbox.values)) == list(range(30))


async def test_a_successor_gets_exactly_what_was_not_handled(kafka, topic, publisher):
    await publisher.publish(topic, [(b"k", b"%d" % n) for n in range(6)], timeout=PATIENCE)
    stuck = asyncio.Event()

    async def fails_at_four(records):
        if records[0].value == b"4":
            stuck.set()
            raise ConnectionError

    async with reliable(kafka, topic, fails_at_four, max_records=2):
        await eventually(stuck.is_set)
    inbox = Inbox()
    async with reliable(kafka, topic, inbox):
        await inbox.holds(2)
    assert inbox.values == [b"4", b"5"]


async def test_a_poll_that_fails_halfway_loses_nothing(kafka, topic, publisher, monkeypatch):
    read, faults = PartitionRecords._consumer_record, [ValueError()]

    def fails_once(self, partition, record):
        if record.offset == 3 and faults:
            raise faults.pop()
        return read(self, partition, record)

    monkeypatch.setattr(PartitionRecords, "_consumer_record", fails_once)
    await publisher.publish(topic, numbered(30), timeout=PATIENCE)
    inbox = Inbox()
    async with reliable(kafka, topic, inbox):
        await eventually(lambda: lag_is(kafka, topic, 0))
    assert not faults
    assert set(map(int, inbox.values)) == set(range(30))


async def test_a_consumer_whose_fetching_has_died_starts_again(
    kafka, topic, publisher, monkeypatch
):
    monkeypatch.setattr(consumer_module, "LAG_EVERY_SECONDS", 0.2)
    monkeypatch.setattr(consumer_module, "STALLED_SECONDS", 1)
    plan, faults, inbox = Fetcher._get_actions_per_node, [], Inbox()

    def fails_on_demand(self, assignment):
        if faults:
            raise faults.pop()
        return plan(self, assignment)

    monkeypatch.setattr(Fetcher, "_get_actions_per_node", fails_on_demand)
    async with reliable(kafka, topic, inbox) as consumer:
        await eventually(consumer.ready)
        faults.append(ValueError())
        await eventually(lambda: not faults)
        await publisher.publish(topic, numbered(3), timeout=PATIENCE)
        await inbox.holds(3)


async def test_an_idle_consumer_is_not_taken_for_dead(kafka, topic, monkeypatch):
    monkeypatch.setattr(consumer_module, "LAG_EVERY_SECONDS", 0.2)
    monkeypatch.setattr(consumer_module, "STALLED_SECONDS", 1)
    async with reliable(kafka, topic, Inbox()) as consumer:
        await eventually(consumer.ready)
        await asyncio.sleep(3)
    assert REGISTRY.get_sample_value("recado_consumer_failures_total", {"topic": topic}) == 0


async def test_stopping_does_not_wait_for_a_failed_batch_to_come_again(kafka, topic, publisher):
    await publisher.publish(topic, [(b"k", b"v")], timeout=PATIENCE)
    inbox = Inbox()

    async def fails(records):
        await inbox(records)
        raise ConnectionError

    async with reliable(kafka, topic, fails):
        await inbox.holds(7)  # The wait that follows is over three seconds.
        began = time.monotonic()
    assert time.monotonic() - began < 2.5
    assert await lag_is(kafka, topic, 1)


async def test_stopping_finishes_and_commits_the_batch_in_hand(kafka, topic, publisher):
    await publisher.publish(topic, [(b"k", b"v")], timeout=PATIENCE)
    begun = asyncio.Event()

    async def slow(_records):
        begun.set()
        await asyncio.sleep(0.3)

    async with reliable(kafka, topic, slow):
        await eventually(begun.is_set)
    assert await lag_is(kafka, topic, 0)


async def test_a_consumer_waits_for_its_topic(kafka, publisher):
    topic, inbox = Topics(kafka.topic_prefix).commands, Inbox()
    async with reliable(kafka, topic, inbox) as consumer:
        await eventually(publisher.ready)
        assert not await consumer.ready()
        await ensure_topics(kafka)
        await publisher.publish(topic, numbered(1), timeout=PATIENCE)
        await inbox.holds(1)
        await eventually(consumer.ready)


async def test_with_no_group_every_replica_gets_all_that_is_new(kafka, topic, publisher):
    await publisher.publish(topic, numbered(10), timeout=PATIENCE)
    inboxes = Inbox(), Inbox()
    one, other = (
        Consumer(kafka, topic, inbox, group=None, at_least_once=False, max_records=7)
        for inbox in inboxes
    )
    async with one, other:
        await eventually(one.ready)
        await eventually(other.ready)
        await publisher.publish(topic, numbered(20, start=10), timeout=PATIENCE)
        for inbox in inboxes:
            await inbox.holds(20)
            assert sorted(map(int, inbox.values)) == list(range(10, 30))


async def test_a_backlog_never_waits_out_a_long_poll(kafka, topic, publisher, monkeypatch):
    monkeypatch.setattr(subscription_module, "LONG_POLL_MS", 10 * PATIENCE * 1000)
    await publisher.publish(topic, [(b"k", bytes(300_000))] * 8, timeout=PATIENCE)
    inbox = Inbox()

    async def slow(records):
        await asyncio.sleep(0.15)
        await inbox(records)

    async with reliable(kafka, topic, slow, max_records=1):
        async with asyncio.timeout(12):  # Less than the request timeout that would end the poll.
            await inbox.holds(8)
    assert len(inbox.records) == 8


async def test_a_backlog_on_a_busy_event_loop_never_waits_out_a_long_poll(
    kafka, topic, publisher, monkeypatch
):
    monkeypatch.setattr(subscription_module, "LONG_POLL_MS", 10 * PATIENCE * 1000)
    await publisher.publish(topic, [(b"k", bytes(100_000))] * 30, timeout=PATIENCE)
    inbox = Inbox()

    async def blocks_the_loop(records):
        time.sleep(0.03)
        await inbox(records)

    async with reliable(kafka, topic, blocks_the_loop, max_records=1), asyncio.timeout(12):
        await inbox.holds(30)


async def test_positions_and_lag_count_a_batch_in_hand_as_unhandled(
    kafka, topic, publisher, monkeypatch
):
    monkeypatch.setattr(consumer_module, "LAG_EVERY_SECONDS", 0.05)
    await publisher.publish(topic, [(b"k", b"v")] * 5, timeout=PATIENCE)
    inbox, proceed = Inbox(), asyncio.Event()

    async def held_at_second_batch(records):
        await inbox(records)
        if records[0].offset == 2:
            await proceed.wait()

    def lag():
        return REGISTRY.get_sample_value("recado_consumer_lag", {"topic": topic})

    async with reliable(kafka, topic, held_at_second_batch, max_records=2) as consumer:
        await inbox.holds(4)
        await eventually(consumer.ready)
        partition = inbox.records[0].partition
        assert consumer.backlog_end(partition) == 5
        assert await settled(consumer) == {0: 0, 1: 0, 2: 0} | {partition: 2}
        await eventually(lambda: lag() == 3)
        proceed.set()
        await eventually(lambda: lag() == 0)
        assert (await settled(consumer))[partition] == 5


async def test_aborted_records_are_skipped_and_positions_pass_their_markers(kafka, topic):
    inbox = Inbox()
    producer = AIOKafkaProducer(**client_options(kafka), transactional_id=topic)
    async with producer, reliable(kafka, topic, inbox) as consumer:
        async with producer.transaction():
            await producer.send_and_wait(topic, b"committed", partition=0)
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b"aborted", partition=0)
        await producer.abort_transaction()

        async def past_both_markers():
            return (await settled(consumer)).get(0) == 4

        await eventually(past_both_markers)
    assert inbox.values == [b"committed"]


async def owns(consumer, count):
    return len(await settled(consumer)) == count


async def test_a_clean_stop_hands_over_without_the_session_timeout(kafka, topic):
    kafka = kafka.model_copy(update={"kafka_session_timeout_seconds": 10 * PATIENCE})
    async with reliable(kafka, topic, Inbox()) as stays:
        await eventually(lambda: owns(stays, 3))
        async with reliable(kafka, topic, Inbox()) as leaves:
            await eventually(leaves.ready)
            assert not await owns(stays, 3)
        await eventually(lambda: owns(stays, 3))


HOLDS_ITS_BATCH = """
import asyncio, sys
from recado.runtime.kafka import Consumer
from recado.runtime.settings import KafkaSettings

async def hold(records):
    print("holding", flush=True)
    await asyncio.Event().wait()

async def main():
    settings = KafkaSettings.model_validate_json(sys.argv[1])
    async with Consumer(
        settings, sys.argv[2], hold, group="workers", at_least_once=True, max_records=500
    ):
        await asyncio.sleep(60)

asyncio.run(main())
"""


async def test_what_a_killed_member_held_goes_to_the_next(kafka, topic, publisher):
    kafka = kafka.model_copy(update={"kafka_session_timeout_seconds": 2})
    await publisher.publish(topic, numbered(30), timeout=PATIENCE)
    member = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", HOLDS_ITS_BATCH, kafka.model_dump_json(), topic),
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        await member.stdout.readuntil(b"holding\n")
    finally:
        member.kill()
        await member.wait()
    inbox = Inbox()
    async with reliable(kafka, topic, inbox):
        await inbox.holds(30)
    assert sorted(map(int, inbox.values)) == list(range(30))


async def test_an_offer_whose_handler_fails_is_passed_over(kafka, topic, publisher):
    await publisher.publish(topic, [(b"k", b"bad"), (b"k", b"good")], timeout=PATIENCE)
    inbox = Inbox()

    async def picky(records):
        await inbox(records)
        if records[0].value == b"bad":
            raise ValueError

    async with Consumer(kafka, topic, picky, group="workers", at_least_once=False, max_records=1):
        await inbox.holds(2)
    assert inbox.values == [b"bad", b"good"]
    assert await lag_is(kafka, topic, 0)


def by_tenant(kafka, topic, handler):
    return Consumer(
        kafka,
        topic,
        handler,
        group="workers",
        at_least_once=True,
        max_records=10,
        tenant_of=lambda record: record.value[:1].decode(),
    )


async def test_a_tenant_that_is_held_up_delays_no_other_and_is_not_committed_past(
    kafka, topic, publisher
):
    values = [b"a0", b"z1", b"a2", b"z3", b"a4"]
    await publisher.publish(topic, [(b"k", value) for value in values], timeout=PATIENCE)
    inbox, proceed = Inbox(), asyncio.Event()

    async def holds_z(records):
        if records[0].value.startswith(b"z"):
            await proceed.wait()
        await inbox(records)

    async with by_tenant(kafka, topic, holds_z) as consumer:
        await inbox.holds(3)
        await eventually(lambda: lag_is(kafka, topic, 4))
        read = await consumer.read_positions()
        assert consumer.settled(read, "a")[inbox.records[0].partition] == 5
        proceed.set()
        await eventually(lambda: lag_is(kafka, topic, 0))
    assert inbox.values == [b"a0", b"a2", b"a4", b"z1", b"z3"]


async def test_a_full_partition_is_paused_alone_and_loses_nothing(
    kafka, topic, publisher, monkeypatch
):
    monkeypatch.setattr(tenant_ordering, "MOST_BYTES", 50_000)
    inbox, proceed = Inbox(), asyncio.Event()
    backlog = [b"z%d" % n for n in range(1000)]

    async def holds_z(records):
        if records[0].value.startswith(b"z"):
            await proceed.wait()
        await inbox(records)

    async with AIOKafkaProducer(**client_options(kafka)) as producer:
        for value in backlog:
            await producer.send(topic, value, partition=0)
        await producer.flush()
        async with by_tenant(kafka, topic, holds_z) as consumer:

            async def has_read_some():
                return (await consumer.read_positions()).get(0)

            await eventually(has_read_some)
            for count, value in enumerate((b"a0", b"a1"), 1):
                await producer.send_and_wait(topic, value, partition=1)
                await inbox.holds(count)
            assert await has_read_some() < 100
            proceed.set()
            await inbox.holds(1002)
    assert inbox.values == [b"a0", b"a1", *backlog]


async def test_progress_during_a_rebalance_does_not_end_the_session(
    kafka, topic, publisher, monkeypatch
):
    inbox = Inbox()
    async with reliable(kafka, topic, inbox) as consumer:
        await eventually(consumer.ready)
        with monkeypatch.context() as rebalancing:
            rebalancing.setattr(Subscription, "read_positions", lambda _: asyncio.sleep(0, {}))
            for count in (1, 2):
                await publisher.publish(topic, numbered(1, start=count), timeout=PATIENCE)
                await inbox.holds(count)
    assert inbox.values == [b"1", b"2"]


def asking(kafka, topic, handler, may_commit):
    options = {"group": "workers", "at_least_once": True, "max_records": 500}
    return Consumer(kafka, topic, handler, **options, may_commit=may_commit)


async def test_nothing_is_committed_without_leave_even_in_a_rebalance_or_a_stop(
    kafka, topic, publisher
):
    await publisher.publish(topic, numbered(30), timeout=PATIENCE)
    inbox = Inbox()

    def refuse():
        return asyncio.sleep(0, False)

    async with asking(kafka, topic, inbox, refuse) as first:
        await inbox.holds(30)
        async with asking(kafka, topic, inbox, refuse):
            await inbox.holds(60)
            assert not await owns(first, 3)
    assert await lag_is(kafka, topic, 30)


async def test_leave_to_commit_covers_only_what_was_handled_before_it_was_asked(
    kafka, topic, publisher
):
    inbox, asked, answers = Inbox(), asyncio.Event(), asyncio.Queue()

    async def may_commit():
        asked.set()
        return await answers.get()

    async with asking(kafka, topic, inbox, may_commit) as consumer:
        await publisher.publish(topic, [(b"k", b"0")], timeout=PATIENCE)
        await eventually(asked.is_set)
        await publisher.publish(topic, [(b"k", b"1")], timeout=PATIENCE)
        await inbox.holds(2)
        answers.put_nowait(True)
        await eventually(lambda: lag_is(kafka, topic, 1))

        reading = consumer.reading
        consumer.read_again()
        assert consumer.reading is not reading
        await inbox.holds(3)
        assert inbox.values == [b"0", b"1", b"1"]
        for _ in range(2):  # The stop asks too.
            answers.put_nowait(True)
    assert await lag_is(kafka, topic, 0)
