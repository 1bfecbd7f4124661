"""No field of a new campaign is dropped unseen."""

import pytest

from tests.campaigns.queues import CAMPAIGNS
from tests.support.tenant import data, refusal

FILE = ("list.csv", b"Phone\n11999990001\n")
FORM = [("name", (None, "Offers")), ("message", (None, "Hello")), ("file", FILE)]
BODY = {"name": "Offers", "message": "Hello", "recipients": [{"number": "11999990001"}]}
PICTURE = ("offer.png", b"\x89PNG\r\n\x1a\n", "image/png")


def text(name, value):
    return name, (None, value)


def fault_of(answer):
    assert refusal(answer) == (400, "invalidRequest")
    error = answer.json()
    assert error["params"]["field"] in error["detail"]
    return error["reason"], error["params"]["field"]


@pytest.mark.parametrize(
    ("parts", "reason", "field"),
    [
        ([text("layout", "offer")], "unknownField", "layout"),
        ([text("sendAt", "")], "unknownField", "sendAt"),
        ([("media", PICTURE), ("image", PICTURE)], "unknownField", "image"),
        ([("file", FILE)], "repeatedPart", "file"),
        ([text("dry_run", "true"), text("dry_run", "false")], "repeatedPart", "dry_run"),
        ([("media", PICTURE), text("media", "AAAA")], "repeatedPart", "media"),
        ([("send_at", ("time.txt", b"2099-01-05T09:00"))], "textRequired", "send_at"),
        ([text("media_type", "image")], "mediaRequired", "media_type"),
        ([text("media", ""), text("file_name", "a.pdf")], "mediaRequired", "file_name"),
        ([text("recurrence", "monthly")], "objectRequired", "recurrence"),
        ([text("encoding", "klingon")], "unknownEncoding", "encoding"),
        ([text("number_column", "Número".encode("latin-1"))], "notText", "number_column"),
    ],
)
async def test_a_part_that_would_go_unused_is_named(queue, parts, reason, field):
    assert fault_of(await queue.api.post(CAMPAIGNS, files=FORM + parts)) == (reason, field)
    await queue.stats(total=0)


@pytest.mark.parametrize(
    ("fields", "reason", "field"),
    [
        ({"mime_type": "image/png"}, "mediaRequired", "mime_type"),
        ({"encoding": "cp850"}, "encodingNeedsCsv", "encoding"),
    ],
)
async def test_a_json_field_that_would_go_unused_is_named(queue, fields, reason, field):
    assert fault_of(await queue.api.post(CAMPAIGNS, json=BODY | fields)) == (reason, field)


@pytest.mark.parametrize("in_body", [True, False])
async def test_dry_run_must_agree_between_the_query_and_the_body(queue, in_body):
    form = [*FORM, text("dry_run", str(in_body))]
    for request in ({"files": form}, {"json": BODY | {"dry_run": in_body}}):
        answer = await queue.api.post(CAMPAIGNS, params={"dry_run": not in_body}, **request)
        assert fault_of(answer) == ("dryRunDiffers", "dry_run")
        answer = await queue.api.post(CAMPAIGNS, params={"dry_run": int(in_body)}, **request)
        assert data(answer)["dry_run"] is in_body


async def test_an_empty_dry_run_is_not_taken_for_false(queue):
    answer = await queue.api.post(CAMPAIGNS, files=[*FORM, text("dry_run", "")])
    assert (refusal(answer), "dry_run" in answer.json()["detail"]) == (
        (400, "invalidRequest"),
        True,
    )


async def post_raw(queue, *parts, ending="--b--\r\n"):
    parts = (
        'name="name"\r\n\r\nOffers',
        'name="message"\r\n\r\nHello',
        'name="file"; filename="list.csv"\r\n\r\n11999990001',
        *parts,
    )
    body = "".join(f"--b\r\nContent-Disposition: form-data; {part}\r\n" for part in parts) + ending
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    return await queue.api.post(CAMPAIGNS, content=body, headers=headers)


async def test_a_form_that_is_cut_short_sends_nothing(queue):
    answer = await post_raw(queue, 'name="dry_run"\r\n\r\ntrue', ending="")
    assert (answer.status_code, answer.json()["reason"]) == (400, "invalidForm")
    await queue.stats(total=0)


async def test_a_browsers_untouched_fields_are_absent(queue):
    data(await post_raw(queue, 'name="send_at"\r\n\r\n', 'name="media"; filename=""\r\n\r\n'))
    assert [(call.text, call.media) for call in await queue.received(1)] == [("Hello", None)]


async def test_media_without_a_file_name_is_sent(queue):
    data(await post_raw(queue, 'name="media"; filename=""\r\n\r\n%PDF-1.7'))
    assert [call.type for call in await queue.received(1)] == ["document"]


async def test_number_column_counts_in_json_too(queue):
    recipients = [{"number": "11999990001", "buyer": "11999990002"}]
    report = await queue.post(CAMPAIGNS, **BODY | {"recipients": recipients}, number_column="buyer")
    assert [it["number"] for it in report["samples"]] == ["5511999990002"]
