"""Calls each method, and compares what went over the wire with the OpenAPI document."""

import inspect
import json
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from recado.client import Client
from recado.contracts.campaigns import CampaignInput
from recado.contracts.directory import AccountInput, TenantSettings, TicketInput, UserInput
from recado.contracts.endpoints import EndpointChanges, EndpointInput
from recado.contracts.gateways import GatewayInput
from recado.contracts.queue import (
    AudioInput,
    JobEdit,
    MediaInput,
    QueueSettings,
    TemplateInput,
    TextInput,
)
from recado.contracts.scheduled import EditInput, ScheduleInput
from tests.support.cloud import template
from tests.support.files import OGG, PDF, encoded
from tests.support.receiver import receiving
from tests.support.tenant import fresh_number, in_seconds
from tests.support.waiting import eventually

DOCS = Path(__file__).parents[2] / "docs"
KEY = "Idempotency-Key"
MAIN = {"account_id": "main"}


def documented():
    """The query parameters and headers of each of scheduler-api's operations."""
    return {
        (method.upper(), path): {
            it["name"] for it in operation.get("parameters", ()) if it["in"] != "path"
        }
        for path, methods in json.loads((DOCS / "openapi.json").read_text())["paths"].items()
        if "servers" not in methods
        for method, operation in methods.items()
    }


def used(wire):
    # A fixed path, such as /queue/stats, comes before one with an id in its place.
    operations = sorted(documented(), key=lambda it: it[1].count("{"))
    found = defaultdict(set)
    request = r"(GET|POST|PUT|PATCH|DELETE) (\S+) HTTP/1\.1\r\n(.*?)\r\n\r\n"
    for method, target, headers in re.findall(request, wire.asked.decode("latin-1"), re.DOTALL):
        url = urlsplit(target)
        operation = next(
            it
            for it in operations
            if it[0] == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", it[1]), url.path)
        )
        found[operation] |= parse_qs(url.query).keys() | ({KEY} if KEY in headers else set())
    return found


async def whole(pieces):
    return b"".join([piece async for piece in pieces])


async def until_status(recado, id, status):
    async def check():
        return (await recado.message(id)).status == status

    await eventually(check)


async def keep_the_directory(recado, instance, number):
    assert await recado.change_settings(TenantSettings(retention_days=9)) == await recado.settings()
    user = await recado.put_user("agent", UserInput(username="ana"))
    assert (await recado.users()).results == [user]
    await recado.put_account("main", AccountInput(instance=instance, owner_user_id="agent"))
    assert [it.id for it in await recado.accounts()] == ["main"]
    assert (await recado.all_accounts()).meta.total == 1
    assert (await recado.account_webhook("main")).secret
    ticket = await recado.put_ticket("1", TicketInput(contact_id="c", number=number, **MAIN))
    assert (await recado.tickets()).results == [await recado.ticket("1")] == [ticket]
    assert (await recado.ticket_messages("1")).results == []
    no_gap = QueueSettings(whatsapp_delay_min=0, whatsapp_delay_max=0)
    await recado.change_queue_settings(no_gap, **MAIN)
    assert await recado.queue_settings(**MAIN) == no_gap


async def schedule_chats(recado):
    assert (await recado.check_ticket("1")).on_whatsapp
    chat = ScheduleInput(ticket_id="1", body="Hi", scheduled_at=in_seconds(3600))
    message = await recado.schedule(chat, key="a/b")
    assert (await recado.kept_answer("a/b")).data["_id"] == message.id
    assert (await recado.edit(message.id, EditInput(body="Hey"))).body == "Hey"
    cancelled = await recado.cancel(message.id, series=True)
    assert await recado.scheduled_on("1", status="cancelled") == [cancelled]
    assert (await recado.scheduled(status="pending")).results == []
    history = await recado.scheduled_history(message.id)
    assert (len(history), history) == (3, await recado.message_history(message.id))

    failing = await recado.schedule(chat.model_copy(update={"scheduled_at": in_seconds(2)}))
    await until_status(recado, failing.id, "failed")
    notification = (await recado.notifications()).results[0]
    assert (await recado.read_notification(notification.id)).read_at
    assert await recado.read_all_notifications() == 0
    await recado.pause(until=datetime.now(UTC) + timedelta(hours=1), **MAIN)
    assert (await recado.retry(failing.id)).status == "pending"
    assert (await recado.cancel_message(failing.id)).cancel_reason == "supervisor"


