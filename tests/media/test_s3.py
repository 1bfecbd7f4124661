"""Files in an S3 store, on a stack that prunes all the time."""

import random
from hashlib import sha256

import psutil
import pytest

from recado.contracts.limits import MIB
from tests.campaigns.fixtures import queue
from tests.operations.support import recado, sql
from tests.support.files import PDF, encoded
from tests.support.s3 import running_s3
from tests.support.stacks import quick_stack
from tests.support.tenant import data, fresh_number, in_seconds, refusal
from tests.support.waiting import eventually

__all__ = ["queue"]

SEND = "/whatsapp/send-media"


@pytest.fixture(scope="module")
async def s3(tmp_path_factory):
    async with running_s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
async def stack(infrastructure, tmp_path_factory, s3, listed):
    environment = s3.environment | {
        "RECADO_MEDIA_HOSTS": listed.address,
        "RECADO_PRUNE_SECONDS": "0.5",
        "RECADO_TENANT_MEDIA_MIB": "70",
        "RECADO_SEND_TIMEOUT_SECONDS": "30",
        "RECADO_STALE_CLAIM_SECONDS": "60",
    }
    directory, replicas = tmp_path_factory.mktemp("s3-stack"), {"notifier": 0}
    async with quick_stack(
        directory, infrastructure, environment=environment, replicas=replicas
    ) as it:
        yield it


def pdf_of(size):
    """Each test's files have sizes of their own, by which their objects are told apart."""
    return PDF + random.Random(size).randbytes(size - len(PDF))


async def stored(s3, size):
    return [key for key, its in (await s3.objects()).items() if its == size]


async def until_gone(s3, size):
    async def is_gone():
        return not await stored(s3, size)

    await eventually(is_gone)


async def test_the_largest_file_streams_through_the_bucket_and_counts_in_the_quota(
    stack, queue, s3
):
    await queue.add_file(pdf_of(6 * MIB - 1), client=queue.tenant.client("first"))
    api, content = psutil.Process(stack.service("scheduler-api").pid), pdf_of(64 * MIB)
    before = peak_memory(api)
    file = await queue.add_file(content)
    assert (await queue.api.get(f"/media/{file['id']}")).content == content
    assert peak_memory(api) - before < 32 * MIB
    assert len(await stored(s3, len(content))) == 1
    assert await sql(stack.database_url, "SELECT FROM file_part") == []

    over = await queue.api.post("/media", files={"file": ("a.pdf", pdf_of(1001))})
    assert refusal(over) == (429, "quotaExceeded")
    assert await stored(s3, 1001) == []


def peak_memory(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


async def test_uploaded_and_fetched_files_are_sent_from_it_and_erased_from_it(queue, s3, listed):
    number, sizes = fresh_number(), (1_000_002, 1003, 1004, 1005, 1006)
    by_id, as_base64, by_url, replaced, on_ticket = map(pdf_of, sizes)
    await queue.post(SEND, number=number, media_id=(await queue.add_file(by_id))["id"])
    for media in (encoded(as_base64), listed.url("/a.pdf", by_url)):
        await queue.post(SEND, number=number, media=media, media_type="document")
    digests = [sha256(it).hexdigest() for it in (by_id, as_base64, by_url)]
    assert [call.media.sha256 for call in await queue.received(3)] == digests
    ticket, first = (
        await queue.tenant.ticket(queue.account, number=number),
        await queue.add_file(replaced),
    )
    chat = await queue.tenant.schedule(ticket, after=3600, mediaId=first["id"])
    edit = {"mediaId": (await queue.add_file(on_ticket))["id"]}
    data(await queue.api.patch(f"/scheduled-messages/update/{chat['_id']}", json=edit))
    assert set(sizes) <= {*(await s3.objects()).values()}

    data(await queue.api.delete(f"/contacts/{number}"))
    assert set(sizes).isdisjoint((await s3.objects()).values())
    assert (await queue.api.get(f"/media/{first['id']}")).status_code == 404


async def test_retention_and_a_tenants_erasure_empty_it(stack, queue, s3):
    file, unused = await queue.add_file(pdf_of(1007)), await queue.add_file(pdf_of(1008))
    await queue.job(
        await queue.post(SEND, number=fresh_number(), media_id=file["id"]), status="sent"
    )
    await queue.tenant.configure(retentionDays=1e-6)
    await until_gone(s3, file["size"])
    assert await stored(s3, unused["size"])
    await recado(stack, "erase-tenant", queue.tenant.id, "--yes")
    assert await stored(s3, unused["size"]) == []


async def test_what_no_message_needs_is_pruned_and_nothing_of_another_system(stack, queue, s3):
    unused, waiting, posted, lost = [await queue.add_file(pdf_of(it)) for it in range(1009, 1013)]
    await queue.post(SEND, number=fresh_number(), media_id=waiting["id"], send_at=in_seconds(3600))
    note = await queue.tenant.schedule(await queue.tenant.ticket(), mediaId=posted["id"])
    await queue.scheduled(note, status="sent")
    # This is what a restore does to a file that came after its backup.
    await sql(stack.database_url, "DELETE FROM upload WHERE size = $1", lost["size"])

    dispatcher = stack.service("dispatcher")
    await dispatcher.kill()
    dispatcher.environment["RECADO_MEDIA_RETENTION_DAYS"] = "1e-6"
    await dispatcher.start()
    for file in (unused, lost):
        await until_gone(s3, file["size"])
        assert (await queue.api.get(f"/media/{file['id']}")).status_code == 404
    for file in (waiting, posted):
        assert (await queue.api.get(f"/media/{file['id']}")).content == pdf_of(file["size"])
    assert "of-another-system" in await s3.objects()
    await dispatcher.kill()
    del dispatcher.environment["RECADO_MEDIA_RETENTION_DAYS"]
    await dispatcher.start()


async def test_a_file_whose_object_is_gone_fails_and_can_be_uploaded_again(queue, s3):
    file = await queue.add_file(content := pdf_of(1013))
    await s3.store.delete_async(await stored(s3, 1013))
    job = await queue.post(SEND, number=fresh_number(), media_id=file["id"])
    await queue.job(job, status="failed", error_code="media_unavailable")
    assert await queue.add_file(content) == file
    await queue.post(f"/whatsapp/queue/{job['id']}/retry")
    await queue.job(job, status="sent")


async def test_its_outage_holds_up_only_messages_with_files_and_loses_none(stack, queue, s3):
    assert "ok    Media" in await recado(stack, "doctor")
    file = await queue.add_file(pdf_of(1014))
    await s3.process.kill()
    job = await queue.post(SEND, number=fresh_number(), media_id=file["id"])
    campaign = await queue.campaign(30, "", media_id=file["id"], kind="individual")
    await queue.job(await queue.tenant.enqueue("text", kind="due_notice"), status="sent")
    await queue.job(job, blocked_by="fetching_media", attempts=0)
    upload = await queue.api.post("/media", files={"file": ("a.pdf", pdf_of(1015))})
    assert (upload.status_code, "media store" in upload.json()["detail"]) == (503, True)
    assert "FAIL  Media" in await recado(stack, "doctor", status=1)

    await s3.process.start()
    await queue.job(job, status="sent", attempts=1)
    await queue.progress(campaign, sent=30)
    assert len(await queue.received(32)) == 32
