"""A Cloud API number's health, its templates, and what `recado doctor` finds."""

import asyncio
import hmac

import pytest
from aiohttp import web

from recado.domain.gateway import Accepted, GatewayFailed, Offline, Throttled, TryLater
from recado.domain.templates.definitions import Button, Definition, Header
from recado.domain.templates.template import Template
from recado.gateways.cloud import client as cloud
from recado.gateways.cloud import graph, templates
from recado.gateways.cloud.answers import Reply
from recado.gateways.cloud.health import connection_of, read_connection
from tests.gateway.meta import (
    BUSINESS,
    SECRET,
    TOKEN,
    accepted,
    cloud_at,
    cloud_served_by,
    graph_error,
)

NUMBER = {"id": "101", "display_phone_number": "+55 11 4000-0000", "status": "CONNECTED"}
HEADED = {
    "name": "news",
    "language": "en",
    "status": "APPROVED",
    "components": [
        {"type": "HEADER", "format": "TEXT", "text": "{{1}}"},
        {"type": "BODY", "text": "Hello"},
    ],
}
NEWS = {"form": "template", "template": Template("news", "en", header="Today")}


@pytest.fixture
async def gateway(simulator, control):
    async with cloud_at(simulator, control) as client:
        yield client


class Meta:
    """Takes every send, and answers questions about templates with `listing()`."""

    def __init__(self, listing=lambda: web.json_response({"data": [HEADED]})):
        self.listing, self.questions = listing, []

    async def handle(self, request):
        if request.path.endswith("/message_templates"):
            self.questions.append(request.query)
            return self.listing()
        if request.path.endswith("/phone_numbers"):
            return web.json_response({"data": [{"id": "shop"}]})
        return accepted() if request.method == "POST" else web.json_response(NUMBER)


def health(verdict, *codes):
    errors = [{"error_code": it} for it in codes]
    unverified = {"can_send_message": "LIMITED", "errors": [{"error_code": 141010}]}
    entities = [{"can_send_message": verdict, "errors": errors}, unverified]
    return {"health_status": {"can_send_message": verdict, "entities": entities}}


@pytest.mark.parametrize(
    ("fields", "seen"),
    [
        ({}, "open"),
        (health("LIMITED") | {"status": "FLAGGED"}, "open"),
        (health("AVAILABLE") | {"status": "PENDING"}, "open"),
        ({"status": "PENDING"}, "disconnected"),
        ({"status": "BANNED"}, "restricted"),
        (health("BLOCKED", 141000), "disconnected"),
        (health("BLOCKED", 141006), "not_set_up"),
        (health("BLOCKED"), "restricted"),
        ({"id": None}, "not_a_gateway"),
    ],
)
def test_a_numbers_health_gives_its_connection(fields, seen):
    assert connection_of(NUMBER | fields) == seen


@pytest.mark.parametrize(
    ("code", "seen"),
    [(4, "open"), (80007, "open"), (100, "instance_not_found"), (2, "gateway_unreachable")],
)
def test_a_refused_check_is_open_only_if_a_rate_limit_refused_it(code, seen):
    assert read_connection(Reply(400, graph_error(code).body)) == seen


async def test_the_business_accounts_id_is_no_number(gateway):
    assert await gateway.connection(BUSINESS) == "instance_not_found"


async def test_a_check_of_a_hung_gateway_gives_up(gateway, control, monkeypatch):
    monkeypatch.setattr(cloud, "_CHECK_SECONDS", 0.05)
    await control.configure(down="hang")
    assert await gateway.connection("shop") == "gateway_unreachable"


async def test_every_page_of_templates_is_read(gateway, monkeypatch):
    monkeypatch.setattr(graph, "_PAGE_SIZE", 4)
    known = await gateway.templates.listed(0)
    assert len(known.all()) == 11
    assert known.of(Template("new_collection", "pt_BR")).status == "PENDING"
    assert known.of(Template("order_tracking", "pt-br")) == Definition(
        "order_tracking",
        "pt_BR",
        "APPROVED",
        "UTILITY",
        "Olá {{1}}, seu pedido está a caminho.",
        Header("text", "Pedido {{1}}"),
        "Obrigado pela compra",
        (Button("quick_reply", "Falar com a loja"), Button("url", "Acompanhar", needs_value=True)),
    )


async def test_the_next_page_is_asked_of_the_gateway_wherever_its_link_points(simulator):
    paging = {"next": f"{simulator.url}/elsewhere", "cursors": {"after": "a&b"}}
    pages = [{"data": [{"name": 7}], "paging": paging}, {"data": [HEADED]}]
    meta = Meta(lambda: web.json_response(pages.pop(0)))
    async with cloud_served_by(meta.handle) as client:
        assert [it.name for it in (await client.templates.listed(0)).all()] == ["news"]
        assert [it.get("after") for it in meta.questions] == [None, "a&b"]

        meta.listing = lambda: web.json_response({"data": [], "paging": paging})
        with pytest.raises(GatewayFailed, match="to its end"):
            await client.templates.listed(0)


