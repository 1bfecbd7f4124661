"""The installation's state as metrics. Every replica reports the same figures."""

from prometheus_client import Gauge

from recado.store import overview
from recado.usecases.plumbing.core import Core

_BY_FIELD = {
    field: Gauge(f"recado_{field}", meaning)
    for field, meaning in {
        "waiting_messages": "Messages on WhatsApp queues, due or not.",
        "overdue_messages": "Due messages of overdue accounts, and notes not yet posted.",
        "overdue_accounts": "Accounts that could send and that no sender is serving.",
        "overdue_seconds": "How long the oldest overdue account or note has waited.",
        "unanswered_accounts": "Accounts that wait for a slow call, or for a dead sender's.",
        "unanswered_seconds": "The age of the oldest of those calls.",
        "unconfirmed_messages": "Sends of the last day whose outcome is still unknown.",
        "recovering": "1 while a database that may have gone back keeps anything from being sent.",
        "outbox_rows": "Transactions whose events have not reached Kafka.",
        "outbox_age_seconds": "The age of the oldest of those transactions.",
    }.items()
}
PAUSED = Gauge("recado_paused_accounts", "Held accounts, by their first reason.", ["reason"])
MEASURED_AT = Gauge(
    "recado_measured_timestamp_seconds", "When these gauges were last read from Postgres."
)


async def measure(core: Core) -> None:
    seen = await overview.measure(core.database)
    for field, gauge in _BY_FIELD.items():
        gauge.set(getattr(seen, field))
    for reason, count in seen.paused_accounts.items():
        PAUSED.labels(reason).set(count)
    MEASURED_AT.set_to_current_time()
