"""The simulated Cloud API, checked with pywa, a client that recado's authors did not write."""

import asyncio
import base64
import hashlib
import json
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import pywa_async
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from pywa import errors
from pywa_async import handlers, types
from pywa_async.types import templates

from recado.devstack.gateway.addresses import user_id_of
from recado.devstack.gateway.control import GatewayControl
from recado.devstack.gateway.server import SimulatedGateway
from tests.support.waiting import eventually

BUSINESS, NUMBER, OTHER_NUMBER = "900", "101", "102"
ANA = "5511987654321"
PT = templates.TemplateLanguage.PORTUGUESE_BR

pytestmark = pytest.mark.filterwarnings("error::pywa.errors.PywaUnknownEnumMemberWarning")


@pytest.fixture
async def simulator():
    async with SimulatedGateway(key="key", host="127.0.0.1") as running:
        yield running


@pytest.fixture
async def control(simulator):
    async with GatewayControl(simulator.url) as control:
        await control.cloud_business(
            BUSINESS, access_token="token", app_secret="secret", numbers=[NUMBER, OTHER_NUMBER]
        )
        await control.open_window(NUMBER, ANA)
        yield control


@pytest.fixture
async def wa(simulator, control):
    async def stay_on_the_simulator(request):
        assert str(request.url).startswith(simulator.cloud_url)

    hooks = {"request": [stay_on_the_simulator]}
    async with httpx.AsyncClient(trust_env=False, verify=False, event_hooks=hooks) as session:
        client = pywa_async.WhatsApp(
            NUMBER,
            "token",
            session=session,
            server=None,
            waba_id=BUSINESS,
            app_secret="secret",
            verify_token="verify",
        )
        # pywa has just put Meta's address on the session.
        session.base_url = simulator.cloud_url
        yield client


@pytest.fixture
async def graph(simulator, control):
    headers = {"Authorization": "Bearer token"}
    async with httpx.AsyncClient(
        base_url=simulator.cloud_url, headers=headers, trust_env=False, verify=False
    ) as client:
        yield client


class Receiver:
    """Hands each webhook to pywa, answering with `statuses` and then as pywa says."""

    def __init__(self, wa):
        self.wa = wa
        self.posts = []
        self.statuses = []
        self.updates = asyncio.Queue()

        async def keep(_, update):
            self.updates.put_nowait(update)

        kinds = (
            handlers.MessageHandler,
            handlers.MessageStatusHandler,
            handlers.CallbackButtonHandler,
            handlers.UserMarketingPreferencesHandler,
            handlers.TemplateStatusUpdateHandler,
            handlers.AccountUpdateHandler,
        )
        wa.add_handlers(*(kind(keep) for kind in kinds))

    async def handle(self, request):
        if request.method == "GET":
            token, challenge = request.query["hub.verify_token"], request.query["hub.challenge"]
            text, status = await self.wa.webhook_challenge_handler(token, challenge)
            return web.Response(text=text, status=status)
        body = await request.read()
        if await self.wa.webhook_update_validator(body, request.headers["X-Hub-Signature-256"]):
            self.updates.put_nowait("forged")
            return web.Response()
        self.posts.append((request.path, body))
        if self.statuses:
            return web.Response(status=self.statuses.pop(0))
        text, status = await self.wa.webhook_update_handler(body)
        return web.Response(text=text, status=status)

    async def next(self):
        return await asyncio.wait_for(self.updates.get(), 5)


@pytest.fixture
async def receiver(wa, control):
    receiver = Receiver(wa)
    async with RawTestServer(receiver.handle, host="127.0.0.1") as server:
        receiver.url = str(server.make_url("/"))
        await control.cloud_business(BUSINESS, webhook_url=receiver.url, verify_token="verify")
        yield receiver


def send_template(wa, name, *params, **options):
    return wa.send_template(f"+{ANA}", name, PT, list(params), **options)


def body(*positional, **named):
    return templates.BodyText.params(*positional, **named)


def text_to(to):
    return {"messaging_product": "whatsapp", "to": to, "text": {"body": "olá"}}


