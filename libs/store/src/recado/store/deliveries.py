"""How far each webhook endpoint has been told, what must be tried again, and its latest attempts.

This is working state. Where it goes back with the database, events are only delivered again.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from recado.contracts.endpoints import Delivery
from recado.domain.endpoints.endpoint import Endpoint
from recado.domain.endpoints.tries import ANSWER_SECONDS
from recado.store.codec import to_json
from recado.store.database import BEGIN_LOCKING, Connection, Database
from recado.store.feed import Place
from recado.store.recovery import IS_CHECKED, require_checked
from recado.store.tables import ENDPOINTS

# A tenant, and the id of one of its endpoints.
Key = tuple[str, str]

# A notifier that has not been seen for this long has left its endpoints to the others.
GONE_SECONDS = 5
# A new notifier waits this long, so that the others have put down what is now its share.
_SETTLING_SECONDS = 2
# Of those that succeeded, and as many of those that failed.
ATTEMPTS_KEPT = 100
# A retry that is under way is due again after this long, in case its notifier dies.
_RETRY_LEASE = timedelta(seconds=2 * ANSWER_SECONDS)


class Retry(Struct, frozen=True, gc=False):
    place: Place
    attempts: int
    first_at: datetime


class Progress(Struct):
    """What has happened at one endpoint since this was last saved."""

    # Each event before this is delivered, or in `retries`.
    place: Place
    failing_since: datetime | None
    # A time of None takes the event off the retries.
    retries: dict[Place, tuple[Retry, datetime | None]] = {}
    attempts: list[Delivery] = []
    # It works again, so what waits for a retry need not wait any longer.
    hurries: bool = False


class Share(Struct, frozen=True, gc=False):
    """An endpoint that is this notifier's to serve."""

    key: Key
    # None until its first progress is saved.
    place: Place | None
    failing_since: datetime | None
    has_due_retry: bool
    last_position: int
    # It names the latest recovery, which has decided these.
    first_seq: int


# Each endpoint goes to the notifier with which it hashes highest, so few move when one comes or
# goes, and no lock is needed. Two that disagree for a moment only deliver an event twice.
_SHARE = f"""
    WITH me AS (
        INSERT INTO notifier AS old VALUES ($1, now(), now()) ON CONFLICT (id) DO UPDATE
        SET seen_at = now(), began_at = CASE
            WHEN old.seen_at > now() - interval '{GONE_SECONDS} s' THEN old.began_at ELSE now() END
        RETURNING began_at
    ),
    others AS MATERIALIZED (
        SELECT id FROM notifier
        WHERE id > '' AND id <> $1 AND seen_at > now() - interval '{GONE_SECONDS} s'
    )
    SELECT it.tenant, it.id, place, failing_since, EXISTS (
        SELECT FROM endpoint_retry WHERE id = it.id AND due_at <= $2 OFFSET 0
    ), (SELECT last_position FROM log WHERE tenant = it.tenant ORDER BY position DESC LIMIT 1),
    (SELECT first_seq FROM installation WHERE is_the_only_row)
    FROM endpoint it LEFT JOIN LATERAL (
        SELECT * FROM endpoint_progress WHERE tenant = it.tenant AND id = it.id OFFSET 0
    ) progress ON true
    WHERE is_on AND (SELECT {IS_CHECKED} FROM installation WHERE is_the_only_row) AND NOT EXISTS (
        SELECT FROM others WHERE hashtext(others.id || it.id) > hashtext($1 || it.id)
    ) AND (
        SELECT began_at <= now() - interval '{_SETTLING_SECONDS} s'
            OR NOT EXISTS (SELECT FROM others) FROM me
    )
"""
_ENDPOINTS = """
    SELECT (SELECT state FROM endpoint WHERE tenant = asked.tenant AND id = asked.id)
    FROM unnest($1::text[], $2::text[]) WITH ORDINALITY asked(tenant, id, n) ORDER BY n
"""
_LEASE_RETRIES = """
    UPDATE endpoint_retry SET due_at = $5 WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM unnest($1::text[], $2::text[], $3::int[]) asked(tenant, id, most),
        LATERAL (
            SELECT ctid FROM endpoint_retry WHERE id = asked.id AND due_at <= $4
            AND (tenant = asked.tenant) IS TRUE ORDER BY due_at LIMIT asked.most
        ) due
    )) RETURNING tenant, id, place, attempts, first_at
"""
# A database that has gone back must not be told how far its lost events were delivered.
_STILL_THERE = """
    SELECT n FROM unnest($1::text[], $2::text[]) WITH ORDINALITY asked(tenant, id, n), LATERAL (
        SELECT FROM endpoint WHERE tenant = asked.tenant AND id = asked.id AND is_listed OFFSET 0
    ) found WHERE (SELECT first_seq = $3 FROM installation WHERE is_the_only_row)
"""
_PROGRESS = """
    INSERT INTO endpoint_progress AS old (tenant, id, place, failing_since)
    SELECT * FROM unnest($1::text[], $2::text[], $3::bytea[], $4::timestamptz[])
    ON CONFLICT (tenant, id) DO UPDATE
    SET place = greatest(old.place, excluded.place), failing_since = excluded.failing_since
"""
_RETRY = """
    INSERT INTO endpoint_retry (tenant, id, place, attempts, first_at, due_at)
    SELECT * FROM unnest(
        $1::text[], $2::text[], $3::bytea[], $4::int[], $5::timestamptz[], $6::timestamptz[]
    ) ON CONFLICT (tenant, id, place) DO UPDATE
    SET attempts = excluded.attempts, due_at = excluded.due_at
"""
_NO_RETRY = """
    DELETE FROM endpoint_retry WHERE ctid = ANY(ARRAY(
        SELECT (
            SELECT ctid FROM endpoint_retry
            WHERE tenant = asked.tenant AND id = asked.id AND place = asked.place
        ) FROM unnest($1::text[], $2::text[], $3::bytea[]) asked(tenant, id, place)
    ))
"""
_HURRY = """
    UPDATE endpoint_retry SET due_at = $3 WHERE id = $2 AND due_at > $4 AND (tenant = $1) IS TRUE
"""
_ATTEMPTS = """
    INSERT INTO endpoint_attempt (tenant, id, succeeded, at, attempt)
    SELECT * FROM unnest($1::text[], $2::text[], $3::bool[], $4::timestamptz[], $5::bytea[])
    ON CONFLICT DO NOTHING
"""
_OLD_ATTEMPTS = f"""
    DELETE FROM endpoint_attempt WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM unnest($1::text[], $2::text[], $3::bool[]) asked(tenant, id, succeeded),
        LATERAL (
            SELECT ctid FROM endpoint_attempt
            WHERE tenant = asked.tenant AND id = asked.id AND succeeded = asked.succeeded
            ORDER BY at DESC OFFSET {ATTEMPTS_KEPT}
        ) old
    ))
"""
_LATEST_ATTEMPTS = """
    SELECT attempt FROM endpoint_attempt
    WHERE tenant = $1 AND id = $2 AND succeeded = ANY($3::bool[]) ORDER BY at DESC LIMIT $4
"""
_OF_DELETED = """
    DELETE FROM {} it WHERE NOT EXISTS (
        SELECT FROM endpoint WHERE tenant = it.tenant AND id = it.id AND is_listed
    )
"""


