"""One number on the simulated Cloud API: its pace through a slow gateway, and templates' intake."""

import asyncio
import json
from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

from bench import lists
from bench.figures import Sheet
from bench.rig import Account, Rig, each, number, started, timed, until
from recado.devstack.gateway.control import GatewayControl
from recado.devstack.gateway.model import Call
from recado.runtime.auth import KNOWN_PERMISSIONS

GATEWAY_SECONDS = 0.3
# An account keeps about 1% below its setting.
RATES = (80, 82, 300)
MESSAGES_EACH = 4
COMMANDS, REQUESTS, CLIENTS, ROWS = 20_000, 6000, 64, 200_000
BUSINESS, TOKEN, SECRET = "900", "token", "secret"


async def run(directory: Path, sheet: Sheet, seconds: int) -> None:
    async with (
        started(directory, simulated=True) as rig,
        GatewayControl(rig.stack.gateway_url) as control,
    ):
        await _define(rig, control)
        for rate in RATES:
            await _pace(rig, control, sheet, rate, seconds)
        await _intake(rig, await _account(rig, control, "intake"), sheet)


def _template(*parameters: str) -> dict[str, Any]:
    return {"name": "order_update", "language": "pt_BR", "parameters": parameters}


async def _define(rig: Rig, control: GatewayControl) -> None:
    await control.cloud_business(BUSINESS, access_token=TOKEN, app_secret=SECRET)
    # Meta's own limit would hide a rate that is too high, by refusing the excess.
    await control.configure(throughput_per_second=None, webhook_batch_seconds=0.05)
    body = {"provider": "cloud", "url": f"{rig.stack.gateway_url}/cloud/v25.0"}
    body |= {"businessAccountId": BUSINESS, "accessToken": TOKEN, "appSecret": SECRET}
    headers = {"Authorization": f"Bearer {rig.token('bench', 'operator', KNOWN_PERMISSIONS)}"}
    url = f"{rig.stack.api_url}/api/v1/gateways/meta"
    async with rig.http.put(url, json=body, headers=headers, raise_for_status=True) as answer:
        saved = (await answer.json())["data"]
    hook = {"webhook_url": saved["webhookUrl"], "verify_token": saved["verifyToken"]}
    await control.cloud_business(BUSINESS, **hook)


async def _account(rig: Rig, control: GatewayControl, name: str) -> Account:
    account = Account("bench", name, name)
    await control.cloud_business(BUSINESS, numbers=[account.instance])
    binding = {"gateway": "meta", "instance": account.instance, "ownerUserId": account.owner}
    await rig.call(account, f"PUT /whatsapp/accounts/{account.id}", binding)
    return account


async def _pace(rig: Rig, control: GatewayControl, sheet: Sheet, rate: int, seconds: int) -> None:
    """A contact's rows are next to each other, so most turns must pass over a busy contact."""
    account, count = await _account(rig, control, f"at-{rate}"), rate * seconds
    await rig.call(account, "PATCH /whatsapp/settings", {"messages_per_second": rate})
    await control.fault("slow", account.instance, times=None, seconds=GATEWAY_SECONDS)
    rows = [{"number": number(n // MESSAGES_EACH), "row": f"{n:07}"} for n in range(count)]
    body = {"name": "Bench", "template": _template(str(rate), "{{row}}"), "recipients": rows}
    before = rig.cpu()
    campaign = await lists.start_campaign(rig, account, json.dumps(body).encode(), count)

    async def all_sent() -> bool:
        progress = await rig.call(account, f"GET /whatsapp/campaigns/{campaign}")
        return bool(progress["sent"] == count)

    await asyncio.sleep(seconds)
    await until(all_sent, 3 * seconds, 0.5)
    after = rig.cpu()
    calls = sorted(await control.calls(account.instance), key=lambda call: call.began_at)
    _check_order(calls, count)
    starts = [call.began_at for call in calls]
    # The last contacts' rows can only leave one after another.
    steady = starts[: -MESSAGES_EACH * rate]
    busiest = max(bisect_left(starts, at + 1) - index for index, at in enumerate(starts))
    ours = sum(after[name] - before[name] for name in after if "gateway" not in name)
    title = f"One number set to {rate} a second"
    sheet.add(f"{title}: sent a second", [(len(steady) - 1) / (steady[-1] - steady[0])])
    sheet.add(f"{title}: the most calls in any second", [busiest])
    sheet.add(f"{title}: CPU for each, with its status, µs", [ours * 1e6 / count])


def _check_order(calls: list[Call], count: int) -> None:
    by_contact = defaultdict(list)
    for call in calls:
        by_contact[call.number].append(call)
    if len(calls) != count or len({call.text for call in calls if call.received}) != count:
        raise RuntimeError("Not every message arrived exactly once.")
    for earlier, later in (pair for its in by_contact.values() for pair in pairwise(its)):
        if earlier.text > later.text or earlier.ended_at > later.began_at:
            raise RuntimeError("A contact's messages overlapped, or were out of order.")


async def _intake(rig: Rig, account: Account, sheet: Sheet) -> None:
    later = lists.in_days(30)

    def job(serial: int) -> dict[str, Any]:
        template = _template("Ana", str(serial))
        return {"number": number(serial), "template": template, "send_at": later}

    def request(serial: int) -> Any:
        return rig.raw(account, "POST /whatsapp/send-template", json=job(serial))

    commands = [
        rig.command(account, "EnqueueMessage", type="template", **job(n)) for n in range(COMMANDS)
    ]
    sheet.add("Templates over Kafka, a second", [COMMANDS / await timed(rig.apply(commands))])
    await rig.at_rest()
    seconds = await timed(each(range(REQUESTS), request, CLIENTS))
    sheet.add("Templates over REST from 64 clients, a second", [REQUESTS / seconds])
    await rig.at_rest()
    template = json.dumps(_template("{{nome}}", "{{pedido}}"))
    form = lists.as_form(lists.as_csv(ROWS), message="", template=template, send_at=later)
    seconds = await timed(lists.start_campaign(rig, account, form, ROWS))
    sheet.add(f"A template's campaign of {ROWS:,} rows as CSV, rows a second", [ROWS / seconds])