async def send_jobs(recado, unknown):
    number = fresh_number()
    media = MediaInput(number=number, media=encoded(PDF), media_type="document", **MAIN)
    job = await recado.send(media)
    assert await whole(recado.download_media(job.id)) == PDF
    assert (await recado.edit_job(job.id, JobEdit(message="Yours"))).message == "Yours"
    file = await recado.upload_media(BytesIO(PDF), "a.pdf")
    assert (file.mime_type, await whole(recado.download_file(file.id))) == ("application/pdf", PDF)
    assert (await recado.cancel_job(job.id, series=True)).status == "cancelled"
    assert (await recado.job_history(job.id))[-1].type == "MessageCancelled"
    await recado.send(AudioInput(number=number, audio=encoded(OGG), **MAIN))
    assert await recado.clear(**MAIN) == 1

    sent = await recado.send(TextInput(number=number, message="Hi", reference="r", **MAIN))
    failing = await recado.send(TextInput(number=unknown, message="Hi"))
    assert not (await recado.resume(**MAIN)).queue_paused
    await until_status(recado, sent.id, "sent")
    await until_status(recado, failing.id, "failed")
    assert (await recado.stats(**MAIN)).sent == 1
    assert sum(it.sent for it in await recado.activity(**MAIN)) == 1
    found = await recado.jobs(status="sent", number=number, kind="individual", **MAIN)
    assert found.results == [await recado.job(sent.id)]
    assert (await recado.retry_job(failing.id, **MAIN)).status == "pending"
    return sent


async def run_a_campaign(recado, unknown):
    rows = CampaignInput(name="n", message="Hi", recipients=[{"number": unknown}], **MAIN)
    assert (await recado.create_campaign(rows, dry_run=True)).id is None
    form = {"name": "n", "message": "Hi"}, {"file": ("list.csv", f"Phone\n{unknown}\n".encode())}
    assert (await recado.upload_campaign(*form, dry_run=True)).id is None
    id = (await recado.upload_campaign(*form)).id
    (row,) = (await recado.jobs(campaign_id=id, search=unknown[-6:])).results
    assert [it.id for it in (await recado.messages(campaign_id=id)).results] == [row.id]
    await until_status(recado, row.id, "failed")
    assert b"detail" in await whole(recado.download_rejected(id))
    assert b"failed" in await whole(recado.download_results(id))
    await recado.pause()
    assert (await recado.retry_campaign(id, include_unconfirmed=True, **MAIN)).retried == 1
    assert (await recado.pause_campaign(id, until=in_seconds(3600))).status == "paused"
    assert (await recado.resume_campaign(id)).status == "running"
    assert (await recado.cancel_campaign(id)).status == "cancelled"
    assert (await recado.campaigns(**MAIN)).results == [await recado.campaign(id)]


async def supervise(recado, sent):
    now, day = datetime.now(UTC), timedelta(days=2)
    everything = (await recado.messages()).results
    assert len(everything) == 7
    assert [it.id async for it in recado.iter_messages(page_size=3)] == [it.id for it in everything]
    filters = {"number": sent.number, "author_id": "agent", "status": "sent", "reference": "r"}
    found = await recado.messages(**filters, **MAIN, since=now - day, until=now.date() + day)
    assert [it.id for it in found.results] == [sent.id]
    assert len((await recado.messages(ticket_id="1", origin="scheduled")).results) == 2
    usage = await recado.usage(since=now.date() - day, until=now.date() + day, **MAIN)
    assert sum(it.sent for it in usage) == 1

    types = ["MessageSent", "SettingsChanged"]
    pages = [it async for it in recado.iter_feed(since=now - day, types=types, page_size=2)]
    events = [event.type for page in pages for event in page.results]
    assert events == ["SettingsChanged", "SettingsChanged", "MessageSent"]
    assert (await recado.feed(after=pages[-1].meta.next, types=types)).results == []


