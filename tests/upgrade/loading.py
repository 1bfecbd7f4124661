"""The database that the first release wrote, and what that release answered about it."""

import json
from pathlib import Path

import asyncpg

from recado.store.migrate import migrate

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "format1_reads.json").read_text(encoding="utf-8"))
# This tenant's id has both characters that format 1 escapes in a key, and one such escape.
NORTH = "north/50%2F%"
MEDIA_HOST = "files.invalid"

# Answers, frames and uploads are pruned by age, which would empty the fixture in time.
_RENEW = """
    UPDATE answer SET keep_until = '2090-01-01Z', state = regexp_replace(
        state, '^{"keep_until":"[^"]+"', '{"keep_until":"2090-01-01T00:00:00Z"'
    );
    UPDATE frame SET at = now();
    UPDATE upload SET saved_at = now()
"""


async def load_format_1(database_url, *, media_host=MEDIA_HOST):
    """Makes an empty database one of format 1 with the fixture's rows, ready to be migrated.

    `media_host` is the host:port that its media URLs are to name.
    """
    await migrate(database_url, "1")
    rows = (HERE / "format1.sql").read_text(encoding="utf-8")
    connection = await asyncpg.connect(database_url)
    try:
        await connection.execute(rows.replace(MEDIA_HOST, media_host))
        await connection.execute(_RENEW)
    finally:
        await connection.close()