async def test_callers_share_one_question_and_its_answer(send):
    meta = Meta()
    async with cloud_served_by(meta.handle) as client:
        impatient = asyncio.create_task(client.templates.listed(60))
        sends = asyncio.gather(*(send(via=client, **NEWS) for _ in range(10)))
        asyncio.get_running_loop().call_soon(impatient.cancel)
        assert set(await sends) == {Accepted("wamid.A")}
        await client.templates.listed(60)
        assert len(meta.questions) == 1
        await client.templates.listed(0)
        assert len(meta.questions) == 2


async def test_a_template_that_does_not_fit_is_refused_without_a_call(send, control):
    for template, code in (
        (Template("order_update", "es"), "template_unavailable"),
        (Template("order_update", "pt_BR", ("Ana",)), "template_mismatch"),
        (Template("invoice", "pt_BR", ("maio",)), "template_mismatch"),
    ):
        assert (await send(form="template", template=template)).code == code
    assert await control.calls() == []


async def test_a_kept_list_refuses_nothing_that_meta_would_now_take(
    gateway, send, control, monkeypatch
):
    monkeypatch.setattr(templates, "_REFUSE_BY_SECONDS", 0)
    await gateway.templates.listed(0)
    await control.set_template_status(BUSINESS, "new_collection", "APPROVED")
    await send(form="template", template=Template("new_collection", "pt_BR", ("Ana",)))
    await control.add_template(BUSINESS, "thanks", "Obrigado, {{name}}")
    await send(form="template", template=Template("thanks", "PT-br", ("Ana",)))

    texts = [it.text for it in await control.received()]
    assert texts == ["Olá Ana, a nova coleção chegou.", "Obrigado, Ana"]


async def test_sends_go_by_the_last_list_while_no_new_one_can_be_had(send, monkeypatch):
    monkeypatch.setattr(templates, "_SEND_BY_SECONDS", 0)
    monkeypatch.setattr(templates, "_REFUSE_BY_SECONDS", 0)
    meta = Meta()
    async with cloud_served_by(meta.handle) as client:
        await client.templates.listed(0)
        meta.listing = lambda: graph_error(80008)
        assert {await send(via=client, **NEWS) for _ in range(3)} == {Accepted("wamid.A")}
    assert len(meta.questions) == 2


@pytest.mark.parametrize(("code", "outcome"), [(80008, Throttled), (200, TryLater)])
async def test_without_any_list_only_a_header_or_a_button_must_wait(send, code, outcome):
    plain = Template("order_update", "pt_BR", ("Ana", "A17"))
    async with cloud_served_by(Meta(lambda: graph_error(code)).handle) as client:
        assert isinstance(await send(via=client, form="template", template=plain), Accepted)
        assert isinstance(await send(via=client, **NEWS), outcome)


async def test_a_refused_token_costs_a_template_no_attempt(send, control):
    await control.configure(refuse_key=True)
    assert await send(**NEWS) == Offline("key_refused")


async def test_the_examination_names_what_keeps_messages_or_replies_away(gateway, control):
    await control.logout("other")
    findings = await gateway.examine()
    assert [it.level for it in findings] == ["ok", "warn", "FAIL", "ok"]
    assert "other: WhatsApp is disconnected" in findings[1].text
    assert "No app is subscribed" in findings[2].text


async def test_the_examination_tells_a_wrong_id_from_a_wrong_address(simulator, gateway):
    for url, business, words in (
        (simulator.cloud_url, "901", "no business account of this id"),
        (f"{simulator.url}/cloud", BUSINESS, "is not the Graph API's"),
    ):
        async with cloud.Cloud(url, TOKEN, SECRET, business) as client:
            [finding] = await client.examine()
        assert (finding.level, words in finding.text) == ("FAIL", True)


@pytest.mark.parametrize("apps_secret", [SECRET, "another"])
async def test_the_examination_warns_of_another_apps_secret(apps_secret):
    right = hmac.new(apps_secret.encode(), TOKEN.encode(), "sha256").hexdigest()

    async def check_the_proof(request):
        if request.query.get("appsecret_proof", right) != right:
            return graph_error(100, message="Invalid appsecret_proof provided in the API argument")
        return web.json_response({"data": []})

    async with cloud_served_by(check_the_proof) as client:
        findings = await client.examine()
    assert ("app secret" in findings[-1].text) == (apps_secret != SECRET)


async def test_another_business_accounts_number_is_not_found_although_the_token_opens_it(
    gateway, control
):
    await control.cloud_business("901", access_token=TOKEN, app_secret=SECRET, numbers=["theirs"])
    assert await gateway.connection("theirs") == "instance_not_found"
    await control.cloud_business(BUSINESS, numbers=["new"])
    assert await gateway.connection("new") == "open"


async def test_an_address_that_redirects_holds_the_queue(send):
    async def moved(_):
        return web.Response(status=301, headers={"Location": "/elsewhere"})

    async with cloud_served_by(moved) as gateway:
        assert await send(via=gateway) == Offline("not_a_gateway")
