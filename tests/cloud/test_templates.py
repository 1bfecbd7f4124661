import json

import pytest

from tests.queue.steps import arrivals, bell, campaign, get, post, until
from tests.support.cloud import send_template, template
from tests.support.tenant import data, fresh_number, refusal
from tests.support.waiting import eventually

FOLLOW_UP = template("follow_up")


async def test_templates_are_listed_where_the_gateway_has_them(tenant, cloud):
    account = await cloud.account()
    listed = {it["name"]: it for it in (await get(tenant, "templates"))["results"]}
    assert listed["appointment_reminder"]["variables"] == ["first_name", "time"]
    assert listed["new_collection"]["status"] == "PENDING"
    ticket = await tenant.ticket(account)
    assert await get(tenant, "templates", ticket_id=ticket.id) == await get(tenant, "templates")
    await tenant.account("phone")
    assert (await get(tenant, "templates", account_id="phone"))["results"] == []
    assert (await send_template(tenant, account_id="phone")).json()["reason"] == "noTemplates"


@pytest.mark.parametrize(
    "given",
    [
        template(),
        template("appointment_reminder", parameters={"time": "9h", "first_name": "Ana"}),
        template("order_tracking", "Ana", header="1042", buttons=["A17"]),
        template("invoice", "Ana", header="https://example.com/a.pdf"),
        template("coupon", "Ana", buttons=["SALE10"]),
    ],
    ids=lambda it: it["name"],
)
async def test_a_template_arrives_as_its_job_shows_it(tenant, gateway, cloud, given):
    account = await cloud.account()
    job = data(await send_template(tenant, given))
    (call,) = await arrivals(gateway, account, 1)
    assert (job["type"], job["template"]["name"]) == ("template", given["name"])
    assert "Ana" in call.text == job["message"]


async def test_a_wrong_template_is_refused_at_intake_with_its_cause(tenant, cloud):
    await cloud.account()
    recipients = [{"number": fresh_number()}]
    for given, reason in (
        (template("missing"), "unknownTemplate"),
        (template(language="de"), "unknownTemplate"),
        (template("order_update", "Ana"), "wrongParameters"),
        (template("order_update", "A\nna", "1"), "notOneLine"),
        (template("new_collection", "Ana"), "templateNotApproved"),
        (template("invoice", "Ana"), "wrongHeader"),
        (template("coupon", "Ana"), "wrongButtons"),
    ):
        text = {"number": fresh_number(), "message": "Hi", "fallback_template": given}
        listed = {"name": "n", "template": given, "recipients": recipients}
        for answer in (
            await send_template(tenant, given),
            await tenant.api.post("/whatsapp/send-message", json=text),
            await tenant.api.post("/whatsapp/campaigns", json=listed),
        ):
            assert (*refusal(answer), answer.json()["reason"]) == (400, "invalidRequest", reason)
    assert (await get(tenant, "queue/stats"))["total"] == 0


async def test_a_command_sends_a_template_or_is_rejected(tenant, gateway, cloud):
    account, events = await cloud.account(), await tenant.events()
    job = {"userId": "agent", "account_id": "main", "number": fresh_number(), "type": "template"}
    await tenant.command("EnqueueMessage", job | {"template": template("missing")})
    await tenant.command("EnqueueMessage", job | {"template": template()})
    await events.wait_for("CommandRejected", data={"reason": "unknownTemplate"})
    await arrivals(gateway, account, 1)


async def test_a_campaign_fills_a_templates_values_from_a_file(tenant, gateway, cloud):
    account, (ana, bia) = await cloud.account(), (fresh_number(), fresh_number())
    rows = f'Phone;Name;Order\n{ana};Ana;1042\n{bia};"Bia\nSouza";7\n{fresh_number()};;8\n'
    given = template("order_tracking", "{{name}}", header="No. {{order}}", buttons=["{{order}}"])
    form = {"name": "Orders", "template": json.dumps(given), "message": ""}
    files = {"file": ("list.csv", rows.encode())}
    report = data(await tenant.api.post("/whatsapp/campaigns", data=form, files=files))
    assert [it["reason"] for it in report["rejected"]] == ["missingValue"]

    calls = await arrivals(gateway, account, 2)
    assert [it.text for it in calls] == [it["message"] for it in report["samples"]]
    assert "Bia Souza" in calls[1].text
    record = await until(tenant, f"campaigns/{report['id']}", status="finished", sent=2)
    assert record["template"]["header"] == "No. {{order}}"
    job = await get(tenant, f"queue/{report['id']}-2")
    assert (job["template"]["header"], job["template"]["buttons"][-1]) == ("No. 1042", "1042")


@pytest.mark.parametrize("values", [("{{nmae}}", "1"), ("{{", "name}}")])
async def test_a_variable_that_no_column_fills_is_the_templates_fault(tenant, cloud, values):
    await cloud.account()
    recipients = [{"number": fresh_number(), "name": "Ana"}]
    body = {"name": "n", "template": template("order_update", *values), "recipients": recipients}
    answer = await tenant.api.post("/whatsapp/campaigns", json=body)
    assert (answer.status_code, answer.json()["params"]["field"]) == (400, "template")


