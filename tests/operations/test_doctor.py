import asyncio
import re
from urllib.parse import urlsplit

import pytest
from aiokafka.admin import NewTopic

from recado.cli.doctor import endpoints, gateway, postgres, rules
from recado.devstack.gateway.control import GatewayControl
from recado.devstack.kafka import kafka_admin
from recado.runtime.settings import DatabaseSettings, GatewaySettings, WebhookSettings
from recado.store.migrate import migrate
from tests.operations.support import recado, sql
from tests.support.receiver import receiving
from tests.support.tenant import data


def said(report, level, subject, words):
    __tracebackhide__ = True
    if not re.search(rf"^{level} +{subject} +.*{words}", report, re.M):
        pytest.fail(f"No {level} about {subject} says {words!r}:\n{report}")


async def test_a_sound_installation_passes_and_shows_no_secret(stack):
    report = await recado(stack, "doctor")
    for subject in ("Postgres", "Kafka", "Gateway", "Webhook", "Endpoints", "Tokens", "Timing"):
        said(report, "ok", subject, "")
    assert "pooler" not in report
    assert stack.jwt_secret not in report
    assert urlsplit(stack.database_url).password not in report


async def test_each_fault_is_named_with_its_remedy_in_one_run(stack, infrastructure, database_url):
    name = urlsplit(database_url).path[1:]
    await sql(database_url, f"ALTER DATABASE {name} SET synchronous_commit = off")
    async with infrastructure.temporary_topic_prefix() as prefix:
        configs = {
            "commands": {"retention.ms": "-1", "max.message.bytes": "1000000"},
            "events": {"cleanup.policy": "compact", "max.message.bytes": "1048575"},
            "send-due": {"max.message.bytes": "500000"},
        }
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
    needed = {"commands": 1048576, "events": 1048576, "send-due": 524288, "dead-letters": 8388608}
    for topic, size in needed.items():
        said(report, "FAIL", "Kafka", f"{topic} refuses.*max.message.bytes to {size} ")
    said(report, "FAIL", "Gateway", "RECADO_GATEWAY_KEY")
    said(report, "FAIL", "Tokens", "RECADO_JWKS_URL")
    said(report, "warn", "Webhook", "/webhooks/evolution")
    said(report, "skip", "Endpoints", "Postgres")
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
    said(report, "ok", "Webhook", "replies are read from the gateway's history")
    said(report, "skip", "Endpoints", "Postgres")
    assert "Dead letters" in status
    assert "Cannot use Postgres" in status


async def findings(check, settings, level):
    return [finding.text async for finding in check(settings) if finding.level == level]


async def about_postgres(url, level="FAIL"):
    settings = DatabaseSettings(database_url=url, database_listen_url=None)
    return await findings(postgres.check, settings, level)


async def test_an_instances_token_is_not_the_key(stack, tenant):
    account = await tenant.account()
    async with GatewayControl(stack.gateway_url) as control:
        await control.connect(account.instance)
        token = (await control.instances())[account.instance].token
    settings = GatewaySettings(gateway_url=stack.gateway_url, gateway_key=token)
    (failure,) = await findings(gateway.check_default, settings, "FAIL")
    assert "one instance's token" in failure


