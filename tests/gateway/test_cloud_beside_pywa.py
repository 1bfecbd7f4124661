"""recado's requests are those of pywa, a client that recado's authors did not write."""

import io
import json

import httpx
import pytest
import pywa_async
from aiohttp import web
from python_multipart import parse_form
from pywa_async.types import templates

from recado.devstack.gateway.addresses import user_id_of
from recado.domain.templates.template import Template
from recado.gateways.cloud.client import Cloud
from tests.gateway.meta import ANA, BUSINESS, OPUS, PNG, SECRET, TOKEN, cloud_at, served
from tests.support.files import PDF

TO, PT = f"+{ANA}", templates.TemplateLanguage.PORTUGUESE_BR
body = templates.BodyText.params


def template(name, *parameters, **more):
    return {"form": "template", "template": Template(name, "pt_BR", parameters, **more)}


def comparable(path, content_type, content):
    """A request, without what differs from one upload to the next."""
    if path.endswith("/media"):
        parts = {}

        def keep_file(file):
            file.file_object.seek(0)
            parts[file.field_name] = (file.content_type, file.file_object.read())

        headers = {"Content-Type": content_type, "Content-Length": str(len(content))}
        parse_form(
            headers,
            io.BytesIO(content),
            lambda it: parts.update({it.field_name: it.value}),
            keep_file,
        )
        return path, parts
    message = json.loads(content)
    if "id" in message[message["type"]]:
        message[message["type"]]["id"] = "uploaded"
    # pywa writes a component's types in capitals, where recado follows Meta's samples.
    for component in message.get("template", {}).get("components", []):
        component |= {it: component[it].lower() for it in ("type", "sub_type") if it in component}
    return path, content_type, message


@pytest.fixture
async def compare(simulator, control, send):
    """Both clients send through one recorder to the simulator, which must take the message."""
    requests = []

    async def record(request):
        content, kind = await request.read(), request.headers.get("Content-Type", "")
        if request.method == "POST":
            requests.append(comparable(request.path, kind, content))
        headers = {"Authorization": request.headers["Authorization"], "Content-Type": kind}
        url = f"{simulator.url}/cloud{request.path_qs}"
        answer = await session.request(request.method, url, content=content, headers=headers)
        return web.Response(body=answer.content, status=answer.status_code)

    async def stay_on_loopback(request):
        assert request.url.host == "127.0.0.1"

    async def compare(fields, by_pywa):
        await send(via=ours, **fields)
        count = len(requests)
        await by_pywa(theirs)
        assert requests[:count] == requests[count:]
        assert all(it.received for it in await control.calls())
        requests.clear()

    hooks = {"request": [stay_on_loopback]}
    async with (
        cloud_at(simulator, control),
        httpx.AsyncClient(trust_env=False, verify=False, event_hooks=hooks) as session,
        served(record) as url,
        Cloud(url, TOKEN, SECRET, BUSINESS) as ours,
    ):
        theirs = pywa_async.WhatsApp("shop", TOKEN, session=session, server=None)
        session.base_url = url  # pywa has just put Meta's address on the session.
        yield compare


async def test_texts_are_alike(compare):
    await compare({}, lambda wa: wa.send_message(TO, "olá"))
    await compare(
        {"quoted_id": "wamid.A", "claim_id": "claim"},
        lambda wa: wa.send_message(TO, "olá", reply_to_message_id="wamid.A", tracker="claim"),
    )
    user = user_id_of(ANA)
    await compare({"address": f"{user}@user"}, lambda wa: wa.send_message(user, "olá"))


async def test_uploads_and_their_messages_are_alike(compare):
    await compare(
        {"form": "image", "upload": PNG},
        lambda wa: wa.send_image(TO, PNG, caption="olá", mime_type="image/png"),
    )
    await compare(
        {"form": "document", "upload": PDF, "file_name": "a.pdf", "text": ""},
        lambda wa: wa.send_document(TO, PDF, filename="a.pdf", mime_type="application/pdf"),
    )
    await compare(
        {"form": "audio", "upload": OPUS, "text": ""},
        lambda wa: wa.send_voice(TO, OPUS, mime_type="audio/ogg"),
    )


async def test_templates_are_alike(compare, control):
    link = "https://shop.example/maio.pdf"
    named_header = {"type": "HEADER", "format": "TEXT", "text": "Pedido {{order}}"}
    await control.add_template(BUSINESS, "named", [named_header, {"type": "BODY", "text": "Oi"}])
    for fields, params in (
        (template("follow_up"), None),
        (template("order_update", "Ana", "A17"), [body("Ana", "A17")]),
        (template("named", header="A17"), [templates.HeaderText.params(order="A17")]),
        (
            template(
                "appointment_reminder",
                *("9:00", "Ana"),
                names=("time", "first_name"),
                buttons=(None, "later"),
            ),
            [
                body(first_name="Ana", time="9:00"),
                templates.QuickReplyButton.params(callback_data="later", index=1),
            ],
        ),
        (
            template("order_tracking", "Ana", header="A17", buttons=("a17",)),
            [
                templates.HeaderText.params("A17"),
                body("Ana"),
                templates.URLButton.params(url_variable="a17", index=1),
            ],
        ),
        (
            template("coupon", "10%", buttons=("DEZ",)),
            [body("10%"), templates.CopyCodeButton.params(coupon_code="DEZ", index=0)],
        ),
        (
            template("invoice", "maio", header=link),
            [templates.HeaderDocument.params(document=link, filename="maio.pdf"), body("maio")],
        ),
        (
            template("photo_offer", "Ana", header=link),
            [templates.HeaderImage.params(image=link), body("Ana")],
        ),
    ):
        name = fields["template"].name
        await compare(fields, lambda wa, it=(name, PT, params): wa.send_template(TO, *it))
