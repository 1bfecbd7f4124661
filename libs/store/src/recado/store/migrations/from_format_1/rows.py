"""How format 1 keyed its rows, and how they are read a step at a time."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any
from urllib.parse import unquote

from pydantic.alias_generators import to_snake

from recado.store.applying import STEP_BYTES
from recado.store.database import Connection

# Converts the rows after a place, which is None at first. Gives the last one's place, and a count.
Step = Callable[[Connection, Any], Awaitable[tuple[Any, int]]]
ROWS_PER_STEP = 10_000

_snake = cache(to_snake)


def split(key: str) -> tuple[str, str]:
    """A key began with its tenant, in which a slash and a percent sign were escaped."""
    tenant, _, rest = key.partition("/")
    return unquote(tenant), rest


def key_of(tenant: str, rest: str) -> str:
    return tenant.replace("%", "%25").replace("/", "%2F") + "/" + rest


def split_in_sql(key: str) -> str:
    tenant = f"replace(replace(split_part({key}, '/', 1), '%2F', '/'), '%25', '%')"
    return f"{tenant}, substr({key}, strpos({key}, '/') + 1)"


def next_rows(table: str, order: str, value: str) -> str:
    """The query for a step's rows, which follow the place that its arguments give."""
    after = ", ".join(f"${n}" for n, _ in enumerate(order.split(","), 1))
    size = f"octet_length({value})"
    return f"""
        SELECT * FROM (
            SELECT *, sum({size}) OVER (ORDER BY {order}) - {size} AS before FROM (
                SELECT * FROM v1_{table} WHERE ({order}) > ({after})
                ORDER BY {order} LIMIT {ROWS_PER_STEP}
            ) following
        ) sized WHERE before < {STEP_BYTES} ORDER BY {order}
    """


def snake_case(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 stored the public models, with their names and their nulls."""
    return {_snake(name): value for name, value in fields.items() if value is not None}
