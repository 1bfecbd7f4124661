from hashlib import sha256

import pytest

from tests.campaigns.fixtures import queue
from tests.campaigns.queues import Queue
from tests.support.cloud import template
from tests.support.files import OGG, PDF, PNG
from tests.support.tenant import data, fresh_number, in_seconds, refusal

__all__ = ["queue"]

AGENT = ["MESSAGE_CREATE", "MESSAGE_READ"]


@pytest.fixture(params=["evolution", "cloud"])
async def of_either(request, tenant, gateway, cloud):
    """A queue on each provider, and a contact whom it may write to."""
    if request.param == "cloud":
        return Queue(tenant, await cloud.account(), gateway), await cloud.contact()
    return Queue(tenant, await tenant.account(), gateway), fresh_number()


async def test_an_invoice_arrives_shows_on_its_ticket_and_is_cancelled_with_it(of_either):
    queue, number = of_either
    tenant, file = queue.tenant, await queue.add_file(PDF, "fatura ção.pdf")
    assert file == {
        "id": file["id"],
        "size": len(PDF),
        "mime_type": "application/pdf",
        "file_name": "fatura ção.pdf",
    }
    ticket = await tenant.ticket(queue.account, number=number)
    now, later = [
        await tenant.schedule(
            ticket, "Your invoice", after=seconds, mediaId=file["id"], signature=False
        )
        for seconds in (0.5, 3600)
    ]
    await queue.scheduled(now, status="sent", mediaId=file["id"])
    [call] = await queue.received(1)
    assert (call.text, call.media.file_name) == ("Your invoice", "fatura ção.pdf")
    assert call.media.sha256 == sha256(PDF).hexdigest()
    [posted] = (await queue.get(f"/tickets/{ticket.id}/messages"))["results"]
    assert (posted["mediaId"], posted["fileName"]) == (file["id"], "fatura ção.pdf")

    await tenant.ticket(queue.account, id=ticket.id, number=number, status="resolved")
    await queue.scheduled(later, cancelReason="ticket_resolved")


async def test_jobs_and_campaigns_take_a_files_id(of_either):
    queue, number = of_either
    picture, voice = await queue.add_file(PNG, "a.png"), await queue.add_file(OGG, "a.ogg")
    job = await queue.post("/whatsapp/send-media", number=number, media_id=picture["id"])
    assert (job["media_type"], job["media_id"], job["media_size"]) == (
        "image",
        picture["id"],
        len(PNG),
    )
    await queue.post("/whatsapp/send-audio", number=number, media_id=voice["id"])
    await queue.campaign([number], "", media_id=picture["id"], kind="individual")
    command = {"userId": "agent", "type": "media", "number": number, "file_name": "b.pdf"}
    await queue.tenant.command(
        "EnqueueMessage", command | {"media_id": (await queue.add_file(PDF))["id"]}
    )
    calls = await queue.received(4)
    assert [it.media.size for it in calls] == [len(PNG), len(OGG), len(PNG), len(PDF)]
    assert [it.type for it in calls] == ["image", "audio", "image", "document"]
    assert calls[3].media.file_name == "b.pdf"
    answer = await queue.api.post(
        "/whatsapp/send-audio", json={"number": number, "media_id": picture["id"]}
    )
    assert answer.json()["reason"] == "notAudio"


async def test_a_fallback_template_leaves_without_the_file(tenant, gateway, cloud):
    queue = Queue(tenant, await cloud.account(), gateway)
    ticket, file = await tenant.ticket(queue.account), await queue.add_file(PDF)
    chat = await tenant.schedule(ticket, mediaId=file["id"], fallbackTemplate=template("follow_up"))
    await queue.scheduled(chat, status="sent", fallbackUsed=True)
    assert [it.type for it in await queue.received(1)] == ["template"]
    assert (await queue.get(f"/tickets/{ticket.id}"))["lastMessage"]["mediaId"] is None


async def test_an_edit_adds_swaps_and_removes_the_file(queue):
    ticket = await queue.tenant.ticket(queue.account)
    pdf, png = await queue.add_file(PDF), await queue.add_file(PNG, "a.png")
    chat = await queue.tenant.schedule(ticket, "", after=3600, mediaId=pdf["id"], signature=False)

    def edit(**changes):
        return queue.api.patch(f"/scheduled-messages/update/{chat['_id']}", json=changes)

    assert (await edit(mediaId=None)).json()["reason"] == "blank"
    assert data(await edit(mediaId=None, body="Text"))["mediaId"] is None
    assert data(await edit(mediaId=png["id"]))["fileName"] == "a.png"
    assert data(await edit(scheduledAt=in_seconds(0.5)))["mediaId"] == png["id"]
    [call] = await queue.received(1)
    assert (call.type, call.text, call.media.size) == ("image", "Text", len(PNG))


async def test_a_file_is_for_its_uploader_and_whoever_may_read_a_message_that_has_it(
    queue, stack, make_tenant
):
    tenant, page = queue.tenant, b"<html><script>alert(1)</script>"
    file = await queue.add_file(page, 'a"\r.html', "text/html")
    assert await queue.add_file(page, 'a"\r.html', "text/html") == file
    readers = {
        "colleague": tenant.client("bia", AGENT),
        "supervisor": tenant.client("caio", ["MESSAGE_SUPERVISE"]),
        "host": tenant.client("host", ["TENANT_ADMIN"]),
        "stranger": (await make_tenant(stack)).api,
    }

    async def who_reads():
        answers = {name: await it.get(f"/media/{file['id']}") for name, it in readers.items()}
        return [name for name, it in answers.items() if it.status_code != 404]

    own = await queue.api.get(f"/media/{file['id']}")
    assert (own.content, own.headers["content-type"]) == (page, "text/html")
    assert own.headers["content-disposition"].startswith("attachment; filename*=UTF-8''a%")
    assert "sandbox" in own.headers["content-security-policy"]
    assert await who_reads() == []
    ticket = await tenant.ticket()
    request = {"ticketId": ticket.id, "mediaId": file["id"], "scheduledAt": in_seconds(60)}
    taken = await readers["colleague"].post("/scheduled-messages/create", json=request)
    assert (*refusal(taken), taken.json()["reason"]) == (404, "notFound", "unknownMedia")

    await queue.pause()
    await queue.post("/whatsapp/send-media", number=fresh_number(), media_id=file["id"])
    assert await who_reads() == ["supervisor"]
    note = await tenant.schedule(ticket, messageType="note", mediaId=file["id"])
    await queue.scheduled(note, status="sent")
    assert await who_reads() == ["supervisor", "host"]
    await queue.post("/whatsapp/accounts/main/transfer", ownerUserId="bia")
    assert await who_reads() == ["colleague", "supervisor", "host"]


@pytest.mark.parametrize(
    ("request_parts", "reason"),
    [
        ({"json": {"file": "abcd"}}, "fileRequired"),
        ({"files": {"file": (None, "text")}}, "fileRequired"),
        ({"files": {"file": ("a.pdf", b"")}}, "emptyFile"),
        ({"files": {"upload": ("a.pdf", PDF)}}, "unknownField"),
        ({"files": {"file": ("a" * 300, PDF)}}, "tooLong"),
    ],
)
async def test_a_wrong_upload_is_refused_with_its_cause(tenant, request_parts, reason):
    answer = await tenant.api.post("/media", **request_parts)
    assert (answer.status_code, answer.json()["reason"]) == (400, reason)