async def test_a_text_and_a_quote_are_listed_with_evolutions_calls(wa, control):
    first = await wa.send_message(f"+{ANA}", "olá", tracker="claim")
    await wa.send_message(f"+{ANA}", "de novo", reply_to_message_id=first.id)

    one, two = await control.received(NUMBER)
    assert (one.jid, one.text, one.status) == (f"{ANA}@s.whatsapp.net", "olá", 200)
    assert (one.gateway_id, one.callback_data) == (first.id, "claim")
    assert ANA.encode() in base64.b64decode(first.id.removeprefix("wamid."))
    assert (two.quoted_id, two.quoted_from_me) == (first.id, True)


async def test_media_goes_by_upload_or_by_link(wa, control):
    await wa.send_image(f"+{ANA}", b"picture", caption="veja", mime_type="image/png")
    await wa.send_document(f"+{ANA}", b"%PDF", filename="a.pdf", mime_type="application/pdf")
    await wa.send_voice(f"+{ANA}", b"OggS", mime_type="audio/ogg")
    await wa.send_audio(f"+{ANA}", b"ID3", mime_type="audio/mpeg")
    await wa.send_video(f"+{ANA}", "http://127.0.0.1/a.mp4")

    image, document, voice, audio, video = await control.received(NUMBER)
    assert (image.type, image.text) == ("image", "veja")
    assert image.media.sha256 == hashlib.sha256(b"picture").hexdigest()
    assert document.media.file_name == "a.pdf"
    assert (voice.media.is_voice_note, audio.media.is_voice_note) == (True, False)
    assert video.media.url == "http://127.0.0.1/a.mp4"


async def test_a_wrong_file_is_refused_at_the_upload_or_fails_later(wa, receiver):
    with pytest.raises(errors.MediaUploadError):
        await wa.send_image(f"+{ANA}", bytes(5 * 2**20 + 1), mime_type="image/png")
    with pytest.raises(errors.WhatsAppError, match="image/gif"):
        await wa.send_image(f"+{ANA}", b"GIF", mime_type="image/gif")
    await wa.send_image(f"+{ANA}", b"RIFF", mime_type="image/webp")
    assert isinstance((await receiver.next()).error, errors.MediaUploadError)


async def test_templates_are_filled_in_and_need_no_window(wa, control):
    await control.close_window(NUMBER, ANA)
    reply = templates.QuickReplyButton.params(callback_data="yes", index=0)
    track = templates.URLButton.params(url_variable="A17", index=1)
    coupon = templates.CopyCodeButton.params(coupon_code="DEZ", index=0)
    image = templates.HeaderImage.params(image=b"picture", mime_type="image/png")
    invoice = templates.HeaderDocument.params(document="http://127.0.0.1/a.pdf", filename="a.pdf")

    await send_template(wa, "order_update", body("Ana", "A17"))
    await send_template(wa, "appointment_reminder", body(time="9:00", first_name="Ana"), reply)
    await send_template(
        wa, "order_tracking", templates.HeaderText.params("A17"), body("Ana"), track
    )
    await send_template(wa, "coupon", body("10%"), coupon)
    await send_template(wa, "photo_offer", image, body("Ana"))
    await send_template(wa, "invoice", invoice, body("maio"))

    order, reminder, _, _, photo, invoiced = await control.received(NUMBER)
    assert order.text == "Olá Ana, seu pedido A17 foi enviado."
    assert (order.template["name"], order.template["language"]) == ("order_update", "pt_BR")
    assert reminder.text == "Olá Ana, seu horário é 9:00. Confirma?"
    assert (photo.media.size, invoiced.media.file_name) == (7, "a.pdf")


async def test_a_wrong_template_send_raises_pywas_own_error(wa, control):
    for error, name, *params in [
        (errors.TemplateNotExists, "hello_world"),
        (errors.TemplateNotExists, "new_collection", body("Ana")),
        (errors.TemplateParamCountMismatch, "order_update", body("Ana")),
        (errors.TemplateParamFormatMismatch, "photo_offer", body("Ana")),
        (errors.MissingRequiredParameter, "coupon", body("10%")),
        (errors.TemplateTextTooLong, "promotion", body("a" * 1024)),
        (errors.WhatsAppError, "promotion", body("two\nlines")),
        (errors.WhatsAppError, "appointment_reminder", body("Ana", "9:00")),
    ]:
        with pytest.raises(error):
            await send_template(wa, name, *params)
    assert [call.error_code for call in await control.calls(NUMBER)][-2:] == [100, 100]
    assert not await control.received(NUMBER)


