"""Schedules, edits and cancels messages over Kafka, and waits to hear what became of them.

It needs only aiokafka, and a ticket that recado knows. Beside `make dev`:

    python examples/publish_commands.py --kafka "$(jq -r .kafka .recado/env.json)" --ticket 1
"""

import argparse
import asyncio
import json
import sys
import uuid
from datetime import UTC, datetime, timedelta

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


def command(tenant, type, data):
    return {
        "specversion": "1.0",
        "id": str(uuid.uuid4()),  # Keep it when you publish again, and it is applied once.
        "source": "example",
        "type": type,
        "tenantid": tenant,
        "data": data,
    }


def plan(options):
    due = datetime.now(UTC) + timedelta(seconds=options.seconds)
    kept, dropped = ({"userId": options.user, "id": str(uuid.uuid4())} for _ in range(2))
    chat = {"ticketId": options.ticket, "messageType": "chat", "scheduledAt": due.isoformat()}
    return [
        command(options.tenant, "ScheduleMessage", kept | chat | {"body": "See you at 9."}),
        command(options.tenant, "ScheduleMessage", dropped | chat | {"body": "Never mind."}),
        command(options.tenant, "EditMessage", kept | {"body": "See you at 10."}),
        command(options.tenant, "CancelMessage", dropped),
    ]


async def main(options):
    async with (
        AIOKafkaConsumer(f"{options.prefix}events", bootstrap_servers=options.kafka) as events,
        AIOKafkaProducer(bootstrap_servers=options.kafka, enable_idempotence=True) as producer,
    ):
        for partition in events.assignment():
            await events.position(partition)  # Listens from now on.

        commands = plan(options)
        # Commands that depend on each other share a key, which keeps their order.
        key = f"{options.tenant}:{options.ticket}".encode()
        topic = f"{options.prefix}commands"
        deliveries = [await producer.send(topic, json.dumps(it).encode(), key) for it in commands]
        await asyncio.gather(*deliveries)

        await follow(events, options.tenant, commands)


async def follow(events, tenant, commands):
    waiting = {it["data"]["id"] for it in commands}
    command_ids, seen = {it["id"] for it in commands}, set()
    while waiting:
        event = json.loads((await events.getone()).value)
        type, data = event["type"], event["data"]
        is_ours = event["subject"] in waiting or event.get("causationid") in command_ids
        if event["tenantid"] != tenant or not is_ours or event["id"] in seen:
            continue
        seen.add(event["id"])  # Events come at least once.
        print(type, event["subject"])
        if type == "CommandRejected":
            sys.exit(f"{data['message']}: {data['detail']}")
        has_failed = type in ("SendFailed", "SendUnconfirmed") and not data.get("retryAt")
        if has_failed or type in ("MessageSent", "MessageCancelled"):
            waiting.discard(event["subject"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kafka", required=True, help="the brokers, as host:port")
    parser.add_argument("--ticket", required=True)
    parser.add_argument("--tenant", default="demo")
    parser.add_argument("--user", default="agent")
    parser.add_argument("--prefix", default="recado.", help="RECADO_TOPIC_PREFIX")
    parser.add_argument("--seconds", type=float, default=5, help="how far ahead to schedule")
    asyncio.run(main(parser.parse_args()))
