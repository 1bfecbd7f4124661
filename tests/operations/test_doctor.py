import asyncio
import re
from urllib.parse import urlsplit

import pytest
from aiokafka.admin import NewTopic

from recado.devstack.kafka import kafka_admin
from tests.operations.support import recado, sql


def said(report, level, subject, words):
    __tracebackhide__ = True
    if not re.search(rf"^{level} +{subject} +.*{words}", report, re.M):
        pytest.fail(f"No {level} about {subject} says {words!r}:\n{report}")


async def test_a_sound_installation_passes_and_shows_no_secret(stack):
    report = await recado(stack, "doctor")
    for subject in ("Postgres", "Kafka", "Gateway", "Webhook", "Tokens", "Timing"):
        said(report, "ok", subject, "")
    assert "pooler" not in report
    assert stack.jwt_secret not in report
    assert urlsplit(stack.database_url).password not in report


async def test_each_fault_is_named_with_its_remedy_in_one_run(stack, infrastructure, database_url):
    name = urlsplit(database_url).path[1:]
    await sql(database_url, f"ALTER DATABASE {name} SET synchronous_commit = off")
    async with infrastructure.temporary_topic_prefix() as prefix:
        configs = {"commands": {"retention.ms": "-1"}, "events": {"cleanup.policy": "compact"}}
        async with kafka_admin(stack.kafka_servers) as admin:
            await admin.create_topics(
                [
                    NewTopic(prefix + topic, 1, 1, topic_configs=configs.get(topic, {}))
                    for topic in ("commands", "events", "send-due", "dead-letters")
                ]
            )
        report = await recado(
            stack,
            "doctor",
            status=1,
            RECADO_DATABASE_URL=database_url,
            RECADO_TOPIC_PREFIX=prefix,
            RECADO_GATEWAY_KEY="not-the-key",
            RECADO_JWKS_URL=f"{stack.gateway_url}/no-keys-here",
            RECADO_JWT_ISSUER="idp",
            RECADO_JWT_AUDIENCE="recado",
            RECADO_WEBHOOK_URL=stack.monitor_url,
            RECADO_STALE_CLAIM_SECONDS="10",
        )
    said(report, "FAIL", "Postgres", "synchronous_commit off")
    said(report, "FAIL", "Postgres", "recado migrate")
    said(report, "FAIL", "Kafka", "commands keeps.*RECADO_COMMAND_KEY_DAYS")
    said(report, "FAIL", "Kafka", "events is compacted")
    said(report, "FAIL", "Gateway", "RECADO_GATEWAY_KEY")
    said(report, "FAIL", "Tokens", "RECADO_JWKS_URL")
    said(report, "warn", "Webhook", "/webhooks/evolution")
    said(report, "FAIL", "Timing", "RECADO_STALE_CLAIM_SECONDS")
    assert "not-the-key" not in report


async def test_what_is_absent_or_not_configured_is_said_and_the_rest_still_shown(stack):
    unset = {name: "" for name in stack.environment if name.startswith("RECADO_")}
    wrong = {
        "RECADO_DATABASE_URL": f"{stack.database_url}_absent",
        "RECADO_KAFKA_SERVERS": stack.kafka_servers,
        "RECADO_GATEWAY_URL": stack.monitor_url,
        "RECADO_GATEWAY_KEY": "key",
        "RECADO_JWT_SECRET": "short",
        "RECADO_TOPIC_PREFIX": "absent.",
    }
    nothing, report, status = await asyncio.gather(
        recado(stack, "doctor", status=1, **unset),
        recado(stack, "doctor", status=1, **unset | wrong),
        recado(stack, "status", status=1, RECADO_DATABASE_URL=wrong["RECADO_DATABASE_URL"]),
    )
    assert "Nothing is configured" in nothing
    said(report, "FAIL", "Postgres", "does not exist.*RECADO_DATABASE_URL")
    said(report, "FAIL", "Kafka", "absent.commands.*recado migrate")
    said(report, "FAIL", "Gateway", "not Evolution API's")
    said(report, "FAIL", "Tokens", "openssl rand")
    said(report, "skip", "Webhook", "RECADO_WEBHOOK_SECRET")
    assert "Dead letters" in status
    assert "Cannot use Postgres" in status
