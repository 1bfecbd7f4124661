import asyncio
import hashlib
import json
from datetime import datetime

from tests.queue.steps import arrivals, get, post, until
from tests.scheduled.steps import seconds_of
from tests.support.files import OGG, encoded
from tests.support.inbox import includes
from tests.support.tenant import NOT_SUPERVISING, data, fresh_number, in_seconds, refusal


async def test_a_job_has_every_field_and_leaves_unsigned(tenant, gateway):
    account, socket, number = await tenant.account(), await tenant.listen(), fresh_number()

    answer = await tenant.api.post(
        "/whatsapp/send-message", json={"number": number, "message": "Oi"}
    )

    job = data(answer)
    assert answer.status_code == 201
    expected = {"account_id": "main", "type": "text", "kind": "individual", "message": "Oi"}
    expected |= {"number": number, "status": "pending", "attempts": 0, "unconfirmed": False}
    expected |= dict.fromkeys(
        ["sent_at", "error_message", "cancel_reason", "gateway_message_id", "campaign_id"]
    )
    assert {name: job[name] for name in expected} == expected
    sent = await until(tenant, f"queue/{job['id']}", status="sent", attempts=1)
    [call] = await gateway.calls(account.instance)
    assert (call.text, call.gateway_id) == ("Oi", sent["gateway_message_id"])
    assert seconds_of(job["created_at"]) <= call.began_at <= seconds_of(sent["sent_at"])
    await socket.wait_for("whatsapp_job_updated", status="sent")
    assert [frame["data"] for frame in socket.received] == [
        {
            "id": job["id"],
            "account_id": "main",
            "status": status,
            "error_message": None,
            "error_code": None,
        }
        for status in ("pending", "sent")
    ]


async def test_send_at_is_a_lower_bound_and_holds_up_no_other_job(tenant, gateway):
    account = await tenant.account()
    await tenant.enqueue("Next hour", send_at=in_seconds(3600))
    await tenant.enqueue("Overdue", send_at=in_seconds(-3600))
    soon = in_seconds(0.5)
    await tenant.enqueue("Soon", send_at=soon)

    overdue, call = await arrivals(gateway, account, 2)

    assert (overdue.text, call.text) == ("Overdue", "Soon")
    assert call.began_at >= datetime.fromisoformat(soon).timestamp()


async def test_media_and_audio_arrive_whole_and_their_bytes_stay_out_of_events(tenant, gateway):
    account, events, number = await tenant.account(), await tenant.events(), fresh_number()
    content = OGG * 6000
    text, digest = encoded(content), hashlib.sha256(content).hexdigest()
    document = {"media_type": "document", "mime_type": "application/pdf", "file_name": "bill.pdf"}

    jobs = [
        await post(
            tenant, "send-media", number=number, media=text, media_type="image", caption="Look"
        ),
        await post(tenant, "send-media", number=number, media=text, kind="due_notice", **document),
        await post(tenant, "send-audio", number=number, audio=text, kind="remarketing"),
    ]

    assert [(job["type"], job["kind"]) for job in jobs] == [
        ("media", "individual"),
        ("media", "due_notice"),
        ("audio", "remarketing"),
    ]
    picture, bill, audio = await arrivals(gateway, account, 3)
    assert (picture.type, picture.text, picture.media.sha256) == ("image", "Look", digest)
    assert (bill.type, bill.media.sha256) == ("document", digest)
    assert (bill.media.mime_type, bill.media.file_name) == ("application/pdf", "bill.pdf")
    assert (audio.type, audio.media.sha256) == ("audio", digest)
    await events.wait_for("MessageSent", subject=jobs[-1]["id"])
    assert text[:64] not in json.dumps(events.received)


async def test_media_that_is_neither_a_public_url_nor_base64_is_refused(tenant, stack):
    await tenant.account()
    for source, code in [
        (f"{stack.gateway_url}/picture.png", "mediaUrlNotAllowed"),
        ("ftp://files.example/picture.png", "mediaUrlNotAllowed"),
        ("not base64!", "invalidRequest"),
    ]:
        for route, fields in [
            ("send-media", {"media": source, "media_type": "image"}),
            ("send-audio", {"audio": source}),
        ]:
            answer = await tenant.api.post(
                f"/whatsapp/{route}", json={"number": fresh_number(), **fields}
            )
            assert refusal(answer) == (400, code)
    assert (await get(tenant, "queue/stats"))["total"] == 0