async def test_an_https_gateway_needs_certificates(stack, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", "/dev/null")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    url = stack.gateway_url.replace("http:", "https:")
    settings = GatewaySettings(gateway_url=url, gateway_key="key")
    (failure,) = await findings(gateway.check_default, settings, "FAIL")
    assert "install ca-certificates" in failure


async def test_a_webhook_address_without_the_secrets_key_is_noticed():
    settings = WebhookSettings(
        webhook_url="https://recado.test/webhooks/evolution", webhook_secret="s", secrets_key=None
    )
    (warning,) = await findings(rules.check_webhook, settings, "warn")
    assert "RECADO_SECRETS_KEY" in warning


async def test_endpoints_that_are_on_need_the_key_that_they_were_made_under(stack, tenant):
    own, another = stack.environment["RECADO_SECRETS_KEY"], "another key " * 4

    async def under(key):
        settings = endpoints.Settings(database_url=stack.database_url, secrets_key=key)
        (finding,) = [it async for it in endpoints.check(settings)]
        return finding

    async with receiving() as on, receiving() as off:
        for receiver in (on, off):
            await receiver.register(tenant)
        data(await tenant.api.patch(off.path, json={"enabled": False}))
        report = await recado(stack, "doctor", status=1, RECADO_SECRETS_KEY=another)
        right, missing = await under(own), await under(None)
        data(await tenant.api.delete(on.path))

    said(report, "FAIL", "Endpoints", f"1 of the 1 .*{on.id} of {tenant.id}.*set the key.*rotate")
    assert not any(it in report for it in (off.id, on.secret, own, another.strip()))
    assert right == ("ok", "1 on, and RECADO_SECRETS_KEY opens every secret.")
    assert missing.level == "warn"
    assert "give the notifier and scheduler-api the key" in missing.text
    assert [(await under(key)).level for key in (another, None)] == ["ok", "ok"]


@pytest.fixture
async def migrated(database_url):
    await migrate(database_url)
    return database_url


async def test_the_trial_write_leaves_nothing_behind(migrated):
    async def contents():
        return await sql(
            migrated,
            "SELECT (SELECT array_agg(oid ORDER BY oid) FROM pg_class),"
            " (SELECT array_agg(oid ORDER BY oid) FROM pg_namespace),"
            " (SELECT is_called FROM next_position), (SELECT count(*) FROM log)",
        )

    before = await contents()
    assert "It commits a write." in await about_postgres(migrated, "ok")
    assert await contents() == before


# A test cannot fill a disk, so a trigger gives Postgres's answer to a table that needs room.
FULL_DISK = (
    "CREATE FUNCTION full_disk() RETURNS event_trigger LANGUAGE plpgsql"
    " AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$",
    "CREATE EVENT TRIGGER full_disk ON ddl_command_end EXECUTE FUNCTION full_disk()",
)
READ_ONLY = ("ALTER DATABASE {name} SET default_transaction_read_only = on",)


@pytest.mark.parametrize(
    ("statements", "cause"), [(FULL_DISK, "No space left"), (READ_ONLY, "read-only transaction")]
)
async def test_a_database_that_cannot_commit_fails(migrated, statements, cause):
    for statement in statements:
        await sql(migrated, statement.format(name=urlsplit(migrated).path[1:]))
    (failure,) = await about_postgres(migrated)
    assert "cannot commit a write" in failure
    assert cause in failure


async def test_a_role_needs_to_write_the_tables_but_not_to_make_any(migrated):
    reader = f"{migrated}?options=-c%20role%3Dpg_read_all_data"
    await sql(migrated, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    (failure,) = await about_postgres(reader)
    assert "may not read and change account" in failure

    await sql(migrated, "GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO PUBLIC")
    assert await about_postgres(reader) == []
    await sql(migrated, f"REVOKE TEMPORARY ON DATABASE {urlsplit(migrated).path[1:]} FROM PUBLIC")
    assert await about_postgres(reader) == []
    (failure,) = await about_postgres(f"{reader}&default_transaction_read_only=on")
    assert "read-only transaction" in failure


@pytest.mark.parametrize(("shift", "words"), [("+", "behind"), ("-", "ahead of")])
async def test_a_clock_far_from_postgress_is_noticed(migrated, shift, words):
    assert await about_postgres(migrated, "warn") == []
    await sql(
        migrated,
        "CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz"
        f" RETURN pg_catalog.clock_timestamp() {shift} interval '10 minutes'",
    )
    (warning,) = await about_postgres(f"{migrated}?search_path=public,pg_catalog", "warn")
    assert re.search(rf"clock is (59\d|600) s {words} Postgres", warning)
