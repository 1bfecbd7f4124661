"""Fills a database of format 1 with a long history, for measuring the migration."""

from datetime import UTC, datetime, timedelta
from zlib import crc32

import asyncpg

TENANTS = 20
# An account has one claim at a time, so a row of 100 claims needs as many accounts.
ACCOUNTS_PER_TENANT = BATCH = 100
# A round is one batch, then a quarter as many messages that have their log rows to themselves.
SINGLES = BATCH // 4
ROUND = BATCH + SINGLES
EVENTS_PER_MESSAGE = 5
MESSAGES_PER_STEP = 200 * ROUND
BETWEEN_ROWS = timedelta(microseconds=100_003)

_TEXT = (
    "Hello! Your order %s is ready, and we will keep it for you until the end of next week. "
    "Show the code %s at the counter, or reply here to have it sent."
)


def _stamp(time: str) -> str:
    return f"""to_char(({time}) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')"""


def _new_id(time: str) -> str:
    return f"to_hex(floor(extract(epoch FROM {time}))::bigint) || left(md5(random()::text), 16)"


def _event(type: str, step: int, data: str, *values: str, subject: str = "id") -> str:
    """The line of an event that stands `step` log rows after `position`."""
    template = (
        f'{{"specversion":"1.0","id":"%s-%s","source":"recado","type":"{type}","subject":"%s",'
        f'"time":"%s","tenantid":"%s","schemaversion":1,"data":{{"userId":"%s",{data}}}}}'
    )
    row_id = f"left(md5((position + {step})::text), 20)"
    arguments = (row_id, "slot", subject, _stamp(f"at{step}"), "tenant", "owner", *values)
    return f"format('{template}', {', '.join(arguments)})"


def _row(type: str, step: int, data: str = "", *values: str) -> str:
    data = '"id":"%s","origin":"job","accountId":"%s"' + data
    return f"string_agg({_event(type, step, data, 'id', 'account', *values)}, E'\\n' ORDER BY slot)"


_ACCOUNTS = """
    CREATE TEMP TABLE bound AS
    SELECT 'tenant-' || t AS tenant, 'account-' || a AS account, 'user-' || a AS owner,
           instance, phase, t + 1 AS position, a AS slot,
           $1::timestamptz + (t + 1) * $2::interval AS at0
    FROM unnest($3::int[], $4::int[], $5::text[], $6::bigint[]) given(t, a, instance, phase)
"""
_BOUND = _event(
    "AccountBound", 0, '"accountId":"%s","instance":"%s"', "account", "instance", subject="account"
)
_BINDINGS = f"""
    INSERT INTO log (position, tenant, events)
    SELECT position, tenant, convert_to(string_agg({_BOUND}, E'\\n' ORDER BY slot), 'UTF8')
    FROM bound GROUP BY position, tenant ORDER BY position;

    INSERT INTO binding (key, state, instance, owner_key, phase, changed_at)
    SELECT tenant || '/' || account,
           format('{{"instance":"%s","owner":"%s","removed":false}}', instance, owner),
           instance, tenant || '/' || owner, phase, at0
    FROM bound
"""

# Batches and singles each give every other turn to tenant 0, and the rest to the others in order.
_PLAN = f"""
    CREATE TEMP TABLE plan AS
    WITH placed AS (
        SELECT n, CASE WHEN single < 0 THEN n % {ROUND} ELSE 0 END AS slot,
               CASE WHEN turn % 2 = 0 THEN 0 ELSE 1 + turn / 2 % {TENANTS - 1} END AS t,
               CASE WHEN single < 0 THEN n % {ROUND} ELSE turn / 2 % {ACCOUNTS_PER_TENANT} END AS a,
               {TENANTS + 1} + {EVENTS_PER_MESSAGE}
                   * (n / {ROUND} * {SINGLES + 1} + greatest(single + 1, 0)) AS position
        FROM generate_series(0, $3::bigint - 1) n,
            LATERAL (SELECT n % {ROUND} - {BATCH}) s(single),
            LATERAL (
                SELECT CASE WHEN single < 0 THEN n / {ROUND}
                       ELSE n / {ROUND} * {SINGLES} + single END
            ) u(turn)
    ),
    timed AS (SELECT *, $1::timestamptz + position * $2::interval AS at0 FROM placed)
    SELECT n, position, slot, at0, (position << 20) + slot + 1 AS arrival,
           'tenant-' || t AS tenant, 'account-' || a AS account, 'user-' || a AS owner,
           {_new_id("at0")} AS id, {_new_id("at0")} AS claim,
           '3EB0' || upper(left(md5(random()::text), 18)) AS gateway_id,
           60000000 + n * 7919 % 40000000 AS phone, 5 + 10 * random() AS gap,
           row_number() OVER (PARTITION BY t, a ORDER BY n) AS ordinal
    FROM timed ORDER BY n
"""

