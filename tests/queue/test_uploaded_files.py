import os

from tests.queue.steps import arrivals
from tests.support.files import OGG, encoded
from tests.support.tenant import NOT_SUPERVISING, data, fresh_number, in_seconds, refusal


async def test_an_author_gets_back_the_bytes_of_an_upload_and_no_browser_runs_them(tenant):
    await tenant.account()
    content = b"<html>" + os.urandom(2_500_000)
    request = {"number": fresh_number(), "media": encoded(content), "media_type": "document"}
    request |= {"mime_type": "text/html", "send_at": in_seconds(3600)}
    job = data(await tenant.api.post("/whatsapp/send-media", json=request))
    path = f"/whatsapp/queue/{job['id']}/media"

    answer = await tenant.api.get(path)

    assert (answer.content, job["media_size"]) == (content, len(content))
    assert answer.headers["content-type"] == "application/octet-stream"
    assert answer.headers["content-disposition"] == "attachment"
    assert refusal(await tenant.client("colleague", NOT_SUPERVISING).get(path)) == (404, "notFound")
    text = await tenant.enqueue()
    assert refusal(await tenant.api.get(f"/whatsapp/queue/{text['id']}/media")) == (404, "notFound")


async def test_a_recordings_name_stays_on_its_job_and_does_not_reach_the_phone(tenant, gateway):
    account = await tenant.account()
    request = {"number": fresh_number(), "audio": encoded(OGG), "file_name": "welcome.ogg"}
    job = data(await tenant.api.post("/whatsapp/send-audio", json=request))

    [call] = await arrivals(gateway, account, 1)
    assert (job["file_name"], call.media.file_name) == ("welcome.ogg", None)