async def test_templates_are_listed_in_pages(wa, control):
    await control.add_template(BUSINESS, "thanks", "Obrigado, {{name}}!")
    pages = await wa.get_templates(pagination=types.Pagination(limit=5))
    assert len(pages) == 5

    listed = {(it.name, it.language.value): it for it in await pages.all()}
    assert len(listed) == 12
    assert listed["thanks", "pt_BR"].parameter_format == templates.ParamFormat.NAMED
    assert listed["new_collection", "pt_BR"].status == templates.TemplateStatus.PENDING
    assert isinstance(listed["order_tracking", "pt_BR"].components[0], templates.HeaderText)


async def test_a_templates_new_status_is_announced_and_stops_it(wa, control, receiver):
    for status, error in [("PAUSED", errors.TemplatePaused), ("DISABLED", errors.TemplateDisabled)]:
        await control.set_template_status(BUSINESS, "promotion", status)
        update = await receiver.next()
        assert (update.template_name, update.new_status.value) == ("promotion", status)
        with pytest.raises(error):
            await send_template(wa, "promotion", body("Ana"))


async def test_statuses_carry_the_callback_data_and_can_beat_the_answer(wa, control, receiver):
    await control.configure(auto_receipts=["DELIVERY_ACK", "READ"], webhook_early=True)
    sent = await wa.send_message(f"+{ANA}", "olá", tracker="claim")

    assert len(receiver.posts) == 3
    statuses = [await receiver.next() for _ in range(3)]
    assert {it.status.value for it in statuses} == {"sent", "delivered", "read"}
    assert {(it.id, it.tracker, it.from_user.wa_id) for it in statuses} == {(sent.id, "claim", ANA)}


async def test_inbound_messages_are_escaped_signed_and_parsed(control, receiver):
    await control.inbound(NUMBER, ANA, "não 👍 a/b")
    assert (await receiver.next()).text == "não 👍 a/b"
    assert rb"n\u00e3o \ud83d\udc4d a\/b" in receiver.posts[0][1]

    await control.inbound(NUMBER, ANA, "Confirmar", button="yes", quoted_id="wamid.A")
    tap = await receiver.next()
    assert (tap.title, tap.data, tap.reply_to_message.id) == ("Confirmar", "yes", "wamid.A")

    await control.inbound(NUMBER, ANA, "", message={"location": {"latitude": 1, "longitude": 2}})
    assert (await receiver.next()).location.longitude == 2

    await control.account_update(
        BUSINESS, "ACCOUNT_VIOLATION", violation_info={"violation_type": "SCAM"}
    )
    assert (await receiver.next()).event.value == "ACCOUNT_VIOLATION"

    await control.cloud_business(BUSINESS, app_secret="another")
    await control.inbound(NUMBER, ANA, "oi")
    assert await receiver.next() == "forged"


async def test_a_contact_known_only_by_a_user_id_can_be_answered(wa, control, receiver):
    await control.inbound(NUMBER, ANA, "oi", addressing="user_id")
    user = (await receiver.next()).from_user
    assert (user.bsuid, user.wa_id) == (user_id_of(ANA), None)

    await wa.send_message(user.bsuid, "olá")
    assert (await receiver.next()).from_user.wa_id is None
    [call] = await control.received(NUMBER)
    assert (call.user_id, call.jid) == (user.bsuid, f"{ANA}@s.whatsapp.net")
    assert not [post for _, post in receiver.posts if ANA.encode() in post]


async def test_the_window_counts_from_the_contacts_own_time(wa, control, receiver):
    await control.close_window(NUMBER, ANA)
    await control.inbound(NUMBER, ANA, "oi", at=datetime.now(UTC) - timedelta(hours=25))
    await receiver.next()
    await wa.send_message(f"+{ANA}", "late", tracker="claim")
    failed = await receiver.next()
    assert isinstance(failed.error, errors.ReEngagementMessage)
    assert failed.tracker == "claim"

    await control.configure(window_error="answer")
    with pytest.raises(errors.ReEngagementMessage):
        await wa.send_message(f"+{ANA}", "late")

    await control.inbound(NUMBER, ANA, "oi", at=datetime.now(UTC) - timedelta(hours=23))
    await wa.send_message(f"+{ANA}", "in time")
    assert [call.text for call in await control.received(NUMBER)] == ["in time"]