@pytest.mark.parametrize("webhook", [True, False], ids=["told", "found by a send"])
async def test_a_paused_template_pauses_its_campaign_and_no_other(tenant, gateway, cloud, webhook):
    await cloud.account(whatsapp_delay_min=0.01, whatsapp_delay_max=0.01)
    await post(tenant, "queue/pause")
    stopped = (await campaign(tenant, 5, message=None, template=FOLLOW_UP))["id"]
    other = (await campaign(tenant, 2, message=None, template=template()))["id"]
    await gateway.set_template_status(cloud.business, "follow_up", "PAUSED", webhook=webhook)
    if not webhook:
        await post(tenant, "queue/resume")
    path = f"campaigns/{stopped}"
    paused = await until(tenant, path, status="paused", pause_reason="template_unavailable")
    assert paused["failed"] == (0 if webhook else 1)
    assert await bell(tenant) == ["campaign_paused"]

    await post(tenant, "queue/resume")
    await until(tenant, f"campaigns/{other}", status="finished", sent=2)
    await gateway.set_template_status(cloud.business, "follow_up", "APPROVED")
    await post(tenant, f"{path}/retry")
    await post(tenant, f"{path}/resume")
    await until(tenant, path, status="finished", sent=5, pause_reason=None)


async def test_where_the_window_is_not_known_to_be_closed_a_text_is_tried(tenant, gateway, cloud):
    account = await cloud.account()
    numbers = [await cloud.contact(), fresh_number(), fresh_number()]
    in_time = await tenant.enqueue("Open", number=numbers[0], fallback_template=FOLLOW_UP)
    replaced = await tenant.enqueue("Closed", number=numbers[1], fallback_template=FOLLOW_UP)
    alone = await tenant.enqueue("Closed", number=numbers[2])
    await until(tenant, f"queue/{alone['id']}", status="failed", error_code="window_closed")
    await until(tenant, f"queue/{replaced['id']}", status="sent", fallback_used=True)
    await until(tenant, f"queue/{in_time['id']}", status="sent", fallback_used=False)
    text, fallback = await arrivals(gateway, account, 2)
    assert (text.text, fallback.template["name"]) == ("Open", "follow_up")


async def test_a_scheduled_chat_that_gives_way_to_its_fallback_shows_that_on_the_ticket(
    tenant, gateway, cloud
):
    account = await cloud.account()
    ticket = await tenant.ticket(account)
    await tenant.schedule(ticket, "Still there?", fallbackTemplate=FOLLOW_UP)
    (call,) = await arrivals(gateway, account, 1)

    async def is_posted():
        posted = data(await tenant.api.get(f"/tickets/{ticket.id}/messages"))["results"]
        return call.text in [it["body"] for it in posted]

    await eventually(is_posted)


async def test_a_marketing_template_obeys_an_opt_out_whatever_its_kind(tenant, cloud):
    await cloud.account()
    data(await tenant.api.put(f"/whatsapp/opt-outs/{(number := fresh_number())}"))
    offer = template("promotion", "Ana")
    job = data(await send_template(tenant, offer, number=number, kind="individual"))
    assert (job["status"], job["cancel_reason"]) == ("cancelled", "opted_out")
    rows = [{"number": number}]
    report = await post(
        tenant, "campaigns", name="n", template=offer, kind="due_notice", recipients=rows
    )
    assert [it["reason"] for it in report["rejected"]] == ["optedOut"]
    assert data(await send_template(tenant, number=number))["status"] == "pending"


@pytest.mark.parametrize(
    ("parameters", "field", "reason"),
    [(["Ana", ""], "1", "blank"), ({"name": ""}, "name", "blank")],
)
async def test_a_wrong_value_is_named(tenant, parameters, field, reason):
    error = (await send_template(tenant, template(parameters=parameters))).json()
    assert (error["params"]["field"], error["reason"]) == (f"template.parameters.{field}", reason)


async def test_a_marketing_template_that_was_taken_unchecked_obeys_an_opt_out(
    tenant, gateway, cloud
):
    account, number = await cloud.account(), fresh_number()
    data(await tenant.api.put(f"/whatsapp/opt-outs/{number}"))
    data(await tenant.api.post("/whatsapp/queue/pause"))
    data(await cloud.put(accessToken="expired"))

    async def unchecked():
        job = data(await send_template(tenant, template("promotion", "Ana"), number=number))
        return job["status"] == "paused" and job

    offer, notice = await eventually(unchecked), data(await send_template(tenant, number=number))
    data(await cloud.put())

    async def resumed():
        return (await tenant.api.post("/whatsapp/queue/resume")).is_success

    await eventually(resumed)
    await until(tenant, f"queue/{offer['id']}", status="failed", error_code="opted_out")
    await until(tenant, f"queue/{notice['id']}", status="sent")
    assert len(await gateway.calls(account.instance)) == 1