async def keep_an_endpoint(recado, receiver):
    id = (await recado.create_endpoint(EndpointInput(url=receiver.url))).id
    changed = await recado.change_endpoint(id, EndpointChanges(events=["MessageRead"]))
    assert await recado.endpoints() == [await recado.endpoint(id)] == [changed]
    receiver.secret = (await recado.rotate_endpoint(id)).secret
    sample = await recado.test_endpoint(id)

    async def is_delivered():
        return sample in [it.event_id for it in await recado.deliveries(id, succeeded=True)]

    await eventually(is_delivered)
    assert (await recado.delete_endpoint(id)).id == id


async def use_a_gateway(recado, cloud):
    assert (await recado.pair_account("main", number=fresh_number())).connection == "open"
    credentials = {"access_token": cloud.access_token, "app_secret": cloud.app_secret}
    where = {"url": cloud.url, "business_account_id": cloud.business}
    await recado.put_gateway(cloud.id, GatewayInput(provider="cloud", **where, **credentials))
    assert await recado.gateway(cloud.id) in await recado.gateways()
    account = AccountInput(gateway=cloud.id, instance=cloud.number, owner_user_id="agent")
    await recado.put_account("cloud", account)
    assert await recado.templates(account_id="cloud")
    assert await recado.templates(ticket_id="1") == []
    job = TemplateInput(number=fresh_number(), template=template(), account_id="cloud")
    assert (await recado.send(job)).type == "template"
    await recado.delete_account("cloud")
    assert (await recado.delete_gateway(cloud.id)).id == cloud.id


async def forget_everything(recado, number):
    opt_out = await recado.put_opt_out(f"+{number}")
    assert (await recado.opt_outs(number=number)).results == [opt_out]
    assert (await recado.opt_outs(search=number[-6:])).results == [opt_out]
    assert (await recado.delete_opt_out(number)).number == number
    export = await recado.export_contact(number)
    downloaded = json.loads(await whole(recado.download_export(number)))["data"]
    assert [it["id"] for it in downloaded["messages"]] == [it.id for it in export.messages]
    assert await recado.erase_contact(number) == len(export.messages) == 3
    assert (await recado.delete_ticket("1")).id == "1"
    assert (await recado.transfer_account("main", "bia")).owner_user_id == "bia"
    assert (await recado.delete_account("main")).id == "main"


async def test_each_route_and_parameter_is_reached_by_a_method(
    recado, tenant, gateway, cloud, wire
):
    await gateway.not_on_whatsapp(unknown := fresh_number())
    await keep_the_directory(recado, tenant.id, unknown)
    await schedule_chats(recado)
    sent = await send_jobs(recado, unknown)
    await run_a_campaign(recado, unknown)
    await supervise(recado, sent)
    async with receiving() as receiver:
        await keep_an_endpoint(recado, receiver)
    await use_a_gateway(recado, cloud)
    await forget_everything(recado, sent.number)

    expected, actual = documented(), used(wire)
    assert not expected.keys() - actual.keys(), "These routes have no method."
    differences = {it: expected[it] ^ actual[it] for it in expected if expected[it] != actual[it]}
    assert not differences, "These parameters are not both documented and sent."


def test_the_manual_names_each_method():
    manual = (DOCS / "client.md").read_text()
    methods = [name for name, _ in inspect.getmembers(Client, callable) if name[0] != "_"]
    assert [it for it in methods if not re.search(rf"`(recado\.)?{it}[`(]", manual)] == []
