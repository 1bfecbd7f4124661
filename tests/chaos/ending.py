"""After the last fault: lets the queues drain, and then reads how everything ended."""

import asyncio
import time
from contextlib import suppress

import httpx

from tests.chaos.callers import seconds
from tests.chaos.checker import FAR_AHEAD
from tests.chaos.hearing import skipped, undelivered, unpublished
from tests.chaos.history import Call, Record, read_text
from tests.chaos.unconfirmed import got_a_status

# Whatever has not moved for this long is left to the checker, which reports it.
PATIENCE_SECONDS = 60
_LISTS = ("/whatsapp/queue", "/scheduled-messages/mine")


async def drain(rest, history, desk):
    account = history.accounts[desk.name]
    if account.cap:
        account.cap_until = time.time()
        lifted = await rest.ask(desk, "PATCH", "/whatsapp/settings", {"daily_cap": None})
        account.cap_lifted = lifted.at
    left, counted, moved_at = None, None, time.monotonic()
    while time.monotonic() - moved_at < PATIENCE_SECONDS:
        stats = (await rest.ask(desk, "GET", "/whatsapp/queue/stats")).data
        if stats["pause_reason"] == "failing":
            account.found_failing.append(time.time())  # The checker asks whether it had cause.
            await rest.ask(desk, "POST", "/whatsapp/queue/resume")
        if stats["sent"] != counted:  # The lists cost more, and say nothing new while it moves.
            counted, moved_at = stats["sent"], time.monotonic()
            await asyncio.sleep(1)
            continue
        open_now = await _open_ids(rest, desk)
        # The lists are read one by one, so a message may slip between two of them once.
        if not open_now and left == set():
            return
        if open_now != left:
            left, moved_at = open_now, time.monotonic()
        await asyncio.sleep(1 if open_now else 0.3)


async def _open_ids(rest, desk):
    lists = [f"{path}?status={status}" for path in _LISTS for status in ("pending", "processing")]
    found = set()
    for path in (*lists, "/whatsapp/queue?status=paused"):
        page = (await rest.ask(desk, "GET", f"{path}&limit=5")).data
        records = map(_record, page["results"])
        found |= {it.id for it in records if (it.due or 0) < time.time() + FAR_AHEAD}
    return found


async def read_records(rest, desk):
    records = []
    for path in _LISTS:
        listed, total = {}, None
        # A late proof or receipt can reorder the pages while they are being read.
        for _ in range(3):
            page = 0
            while len(listed) != total and (total is None or page * 100 < total):
                page += 1
                data = (await rest.ask(desk, "GET", f"{path}?limit=100&page={page}")).data
                listed |= {record.id: record for record in map(_record, data["results"])}
                total = data["meta"]["total"]
        records += listed.values()
    return records


def _record(shown):
    due = shown.get("scheduled_at") or shown.get("scheduledAt")
    return Record(
        shown.get("id") or shown["_id"],
        read_text(shown.get("message") or shown["body"])[0],
        shown["status"],
        due and seconds(due),
        shown["unconfirmed"],
        shown.get("gateway_message_id"),
        bool(shown.get("delivered_at") or shown.get("deliveredAt")),
    )


async def read_calls(gateway):
    return [
        Call(
            call.instance,
            call.text or None,
            call.began_at,
            call.ended_at or time.time(),
            call.received,
            call.number.partition("@")[0].lstrip("+") if call.number else None,
            call.gateway_id,
            call.fault,
            has_file=call.media is not None,
        )
        for call in await gateway.calls()
    ]


async def mark_provable(stack, history):
    """Seeks unconfirmed messages in the gateway's history. Returns the accounts that have one."""
    in_doubt = {record.tag for record in history.records if record.unconfirmed}
    # The other message of its series has the same text.
    accounted_for = {None, *(record.gateway_id for record in history.records)}
    accounts, headers = set(), {"apikey": stack.environment["RECADO_GATEWAY_KEY"]}
    async with httpx.AsyncClient(
        base_url=stack.gateway_url, headers=headers, timeout=30, trust_env=False
    ) as gateway:
        for call in history.calls:
            call.in_history = False
            if call.gateway_id not in accounted_for and read_text(call.text)[0] in in_doubt:
                if history.accounts[call.account].per_second:
                    # A call that a later status refused has an id too, and proves nothing.
                    call.in_history = call.received and got_a_status(history, call)
                else:
                    search = {"where": {"key": {"id": call.gateway_id}}}
                    found = await gateway.post(f"/chat/findMessages/{call.account}", json=search)
                    call.in_history = found.json()["messages"]["total"] > 0
                if call.in_history:
                    accounts.add(call.account)
    return accounts


async def read_ending(stack, rest, gateway, history, desks):
    """Reads again, for a while, the desks that have a message whose proof is yet to be found."""
    history.calls = await read_calls(gateway)
    records, give_up_at = {}, time.monotonic() + PATIENCE_SECONDS
    while desks and time.monotonic() < give_up_at:
        lists = await asyncio.gather(*(read_records(rest, desk) for desk in desks))
        records |= zip(desks, lists, strict=True)
        history.records = [record for listed in records.values() for record in listed]
        provable = await mark_provable(stack, history)
        desks = [desk for desk in desks if desk.name in provable]
        await asyncio.sleep(2 if desks else 0)


async def hear_out(history, sockets):
    """Waits until the sockets and the events topic have told of what REST showed."""
    await asyncio.gather(*(socket.ask_for_latest() for socket in sockets))
    last_words = {"MessageSent", "MessageCancelled", "SendFailed", "SendUnconfirmed"}
    ended = {it.id for it in history.records if it.status in ("sent", "cancelled", "failed")}
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            heard = None
            while (
                heard != len(history.events)
                or any(socket.last < socket.room.latest for socket in sockets)
                or ended - {event.id for event in history.events if event.type in last_words}
            ):
                heard = len(history.events)
                await asyncio.sleep(1)


async def hear_out_hosts(history, calm_since):
    """Waits until endpoints, feeds and the topic have the same events."""
    left, moved_at = None, time.time()
    while True:
        missing = [it for endpoint in history.endpoints for it in undelivered(history, endpoint)]
        # The waits double, so an event's next one is as long as all its earlier ones together.
        last_retry = max((2 * calm_since - it.at for it in missing), default=0)
        missing += [it for feed in history.feeds for it in skipped(history, feed)]
        for listener in (*history.endpoints, *history.feeds):
            missing += unpublished(history, listener.events)
        if len(missing) != left:
            left, moved_at = len(missing), time.time()
        if not left or time.time() > max(moved_at, last_retry) + PATIENCE_SECONDS:
            return
        await asyncio.sleep(0.5)