# A Brazilian mobile's contact key is its address without the ninth digit.
_STEP = f"""
    WITH step AS MATERIALIZED (
        SELECT *, at0 + $3::interval AS at1, at0 + 2 * $3::interval AS at2,
               at0 + 3 * $3::interval AS at3, at0 + 4 * $3::interval AS at4,
               format('{_TEXT}', 10000000 + n, upper(right(md5(id), 6))) AS body,
               '55119' || phone || '@s.whatsapp.net' AS address,
               '5511' || phone || '@s.whatsapp.net' AS contact
        FROM plan WHERE n >= $1 AND n < $2
    )
"""
_LOG_ROWS = (
    _row(
        "MessageScheduled",
        0,
        ',"body":"%s","scheduledAt":"%s","arrival":%s,"kind":"individual","address":"%s",'
        '"post":null,"media":null,"expiresAt":null,"series":null,"cancelOnReply":false,'
        '"campaignId":null,"row":null,"backlogSource":null,"backlogEnd":null,"traceparent":null',
        *("body", _stamp("at0"), "arrival", "address"),
    ),
    _row("SendStarted", 1, ',"claimId":"%s"', "claim"),
    _row(
        "MessageSent",
        2,
        ',"claimId":"%s","gap":%s,"ordinal":%s,"capDay":null,"gatewayMessageId":"%s",'
        '"ticketMessageId":null',
        *("claim", "gap", "ordinal", "gateway_id"),
    ),
    _row("MessageDelivered", 3),
    _row("MessageRead", 4),
)
_LOG = f"""
    {_STEP}
    INSERT INTO log (position, tenant, events)
    SELECT position + number - 1, tenant, convert_to(events, 'UTF8') FROM (
        SELECT position, tenant, ARRAY[{", ".join(_LOG_ROWS)}] AS rows
        FROM step GROUP BY position, tenant ORDER BY position
    ) batches, unnest(rows) WITH ORDINALITY each(events, number)
"""
_MESSAGE_STATE = (
    '{"id":"%s","author":"%s","body":"%s","due_at":"%s","arrival":%s,"created_at":"%s",'
    '"updated_at":"%s","positions":[%s,%s,%s,%s,%s],"status":"sent","account_id":"%s",'
    '"address":"%s","contact":"%s","attempts":1,"claimed_at":"%s","has_ended_before":true,'
    '"ordinal":%s,"sent_at":"%s","gateway_id":"%s","delivered_at":"%s","read_at":"%s"}'
)
_MESSAGES = f"""
    {_STEP}
    INSERT INTO message
        (key, state, stage, arrival, ready_at, sort_at, list_key, contact_key, gateway_key)
    SELECT tenant || '/' || id,
           format(
               '{_MESSAGE_STATE}', id, owner, body, {_stamp("at0")}, arrival, {_stamp("at0")},
               {_stamp("at4")}, position, position + 1, position + 2, position + 3, position + 4,
               account, address, contact, {_stamp("at1")}, ordinal, {_stamp("at2")}, gateway_id,
               {_stamp("at3")}, {_stamp("at4")}
           ),
           'sent', arrival, at0, at2, format('%s/j/%s/individual/%s', tenant, account, owner),
           tenant || '/' || contact, format('%s/%s/%s', tenant, account, gateway_id)
    FROM step
"""
_ACCOUNT_ROWS = f"""
    INSERT INTO account (key, state, instance)
    SELECT tenant || '/' || account,
           format(
               '{{"id":"%s","instance":"%s","owner":"%s","bound_at":"%s"%s}}',
               account, instance, owner, {_stamp("bound.at0")}, sent
           ),
           instance
    FROM bound LEFT JOIN (
        SELECT DISTINCT ON (tenant, account) tenant, account, format(
            ',"call_ended_at":"%s","gap":%s,"sends":%s,"jobs":{{"individual/%s":[0,0,%s,0,0]}}',
            {_stamp("at0 + 2 * $1::interval")}, gap, ordinal, owner, ordinal
        ) AS sent
        FROM plan ORDER BY tenant, account, n DESC
    ) latest USING (tenant, account)
"""


async def fill(database_url: str, messages: int) -> None:
    """Gives an empty database of format 1 that many jobs, all sent and read before now."""
    most_rows = TENANTS + (messages // ROUND + 1) * (SINGLES + 1) * EVENTS_PER_MESSAGE
    start = datetime.now(UTC) - most_rows * BETWEEN_ROWS
    places = [(t, a) for t in range(TENANTS) for a in range(ACCOUNTS_PER_TENANT)]
    instances = [f"instance-{t}-{a}" for t, a in places]
    phases = [crc32(instance.encode()) for instance in instances]
    connection = await asyncpg.connect(database_url)
    try:
        await connection.execute("SET synchronous_commit = off; SET work_mem = '128MB'")
        await connection.execute(
            _ACCOUNTS, start, BETWEEN_ROWS, *zip(*places, strict=True), instances, phases
        )
        await connection.execute(_BINDINGS)
        await connection.execute(_PLAN, start, BETWEEN_ROWS, messages)
        await connection.execute("CREATE INDEX ON plan (n); ANALYZE plan")
        for first in range(0, messages, MESSAGES_PER_STEP):
            for statement in (_LOG, _MESSAGES):
                await connection.execute(statement, first, first + MESSAGES_PER_STEP, BETWEEN_ROWS)
        await connection.execute(_ACCOUNT_ROWS, BETWEEN_ROWS)
        await connection.execute("SELECT setval('log_position', max(position)) FROM log")
        # A database that has lived this long has its statistics and its visibility map.
        await connection.execute("VACUUM ANALYZE log, message, account, binding")
    finally:
        await connection.close()