async def test_numbers_as_people_write_them_reach_the_right_recipient(stack, make_tenant, gateway):
    international = {
        "+55 (11) 99999-0000": "5511999990000",
        "5511999990000": "5511999990000",
        5511999990000: "5511999990000",
        "551199990000": "551199990000",
        "+52 1 55 1234 5678": "5215512345678",
        "+54 9 11 2345-6789": "5491123456789",
        "120363025246125486@g.us": "120363025246125486@g.us",
        "123456789012345@lid": "123456789012345@lid",
    }
    bare = {"5215512345678": "5215512345678", "5491123456789": "5491123456789"}
    brazilian = {"(51) 99999-0000": "5551999990000", "11.99999.0000": "5511999990000"}
    await gateway.true_jid("120363025246125486@g.us")

    async def check(country, numbers):
        tenant = await make_tenant(stack)
        await tenant.configure(defaultCountry=country)
        account = await tenant.account()
        for written in numbers:
            await tenant.enqueue(number=written)
        await until(tenant, "queue/stats", pending=0, processing=0)
        assert [call.number for call in await gateway.calls(account.instance)] == [
            it if "@" in it else f"{it}@s.whatsapp.net" for it in numbers.values()
        ]

    await asyncio.gather(check(None, international | bare), check("BR", international | brazilian))


async def test_a_number_is_never_guessed(tenant):
    await tenant.account()
    for country, number, code in [
        (None, "(51) 99999-0000", "countryRequired"),
        ("BR", "5215512345678", "invalidNumber"),
        ("BR", "+55 11 9999", "invalidNumber"),
        ("BR", "call me", "invalidNumber"),
    ]:
        await tenant.configure(defaultCountry=country)
        request = {"number": number, "message": "Hello"}
        assert refusal(await tenant.api.post("/whatsapp/send-message", json=request)) == (400, code)


async def test_the_routes_act_on_the_account_that_the_caller_owns(tenant):
    assert refusal(await tenant.api.get("/whatsapp/queue")) == (404, "accountNotFound")
    await tenant.account("theirs", owner="colleague")
    first = await tenant.account("first")
    assert (await tenant.enqueue())["account_id"] == "first"
    await tenant.account("second")

    assert refusal(await tenant.api.post("/whatsapp/queue/pause")) == (400, "accountAmbiguous")
    agent = tenant.client(permissions=NOT_SUPERVISING)
    answer = await agent.post("/whatsapp/queue/pause?account_id=theirs")
    assert refusal(answer) == (404, "accountNotFound")
    data(await tenant.api.post("/whatsapp/queue/pause?account_id=second"))
    assert includes(
        {account["id"]: account for account in (await get(tenant, "accounts"))["results"]},
        {
            "first": {"instance": first.instance, "pauseReason": None},
            "second": {"pauseReason": "manual"},
        },
    )
    assert len((await get(tenant, "accounts"))["results"]) == 2


async def test_the_queues_settings_have_defaults_and_keep_min_below_max(tenant):
    binding = {"instance": f"instance-of-{tenant.id}", "ownerUserId": "agent"}
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
    defaults = {"whatsapp_delay_min": 5, "whatsapp_delay_max": 15}
    defaults |= {"whatsapp_pause_on_disconnect": True, "whatsapp_queue_enabled": True}
    for wrong in (16, -1, "5", None):
        answer = await tenant.api.patch("/whatsapp/settings", json={"whatsapp_delay_min": wrong})
        assert refusal(answer) == (400, "invalidRequest")
    assert includes(await get(tenant, "settings"), defaults)

    data(await tenant.api.patch("/whatsapp/settings", json={"whatsapp_delay_min": 0.5}))

    assert includes(await get(tenant, "settings"), defaults | {"whatsapp_delay_min": 0.5})


async def test_an_idempotency_key_makes_one_job_or_campaign(tenant):
    await tenant.account(whatsapp_queue_enabled=False)
    number = fresh_number()
    for route, request in {
        "send-message": {"number": number, "message": "Hello"},
        "send-audio": {"number": number, "audio": encoded(OGG)},
        "campaigns": {"name": "Sale", "message": "Hello", "recipients": [{"number": number}]},
    }.items():
        path, key = f"/whatsapp/{route}", {"Idempotency-Key": route}
        repeats = (tenant.api.post(path, json=request, headers=key) for _ in range(4))
        [(status, _)] = {(it.status_code, it.text) for it in await asyncio.gather(*repeats)}
        assert status == 201
        other = await tenant.api.post(path, json=request | {"kind": "due_notice"}, headers=key)
        assert refusal(other) == (409, "idempotencyConflict")
    assert (await get(tenant, "queue/stats"))["total"] == 3


async def test_only_a_failed_job_can_be_sent_again(tenant, gateway):
    account = await tenant.account()
    await gateway.fault("server_error", account.instance, times=3)
    path = f"queue/{(await tenant.enqueue())['id']}"
    assert (await until(tenant, path, status="failed", attempts=3))["error_message"]

    await post(tenant, f"{path}/retry")

    await until(tenant, path, status="sent", error_message=None)
    assert refusal(await tenant.api.post(f"/whatsapp/{path}/retry")) == (404, "notFailed")
    assert len(await gateway.received(account.instance)) == 1
