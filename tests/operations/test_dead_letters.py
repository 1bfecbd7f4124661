import asyncio
import json
import re

from aiokafka import AIOKafkaProducer

from tests.operations.support import PATIENCE, job_becomes, recado, status_of
from tests.support.tenant import fresh_number
from tests.support.topics import command, read_topic


async def bury(stack, value, *headers):
    """As scheduler-api does with a command that it failed to apply. Returns the letter's id."""
    async with AIOKafkaProducer(bootstrap_servers=stack.kafka_servers) as producer:
        topic = f"{stack.topic_prefix}dead-letters"
        stored = await producer.send_and_wait(topic, value, key=b"k", headers=list(headers))
    return f"{stored.partition}:{stored.offset}"


def enqueueing(tenant, text):
    job = {"userId": "agent", "number": fresh_number(), "message": text}
    return json.dumps(command(tenant.id, "EnqueueMessage", job)).encode()


async def test_a_hopeless_letter_is_shown_as_text_and_retried_a_few_times_only(stack, tenant):
    value = "\x1b[2J\x9b\u202eolá\n".encode() + b"\xff"
    async with read_topic(stack, "dead-letters") as letters, asyncio.timeout(2 * PATIENCE):
        await tenant.publish(value, headers=[("recado-retries", b"1"), ("mine", b"kept")])
        first = await letters.getone()
        listed = await recado(stack, "dead-letters", "list")
        assert r"\x1b[2J\x9b\u202eolá\n\xff" in listed
        assert f"{first.partition}:{first.offset}  " in listed
        assert re.search(rf"from {stack.topic_prefix}commands/\d+/\d+.*\n  reason: \w", listed)

        for retries in (b"2", b"3"):
            assert "Retried 1 " in await recado(stack, "dead-letters", "retry")
            again = await letters.getone()
            names = [name for name, _ in again.headers]
            assert len(names) == len(set(names))
            assert again.value == value
            assert {("recado-retries", retries), ("mine", b"kept")} <= set(again.headers)
    assert "failed 3 retries" in await recado(stack, "dead-letters", "retry", status=1)
    status, everything = await asyncio.gather(
        status_of(stack), recado(stack, "dead-letters", "list", "--all")
    )
    assert status["deadLetters"] == 0
    assert "3 dead letter(s)." in everything


async def test_a_retried_command_is_applied_once_and_never_past_its_key(stack, tenant, gateway):
    account = await tenant.account()
    letter = await bury(stack, enqueueing(tenant, "Once"))
    old = await bury(stack, enqueueing(tenant, "Too old"), ("recado-buried-at", b"1000"))
    by_id, unknown, all_of_them = await asyncio.gather(
        recado(stack, "dead-letters", "retry", letter),
        recado(stack, "dead-letters", "retry", letter, "0:999", status=1),
        recado(stack, "dead-letters", "retry", status=1),
    )
    assert "Retried 1 " in by_id
    assert "no dead letter '0:999'" in unknown
    assert "Retried 1 " in all_of_them
    assert f"{old} is not retried: it is older than RECADO_COMMAND_KEY_DAYS" in all_of_them

    last = {"userId": "agent", "id": "last", "number": fresh_number(), "message": "Last"}
    await tenant.command("EnqueueMessage", last, key="k")
    await job_becomes(tenant, "last", "sent")
    assert [call.text for call in await gateway.received(account.instance)] == ["Once", "Last"]