async def test_stopping_marketing_fails_only_marketing_templates(wa, control, receiver):
    await control.user_preferences(NUMBER, ANA, "stop")
    assert (await receiver.next()).value.value == "stop"
    await send_template(wa, "promotion", body("Ana"))
    assert isinstance((await receiver.next()).error, errors.UserStoppedMarketingMessages)

    await send_template(wa, "follow_up")
    await control.user_preferences(NUMBER, ANA, "resume")
    await send_template(wa, "promotion", body("Ana"))
    assert [call.received for call in await control.calls(NUMBER)] == [False, True, True]


async def test_a_number_without_its_plus_gets_the_senders_country_code(graph, control):
    await control.configure(window_enforced=False)
    await control.not_on_whatsapp("5521987654321")
    for to in ("+14155550123", "14155550123", "+5531987654321", "+5521987654321"):
        assert (await graph.post(f"/{NUMBER}/messages", json=text_to(to))).status_code == 200
    assert [(it.jid.partition("@")[0], it.error_code) for it in await control.calls(NUMBER)] == [
        ("14155550123", None),
        ("5514155550123", None),
        ("553187654321", None),
        ("5521987654321", 131026),
    ]


async def test_a_token_opens_only_its_own_business(wa, graph, control):
    await control.cloud_business("901", access_token="other", app_secret="other", numbers=["201"])
    for number in ("201", "999"):
        with pytest.raises(errors.WhatsAppError) as raised:
            await wa.send_message(f"+{ANA}", "olá", sender=number)
        assert (raised.value.code, raised.value.subcode) == (100, 33)
    assert (await graph.get("/901/message_templates")).json()["error"]["error_subcode"] == 33

    await control.cloud_business(BUSINESS, access_token="new")
    with pytest.raises(errors.ExpiredAccessToken):
        await wa.send_message(f"+{ANA}", "olá")


async def test_a_disconnected_number_is_blocked_and_its_inbound_waits(wa, control, receiver):
    assert [it.id for it in await wa.get_business_phone_numbers()] == [NUMBER, OTHER_NUMBER]
    await control.disconnect(NUMBER)
    await control.inbound(NUMBER, ANA, "oi")

    number = await wa.get_business_phone_number()
    assert (number.status, number.health_status["can_send_message"]) == ("DISCONNECTED", "BLOCKED")
    with pytest.raises(errors.WhatsAppError, match="133010"):
        await wa.send_message(f"+{ANA}", "olá")
    assert not receiver.posts

    await control.connect(NUMBER)
    assert (await receiver.next()).text == "oi"


async def test_the_pair_and_throughput_limits(wa, control):
    await control.configure(pair_burst=2)
    await wa.send_message(f"+{ANA}", "1")
    await wa.send_message(f"+{ANA}", "2")
    with pytest.raises(errors.TooManyMessages):
        await wa.send_message(f"+{ANA}", "3")

    await control.configure(pair_burst=None, throughput_per_second=1)
    sends = [wa.send_message(f"+{ANA}", "olá") for _ in range(5)]
    results = await asyncio.gather(*sends, return_exceptions=True)
    assert any(isinstance(result, errors.RateLimitHit) for result in results)


async def test_one_number_serves_its_sends_at_once(graph, control):
    await control.configure(latency_seconds=0.3, window_enforced=False)
    began = time.monotonic()
    await asyncio.gather(
        *(graph.post(f"/{NUMBER}/messages", json=text_to(f"+55119876500{n:02}")) for n in range(40))
    )
    assert len(await control.received(NUMBER)) == 40
    assert time.monotonic() - began < 40 * 0.3 / 2


async def test_a_chosen_error_comes_in_the_answer_or_later(wa, control, receiver):
    await control.fault("cloud_error", code=131057)
    with pytest.raises(errors.AccountInMaintenanceMode) as raised:
        await wa.send_message(f"+{ANA}", "olá")
    assert raised.value.raw_response.status_code == 500

    await control.fault("cloud_error", code=131042, later=True)
    await wa.send_message(f"+{ANA}", "olá")
    assert isinstance((await receiver.next()).error, errors.BusinessPaymentIssue)
    assert not await control.received(NUMBER)