async def take_share(database: Database, notifier: str, now: datetime) -> list[Share]:
    """It also tells the other notifiers that this one is there."""
    rows = await database.fetch(_SHARE, notifier, now)
    return [
        Share((tenant, id), place and Place.of(place), since, is_due, last or 0, first_seq)
        for tenant, id, place, since, is_due, last, first_seq in rows
    ]


async def leave(database: Database, notifier: str) -> None:
    await database.fetch("DELETE FROM notifier WHERE id = $1", notifier)


async def endpoints(connection: Connection, keys: Sequence[Key]) -> list[Endpoint | None]:
    rows = await connection.fetch(_ENDPOINTS, *zip(*keys, strict=True))
    return [row[0] and ENDPOINTS.decode(row[0]) for row in rows]


async def lease_retries(
    database: Database, most: dict[Key, int], now: datetime
) -> dict[Key, list[Retry]]:
    """Those that are due, the longest overdue first."""
    found: dict[Key, list[Retry]] = {key: [] for key in most}
    if most:
        asked = *zip(*most, strict=True), list(most.values()), now, now + _RETRY_LEASE
        for tenant, id, place, *rest in await database.fetch(_LEASE_RETRIES, *asked):
            found[tenant, id].append(Retry(Place.of(place), *rest))
    return found


async def save(
    database: Database, progress: dict[Key, Progress], first_seq: int, now: datetime
) -> None:
    """One durable transaction, so that a place never passes a failed event that has no retry."""
    keys = sorted(progress)
    async with database.connection() as connection:
        await connection.execute(BEGIN_LOCKING)
        await require_checked(connection)
        there = await connection.fetch(_STILL_THERE, *zip(*keys, strict=True), first_seq)
        kept = [(key := keys[n - 1], progress[key]) for (n,) in there]
        retries = [(key, *retry) for key, it in kept for retry in it.retries.values()]
        attempts = [(key, attempt) for key, it in kept for attempt in it.attempts]
        steps: dict[str, Sequence[tuple[object, ...]]] = {
            _PROGRESS: [(*key, it.place.packed, it.failing_since) for key, it in kept],
            _RETRY: [
                (*key, it.place.packed, it.attempts, it.first_at, due_at)
                for key, it, due_at in retries
                if due_at is not None
            ],
            _NO_RETRY: [(*key, it.place.packed) for key, it, due_at in retries if due_at is None],
            _ATTEMPTS: [(*key, it.succeeded, it.time, to_json(it)) for key, it in attempts],
            _OLD_ATTEMPTS: list({(*key, it.succeeded) for key, it in attempts}),
        }
        for sql, rows in steps.items():
            if rows:
                await connection.execute(sql, *zip(*rows, strict=True))
        for key, it in kept:
            if it.hurries:
                await connection.execute(_HURRY, *key, now, now + _RETRY_LEASE)
        await connection.execute("COMMIT")


async def latest_attempts(
    connection: Connection, key: Key, succeeded: bool | None, most: int
) -> list[Delivery]:
    outcomes = [True, False] if succeeded is None else [succeeded]
    rows = await connection.fetch(_LATEST_ATTEMPTS, *key, outcomes, most)
    return [Delivery.model_validate_json(row[0]) for row in rows]


async def forget_deleted(database: Database) -> None:
    """Deletes what is left of deleted endpoints, and of notifiers that died."""
    async with database.connection(None) as connection:
        await connection.execute("BEGIN; SET LOCAL enable_seqscan = on")
        for table in ("endpoint_progress", "endpoint_retry", "endpoint_attempt"):
            await connection.execute(_OF_DELETED.format(table))
        await connection.execute("DELETE FROM notifier WHERE seen_at < now() - interval '1 hour'")
        await connection.execute("COMMIT")
