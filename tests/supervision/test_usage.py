"""Usage counts each message once, by account and local day."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.replies.webhooks import deliver, inbound, receipt
from tests.support.tenant import data, fresh_number, in_seconds, refusal

COUNTS = ("sent", "failed", "delivered", "read", "replied")


async def usage(queue, **query):
    rows = (await queue.get("/usage", **{"from": "2020-01-01"} | query))["results"]
    return {(it["day"], it["account_id"]): [it[name] for name in COUNTS] for it in rows}


def zones_a_day_apart():
    """Their days do not end during the test."""
    pairs = ((f"Etc/GMT+{hours}", f"Etc/GMT-{24 - hours}") for hours in (12, 11))
    return next(it for it in pairs if datetime.now(ZoneInfo(it[0])).hour != 23)


async def test_each_message_counts_once_on_its_local_day(queue, gateway):
    tenant, unknown = queue.tenant, fresh_number()
    west, east = zones_a_day_apart()
    first, second = (datetime.now(ZoneInfo(it)).date().isoformat() for it in (west, east))
    assert first != second
    await tenant.configure(timezone=west)
    await gateway.not_on_whatsapp(unknown)
    read, refused = [await queue.job(await tenant.enqueue(), status="sent") for _ in range(2)]
    failed = await queue.job(await tenant.enqueue(number=unknown), status="failed")
    ticket = await tenant.ticket(queue.account)
    for kind in ("chat", "note"):
        await queue.scheduled(await tenant.schedule(ticket, messageType=kind), status="sent")
    await tenant.enqueue(send_at=in_seconds(3600))
    await deliver(queue, receipt(refused, "ERROR"))
    assert await usage(queue) == {(first, "main"): [2, 2, 0, 0, 0]}

    await tenant.configure(timezone=east)
    await deliver(queue, receipt(read, "READ"), inbound(read["number"], "Thanks"))
    await queue.job(await queue.post(f"/whatsapp/queue/{refused['id']}/retry"), status="sent")
    await tenant.account("other", owner="bia")
    await queue.job(await tenant.enqueue(client=tenant.client("bia")), status="sent")
    for job in (read, failed):
        data(await queue.api.delete(f"/contacts/{job['number']}"))

    expected = {(first, "main"): [2, 1, 1, 1, 1], (second, "main"): [1, 0, 0, 0, 0]}
    assert await usage(queue, account_id="main") == expected
    assert await usage(queue) == expected | {(second, "other"): [1, 0, 0, 0, 0]}
    assert [*await usage(queue, to=first)] == [(first, "main")]
    assert {it["day"] for it in (await queue.get("/usage"))["results"]} >= {second}
    after = datetime.fromisoformat(second).date() + timedelta(1)
    assert await usage(queue, **{"from": after}) == {}
    assert refusal(await queue.api.get(f"/usage?from={after}&to={first}")) == (
        400,
        "invalidRequest",
    )
