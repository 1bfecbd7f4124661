"""`recado recover` shows what a database that has gone back lacks, and mends it."""

from collections.abc import Iterator
from datetime import datetime

from recado.cli.running import fail
from recado.cli.sending import OfferSettings
from recado.cli.terminal import printable
from recado.contracts.gateways import DEFAULT_GATEWAY
from recado.dispatcher.recovery import TopicEvents
from recado.domain.recovery.recovery import Recovery
from recado.runtime.settings import load
from recado.store import gateways, recovery, timers
from recado.store.codec import Unreadable
from recado.usecases.plumbing.core import open_core
from recado.usecases.recovery.comparing import UnderWay, compare

WHAT_TO_DO = (
    "Sending stays held, since the cancels, opt-outs and other requests of that time are lost. "
    "Restore a later backup, if there is one. Otherwise repeat those requests, clear the queues if "
    "the gateway keeps no history, and run `recado recover --accept-loss`. What the history shows "
    "is then marked as sent, and the rest leaves."
)
_WHY_OUT_OF_REACH = {
    "deleted": "Kafka has deleted the events that followed the database's state.",
    "replaced": "It is not the topic that the database last saw.",
}
_NAMED = 10


async def recover(dry_run: bool, accept_loss: bool) -> None:
    if dry_run and accept_loss:
        fail("Give --dry-run or --accept-loss, not both.")
    settings = load(OfferSettings)
    async with open_core(settings, "recover") as core:
        try:
            found = await compare(core, TopicEvents(settings), dry_run=dry_run)
        except UnderWay:
            fail("A dispatcher is recovering the database now. Ask again when it has finished.")
        except Unreadable as error:
            fail(f"Nothing was changed: {error}. Use the newest release that has run.")
        is_plan = dry_run and found is not None
        if found is None:
            print("The database has been compared with the events topic since Postgres started.")
            found = await recovery.latest(core.database)
        if found is not None:
            missing = await gateways.missing(core.database)
            for label, text in _lines(found, missing, is_plan=is_plan):
                print(f"{label:14}{printable(text)}")
        if accept_loss:
            was_held = await recovery.accept_loss(core.database)
            await timers.wake_overdue_posts(core.database)
            print("The loss is accepted, and sending resumes." if was_held else "No loss was open.")
        is_held = (await recovery.state(core.database)).awaits_operator
    if is_plan:
        print("Nothing was changed. A dispatcher does all this when it starts.")
    if is_held or (is_plan and found is not None and found.needs_operator):
        fail(WHAT_TO_DO)


def _lines(found: Recovery, missing: list[str], *, is_plan: bool) -> Iterator[tuple[str, str]]:
    how = "a standby or a backup has taken over" if found.is_another_copy else "Postgres restarted"
    yield "Noticed", f"{_time(found.noticed_at)}: {how}"
    yield "Database", f"whole at least until {_time(found.whole_until)}"
    reaches = f"has every event from then until {_time(found.known_until)}"
    yield "Topic", _WHY_OUT_OF_REACH.get(found.reach, reaches)
    yield "To apply" if is_plan else "Applied", f"{sum(found.applied.values()):,} event(s)"
    for name, count in sorted(found.applied.items()):
        yield "", f"  {count:,} {name}"
    if found.passed_over:
        yield "Passed over", f"{found.passed_over:,} event(s) about what had not reached Kafka"
    if campaigns := _by_tenant(found.lost_campaigns):
        yield "Campaigns", f"{len(campaigns):,} had reached Kafka only in part; upload them again"
        yield from (("", f"  {id!r} of tenant {tenant!r}") for tenant, id in campaigns[:_NAMED])
    if files := _by_tenant(found.lost_uploads):
        yield (
            "Uploads",
            f"{len(files):,} file(s) are lost; their messages fail as media_unavailable",
        )
    yield "Credentials", "PUT again each gateway that was defined or changed since then"
    if named := [it for it in missing if it != DEFAULT_GATEWAY]:
        yield "", f"  accounts wait for {', '.join(named[:_NAMED])}"
    if found.may_have_gone_back:
        yield "Accounts", "held as `recovering`, each until its gateway history has been read"


def _by_tenant(ids: dict[str, list[str]]) -> list[tuple[str, str]]:
    return [(tenant, id) for tenant, its in sorted(ids.items()) for id in its]


def _time(at: datetime | None) -> str:
    return "an unknown time" if at is None else f"{at:%Y-%m-%d %H:%M:%S} UTC"
