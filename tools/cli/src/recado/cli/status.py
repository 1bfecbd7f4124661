"""`recado status` shows what is overdue, unanswered, paused, unconfirmed and lagging."""

import asyncio
import json
from collections.abc import Awaitable, Iterator
from typing import Any

from recado.cli.running import fail
from recado.cli.sending import OfferSettings
from recado.cli.sending import scope_in_words as scope
from recado.cli.terminal import printable
from recado.runtime.kafka import KafkaUnavailable, group_lag
from recado.runtime.kafka.topics import COMMANDS_GROUP, DEAD_LETTERS_GROUP, OFFERS_GROUP, Topics
from recado.runtime.settings import load
from recado.store import overview
from recado.store.database import Database, Unavailable
from recado.store.holds import standing_holds

Figures = dict[str, Any]
RECOVERY_IN_WORDS = {
    "comparing": "nothing is written until a dispatcher has compared Postgres with Kafka's events",
    "settling": "connection-monitor is reading the gateway's history of each held account",
    "awaiting_operator": "Kafka lacks some of the lost events; `recado recover` says what to do",
}


async def show_status(as_json: bool) -> None:
    settings, errors = load(OfferSettings), list[str]()

    async def or_nothing(reading: Awaitable[Figures]) -> Figures:
        """If Postgres or Kafka is down, the command still shows the other's figures."""
        try:
            return await reading
        except Unavailable as error:
            errors.append(f"Cannot use Postgres at RECADO_DATABASE_URL: {error}")
        except KafkaUnavailable as error:
            errors.append(str(error))
        return {}

    stored, lag = await asyncio.gather(or_nothing(_stored(settings)), or_nothing(_lag(settings)))
    if as_json:
        print(json.dumps(stored | lag, indent=2))
    else:
        for label, text in (*_stored_lines(stored), *_lag_lines(lag)):
            print(f"{label:14}{printable(text)}")
    if errors:
        fail("\n".join(errors))


async def _stored(settings: OfferSettings) -> Figures:
    async with Database(settings.database_url.get_secret_value(), name="status") as database:
        seen = await overview.measure(database)
        holds = await standing_holds(database)
        unconfirmed = await overview.some_unconfirmed(database)
        paused = {
            reason: {
                "accounts": count,
                "examples": _named(await overview.some_paused(database, reason), "account"),
            }
            for reason, count in seen.paused_accounts.items()
            if count
        }
    stalls = [(stall.tenant, stall.account) for stall in seen.stalls[: overview.EXAMPLES]]
    calls = [(call.tenant, call.account) for call in seen.unanswered[: overview.EXAMPLES]]
    return {
        "recovery": _recovery_of(seen),
        "waiting": seen.waiting_messages,
        "overdue": {
            "messages": seen.overdue_messages,
            "accounts": seen.overdue_accounts,
            "seconds": round(seen.overdue_seconds, 1),
            "examples": _named(stalls, "account"),
        },
        "unanswered": {
            "accounts": seen.unanswered_accounts,
            "seconds": round(seen.unanswered_seconds, 1),
            "examples": _named(calls, "account"),
        },
        "paused": paused,
        "holds": _named(holds, "account"),
        "unconfirmed": {
            "messages": seen.unconfirmed_messages,
            "examples": _named(unconfirmed, "message"),
        },
        "outbox": {"rows": seen.outbox_rows, "seconds": round(seen.outbox_age_seconds, 1)},
    }


def _recovery_of(seen: overview.Overview) -> str | None:
    if not seen.recovery.is_checked:
        return "comparing"
    if seen.recovery.awaits_operator:
        return "awaiting_operator"
    return "settling" if seen.recovering else None


def _named(refs: list[Any], kind: str) -> list[Figures]:
    return [{"tenant": tenant, kind: name} for tenant, name in refs]


async def _lag(settings: OfferSettings) -> Figures:
    topics = Topics(settings.topic_prefix)
    commands, offers, dead_letters = await asyncio.gather(
        group_lag(settings, COMMANDS_GROUP, topics.commands),
        group_lag(settings, OFFERS_GROUP, topics.send_due),
        group_lag(settings, DEAD_LETTERS_GROUP, topics.dead_letters),
    )
    return {"lag": {"commands": commands, "offers": offers}, "deadLetters": dead_letters}


def _stored_lines(figures: Figures) -> Iterator[tuple[str, str]]:
    if not figures:
        return
    overdue, unconfirmed, outbox = (figures[it] for it in ("overdue", "unconfirmed", "outbox"))
    if figures["recovery"]:
        yield "Recovering", RECOVERY_IN_WORDS[figures["recovery"]]
    yield "Waiting", f"{figures['waiting']:,} message(s) on WhatsApp queues"
    text = "{messages:,} message(s), {accounts:,} account(s), for up to {seconds:,.0f} s"
    yield "Overdue", text.format(**overdue) if overdue["examples"] else "none"
    yield from _examples(overdue)
    unanswered = figures["unanswered"]
    text = "{accounts:,} account(s) waiting for a call's outcome, for up to {seconds:,.0f} s"
    yield "Unanswered", text.format(**unanswered) if unanswered["accounts"] else "none"
    yield from _examples(unanswered)
    if not figures["paused"]:
        yield "Paused", "none"
    for reason, paused in figures["paused"].items():
        yield "Paused", f"{paused['accounts']:,} account(s): {reason}"
        yield from _examples(paused)
    for hold in figures["holds"]:
        yield "Held", f"{scope(**hold)}, until `recado release`"
    yield "Unconfirmed", f"{unconfirmed['messages']:,} message(s) in the last day"
    for example in unconfirmed["examples"]:
        yield "", "  message {message!r} of tenant {tenant!r}".format(**example)
    text = "{rows:,} transaction(s), the oldest {seconds:,.1f} s old"
    yield "Outbox", text.format(**outbox) if outbox["rows"] else "empty"


def _examples(section: Figures) -> Iterator[tuple[str, str]]:
    return (("", f"  {scope(**example)}") for example in section["examples"])


def _lag_lines(figures: Figures) -> Iterator[tuple[str, str]]:
    if figures:
        yield "Lag", "{commands:,} command(s), {offers:,} offer(s)".format(**figures["lag"])
        yield "Dead letters", f"{figures['deadLetters']:,} not retried"
