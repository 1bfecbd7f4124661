"""What the database holds, as somebody with a dump of it would see."""

import asyncio
import re
import zlib
from contextlib import suppress

from recado.devstack.postgres import find_binaries
from recado.store.log import lines_in
from tests.operations.support import sql


def _plain(hexadecimal):
    value = bytes.fromhex(hexadecimal.decode())
    with suppress(zlib.error):
        return lines_in(value)
    return value


async def dump(url):
    """With the bytes of binary columns written out, and with no mark between any two digits."""
    process = await asyncio.create_subprocess_exec(
        find_binaries() / "pg_dump", "--data-only", url, stdout=asyncio.subprocess.PIPE
    )
    text, _ = await process.communicate()
    assert process.returncode == 0
    text = re.sub(rb"\\x([0-9a-f]+)", lambda found: _plain(found[1]), text)
    return re.sub(rb"(?<=\d)[ ().-]{1,2}(?=\d)", b"", text).decode(errors="replace")


async def found_in_dump(url, wanted):
    text = await dump(url)
    return [it for it in wanted if it in text]


async def rows_by_table(url, tenant):
    """It asks Postgres which tables there are, so that a new one cannot be overlooked."""
    tables = await sql(
        url,
        """
        SELECT table_name FROM information_schema.columns JOIN pg_tables ON tablename = table_name
        WHERE table_schema = 'public' AND column_name = 'tenant'
        """,
    )
    counts = (f"SELECT '{it}', count(*) FROM {it} WHERE tenant = $1" for (it,) in tables)
    return {name: n for name, n in await sql(url, " UNION ALL ".join(counts), tenant) if n}
