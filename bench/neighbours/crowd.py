"""Fills an account with open campaigns, and lets their rows leave."""

from bench import lists
from bench.rig import Account, Rig, each

AT_ONCE = 4


async def allow_marketing(rig: Rig, account: Account) -> None:
    """Marketing waits until replies can be heard, and the gateway here keeps no history."""
    await rig.call(account, "PATCH /whatsapp/settings", {"host_handles_replies": True})


async def open_campaigns(rig: Rig, account: Account, count: int) -> None:
    """Half wait for later. The others are due, and paused."""
    for_later = lists.as_json(1, send_at=lists.in_days(30), allow_repeats=True)
    for_now = lists.as_json(1, allow_repeats=True)
    due: list[str] = []

    async def add_due(_: int) -> None:
        due.append(await lists.start_campaign(rig, account, for_now, 1))

    half = range(count // 2)
    await allow_marketing(rig, account)
    await rig.raw(account, "POST /whatsapp/queue/pause")
    await each(half, add_due, AT_ONCE)
    await each(half, lambda _: lists.start_campaign(rig, account, for_later, 1), AT_ONCE)
    await each(due, lambda it: rig.raw(account, f"POST /whatsapp/campaigns/{it}/pause"), AT_ONCE)
    await rig.raw(account, "POST /whatsapp/queue/resume")