async def test_the_clouds_own_faults_spare_evolution(http, control):
    await control.fault("cloud_error", code=131057)
    await http.post("/message/sendText/shop", json={"number": ANA, "text": "olá"})
    assert [call.fault for call in await control.received("shop")] == [None]


@pytest.mark.parametrize(("sent", "status"), [(True, "sent"), (False, "failed")])
async def test_a_held_template_goes_or_fails_later(wa, control, receiver, sent, status):
    await control.fault("held", seconds=0.01, sent=sent)
    answer = await send_template(wa, "promotion", body("Ana"))
    assert answer.status.value == "held_for_quality_assessment"
    assert (await receiver.next()).status.value == status


async def test_evolutions_faults_strike_a_cloud_number_too(graph, control, receiver):
    await control.configure(webhook_early=True)
    expected = [
        ("reset", True, None, True),
        ("reset", False, None, False),
        ("proxy", True, 502, True),
        ("answer", False, 502, False),
        ("slow", False, 200, True),
        ("late", False, 200, True),
        ("server_error", False, 500, False),
        ("timed_out", True, 503, True),
        ("database_error", False, 500, True),
        ("empty", False, 200, True),
        ("error_receipt", False, 200, False),
        ("lost", False, 200, False),
        ("cut", False, None, True),
        ("proxy_gives_up", False, 502, True),
    ]
    for kind, sent, _, _ in expected:
        await control.fault(kind, NUMBER, sent=sent, seconds=0)
        send = graph.post(f"/{NUMBER}/messages", json=text_to(f"+{ANA}"))
        await asyncio.gather(send, return_exceptions=True)

    async def each_left_its_trace():
        calls = await control.calls(NUMBER)
        outcomes = [(kind, status, received) for kind, _, status, received in expected]
        assert [(call.fault, call.status, call.received) for call in calls] == outcomes
        reported = sum(b'"status":"sent"' in post for _, post in receiver.posts)
        return reported == sum(call.received for call in calls)

    await eventually(each_left_its_trace)
    await control.configure(down="proxy")
    assert (await graph.get(f"/{NUMBER}")).status_code == 502


async def test_a_batch_holds_several_numbers_and_is_retried_until_200(control, receiver):
    await control.configure(webhook_batch_seconds=0.5, webhook_retry_seconds=0.01)
    receiver.statuses = [403, 204]
    await asyncio.gather(*(control.inbound(it, ANA, "oi") for it in (NUMBER, OTHER_NUMBER, NUMBER)))

    await eventually(lambda: len(receiver.posts) == 3)
    [post] = {post for _, post in receiver.posts}
    [entry] = json.loads(post)["entry"]
    values = [change["value"] for change in entry["changes"]]
    counts = {it["metadata"]["phone_number_id"]: len(it["messages"]) for it in values}
    assert counts == {NUMBER: 2, OTHER_NUMBER: 1}


async def test_an_override_needs_a_subscription_and_takes_only_messages(graph, control, receiver):
    path = f"/{BUSINESS}/subscribed_apps"
    override = {"override_callback_uri": f"{receiver.url}other", "verify_token": "verify"}
    with pytest.raises(ValueError, match="HTTP 403"):
        await control.cloud_business(BUSINESS, webhook_url=receiver.url, verify_token="wrong")
    await control.cloud_business(BUSINESS, subscribed=False)
    assert (await graph.get(path)).json() == {"data": []}
    assert (await graph.post(path, json=override)).json()["error"]["code"] == 100

    await graph.post(path)
    wrong = await graph.post(path, json=override | {"verify_token": "wrong"})
    assert wrong.json()["error"]["code"] == 2200
    assert (await graph.post(path, json=override)).json() == {"success": True}
    [app] = (await graph.get(path)).json()["data"]
    assert app["override_callback_uri"] == override["override_callback_uri"]

    await control.inbound(NUMBER, ANA, "oi")
    await receiver.next()
    await control.set_template_status(BUSINESS, "promotion", "PAUSED")
    await receiver.next()
    assert [path for path, _ in receiver.posts] == ["/other", "/"]
