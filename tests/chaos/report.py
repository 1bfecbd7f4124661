"""A run's findings as text."""

from collections import Counter

from tests.chaos.checker import ALLOWANCES, VIOLATIONS
from tests.chaos.hearing import taken
from tests.chaos.history import ROLLBACKS, TAKEN
from tests.chaos.lateness import released_after

EXAMPLES = 3


def report(history, findings):
    lines = [_totals(history), "", "Violations"]
    for name in VIOLATIONS:
        details = findings.violations.get(name, [])
        lines += [_row(len(details), name), *(f"{'':11}{it}" for it in details[:EXAMPLES])]
    lines += ["", "Within the promises' limits"]
    lines += [_row(findings.allowances[name], name) for name in ALLOWANCES]
    if any(fault.rollback for fault in history.faults):
        lines += ["", "Acknowledged just before Postgres went back, and had not reached Kafka"]
        losses = dict.fromkeys(("message", "cancel", "opt-out"), 0) | findings.losses
        lines += [_row(count, name) for name, count in losses.items()]
    lines += ["", f"Unconfirmed: {findings.unconfirmed.total():,}"]
    lines += [_row(count, cause) for cause, count in findings.unconfirmed.most_common()]
    return "\n".join([*lines, "", "Recovery, in seconds", *_recoveries(history)])


def _row(figure, name):
    return f"{figure:>7,}  {name}"


def _listed(counts):
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


def _sort_of(fault):
    verb = fault.name.partition(" ")[0]
    return verb if verb in ("kill", "freeze") or fault.name in ROLLBACKS else "at the gateway"


def _totals(history):
    accepted = [it for it in history.messages.values() if it.wordings[0].verdict == "yes"]
    done = Counter(stop.name for stop in history.stops)
    done["edit"] = sum(it.verdict == "yes" for message in accepted for it in message.wordings[1:])
    done["cancel"] = sum(message.cancel == "yes" for message in accepted)
    done["receipt"] = sum(record.delivered for record in history.records)
    done["reference"] = sum(message.reference is not None for message in accepted)
    frames = sum(len(room.frames) for room in history.rooms.values())
    faults = Counter(map(_sort_of, history.faults))
    # Any other message that is still waiting is reported as lost.
    statuses = Counter(record.status for record in history.records)
    return "\n".join(
        [
            f"Accepted  {len(accepted):,}: {_listed(Counter(it.type for it in accepted))}",
            f"Ended     {_listed(statuses)} (a series' next day stays pending)",
            f"Also      {_listed(done)}",
            f"Seen      {len(history.calls):,} gateway calls, {frames:,} frames",
            f"Webhooks  {_webhooks(history.endpoints)}",
            f"Feed      {_feeds(history.feeds)}",
            f"Faults    {len(history.faults)}: {_listed(faults)}",
        ]
    )


def _webhooks(endpoints):
    events = sum(len(taken(endpoint)) for endpoint in endpoints)
    calls = Counter(it.answer for endpoint in endpoints for it in endpoint.deliveries)
    repeats, absences = calls.pop(TAKEN, 0) - events, sum(it.absences for it in endpoints)
    return (
        f"{len(endpoints)} endpoints took {events:,} events and {repeats:,} repeats; "
        f"calls not taken: {_listed(calls) or 'none'}; away {absences:,} times"
    )


def _feeds(feeds):
    events = sum(len({it.id for it in feed.events}) for feed in feeds)
    repeats = sum(len(feed.events) for feed in feeds) - events
    expired = sum(len(feed.readings) - 1 for feed in feeds)
    return (
        f"{len(feeds)} readers got {events:,} events and {repeats:,} repeats; "
        f"{expired:,} cursors expired"
    )


def _recoveries(history):
    for fault in history.faults:
        if rollback := fault.rollback:
            since = f'"{fault.name}", {rollback.began - rollback.kept_until:,.0f} s behind,'
            if fault.recovery is not None:
                yield _row(round(fault.recovery, 1), f"from {since} until sending resumed")
            if (released := released_after(history, rollback)) is not None:
                yield _row(round(released, 1), "and until the last account was released")
        elif fault.recovery is not None:
            victim = fault.name.removeprefix("kill ").removeprefix("a ")
            since = "the restart of" if victim in ("postgres", "kafka") else "SIGKILL of one"
            meaning = f"from {since} {victim} until every idle account had sent"
            yield _row(round(fault.recovery, 1), meaning)
    frozen = [fault for fault in history.faults if fault.name == "freeze scheduler-api"]
    waits = [
        answered - asked
        for asked, answered in history.unavailable
        if not any(fault.began < answered and asked < (fault.ended or answered) for fault in frozen)
    ]
    if waits:
        yield _row(round(max(waits), 1), f"the slowest of {len(waits):,} answers of 503")
