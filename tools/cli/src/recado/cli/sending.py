"""process-queue, schedule-list, hold and release."""

from datetime import timedelta

from recado.cli.running import fail
from recado.runtime.settings import CoreSettings, KafkaSettings, load
from recado.store import periodic, timers
from recado.store.holds import standing_holds
from recado.usecases.accounts import operator
from recado.usecases.plumbing.core import open_core
from recado.usecases.queues.offers import offer_records

CONNECT_AND_PUBLISH_SECONDS = 15
_TASKS = {
    "sweep": ("dispatcher", "offers again whatever is overdue"),
    "connection-check": ("connection-monitor", "checks every account, spread over the interval"),
    "prune": ("dispatcher", "deletes old frames, idempotency keys and media"),
}


class OfferSettings(CoreSettings, KafkaSettings):
    pass


async def process_queue(count: int) -> None:
    from recado.runtime.kafka import Publisher, Topics

    settings = load(OfferSettings)
    async with open_core(settings, "cli") as core, Publisher(settings) as publisher:
        offers = await timers.offer_overdue(core.database, count)
        topic = Topics(settings.topic_prefix).send_due
        await publisher.publish(topic, offer_records(offers), timeout=CONNECT_AND_PUBLISH_SECONDS)
    print(f"Offered {len(offers)} due message(s), one for each account; each leaves at its pace.")


async def list_tasks() -> None:
    async with open_core(load(CoreSettings), "cli") as core:
        runs, now = await periodic.last_runs(core.database), await core.database.now()
    print(f"{'TASK':18}{'SERVICE':20}{'EVERY':9}{'NEXT RUN (UTC)':22}WHAT IT DOES")
    for name, (service, purpose) in _TASKS.items():
        every, next_run = "?", "has not run yet"
        if name in runs:
            interval, last_run = runs[name]
            every, due = f"{interval.total_seconds():g} s", last_run + interval
            next_run = "overdue" if due + timedelta(seconds=5) < now else f"{due:%Y-%m-%d %H:%M:%S}"
        print(f"{name:18}{service:20}{every:9}{next_run:22}{purpose}")


async def set_hold(tenant: str | None, account: str | None, held: bool) -> None:
    if account is not None and tenant is None:
        fail("--account needs --tenant, since an account's id is unique only within its tenant.")
    async with open_core(load(CoreSettings), "cli") as core:
        was_held = (tenant, account) in await standing_holds(core.database)
        count = await operator.set_hold(core, tenant, account, held=held)
        standing = await standing_holds(core.database)
    done = "Held" if held else "Released" if was_held else "There was no hold on"
    print(f"{done} {scope_in_words(tenant, account)} ({count} account(s)).")
    for other in standing:
        if other != (tenant, account):
            print(f"Still held: {scope_in_words(*other)}.")


def scope_in_words(tenant: str | None, account: str | None) -> str:
    if tenant is None:
        return "all sending"
    return f"tenant {tenant!r}" if account is None else f"account {account!r} of tenant {tenant!r}"
