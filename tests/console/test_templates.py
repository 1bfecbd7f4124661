"""The template picker, wherever a form has one."""

from playwright.async_api import expect

from tests.console.browser import (
    MARKUP,
    PHONE,
    assert_accessible,
    button,
    csv_file,
    dialog,
    drop,
    fault,
    field,
    row,
    wall_time,
)
from tests.support.tenant import data, fresh_number

WINDOW_CLOSED = "If the contact has not written in 24 hours"


def preview(page):
    return field(page, "Preview of the template")


def picker(page, name="Template"):
    return page.get_by_role("combobox", name=name, exact=True)


async def test_a_template_is_previewed_kept_as_a_draft_and_sent(console, gateway, cloud):
    account = await cloud.account()
    page = await console("/queue", **PHONE)
    await button(page, "Send a message").click()
    await field(page, "Number").fill(f"+{fresh_number()}")
    await page.get_by_role("radio", name="Template").check()
    in_review = picker(page).get_by_role("option", name="new_collection (pt_BR): in review")
    await expect(in_review).to_be_disabled()
    await picker(page).select_option("order_tracking (pt_BR)")
    await field(page, "Value in the header").fill("A17")
    await expect(preview(page).locator("mark")).to_have_text("{{1}}")
    await field(page, "Value of {{1}}").fill(MARKUP)
    await button(page, "Add to the queue").click()
    await expect(dialog(page).get_by_role("alert")).to_have_text("Fill this in.")
    await page.get_by_label("End of the link").fill("a17")

    await page.reload()
    text = f"Olá {MARKUP}, seu pedido está a caminho."
    await expect(preview(page).locator("p")).to_have_text(
        ["Pedido A17", text, "Obrigado pela compra"]
    )
    await assert_accessible(page)
    await button(page, "Add to the queue").click()
    await expect(page.get_by_role("dialog")).to_have_count(0)

    await button(page, "Sent").click()
    await expect(row(page, text)).to_contain_text("Template order_tracking")
    await button(page, "Details and history").click()
    await expect(dialog(page).locator(".facts")).to_contain_text("“A17”, “<img")
    assert [it.text for it in await gateway.received(account.instance)] == [text]


async def test_a_texts_fallback_leaves_when_the_window_is_closed(console, tenant, gateway, cloud):
    account = await cloud.account()
    await tenant.enqueue("Without one")
    page = await console("/queue?status=all")
    await button(page, "Send a message").click()
    await field(page, "Number").fill(f"+{fresh_number()}")
    await field(page, "Message").fill("See you at nine")
    await page.get_by_text(WINDOW_CLOSED).click()
    await picker(page, "Fallback template").select_option("appointment_reminder (pt_BR)")
    await field(page, "Value of {{first_name}}").fill("Ana")
    await field(page, "Value of {{time}}").fill("9h")
    await page.get_by_text("What your system gets when a button is tapped").click()
    await page.get_by_label("Payload of").last.fill("no-17")
    await button(page, "Add to the queue").click()

    await expect(row(page, "Without one")).to_contain_text("only a template can reach them")
    await expect(row(page, "Fallback template used").locator(".badge")).to_have_text("Sent")
    received = await gateway.received(account.instance)
    assert [it.text for it in received] == ["Olá Ana, seu horário é 9h. Confirma?"]
    jobs = data(await tenant.api.get("/whatsapp/queue?status=sent"))["results"]
    assert [it["fallback_template"]["buttons"] for it in jobs] == [[None, "no-17"]]


async def test_a_scheduled_chat_takes_a_fallback_only_where_its_ticket_has_templates(
    console, tenant, cloud
):
    ticket = await tenant.ticket(await cloud.account())
    other = await tenant.ticket(await tenant.account("other"))
    page = await console(ticket=ticket.id)
    await button(page, "Schedule a message").click()
    await expect(page.get_by_text(WINDOW_CLOSED)).to_be_visible()
    async with page.expect_response(f"**/templates?ticket_id={other.id}"):
        await field(dialog(page), "Ticket").fill(other.id)
    await expect(page.get_by_text(WINDOW_CLOSED)).to_have_count(0)

    await field(dialog(page), "Ticket").fill(ticket.id)
    await field(page, "Message").fill("Your invoice is ready")
    await field(page, "Send at").fill(wall_time(3600))
    await page.get_by_text(WINDOW_CLOSED).click()
    await picker(page, "Fallback template").select_option("invoice (pt_BR)")
    await field(page, "Document: its public web address").fill("may.pdf")
    await field(page, "Value of {{1}}").fill("maio")
    await button(page, "Schedule").click()
    await expect(fault(page, "Document: its public web address")).to_contain_text("https://")
    await picker(page, "Fallback template").select_option("follow_up (pt_BR)")
    await button(page, "Schedule").click()

    await expect(row(page, "Your invoice is ready")).to_be_visible()
    [record] = data(await tenant.api.get("/scheduled-messages/mine"))["results"]
    assert record["fallbackTemplate"]["name"] == "follow_up"


async def test_a_campaign_fills_a_template_from_its_columns_and_pauses_with_it(
    console, tenant, gateway, cloud
):
    account = await cloud.account()
    gap = {"whatsapp_delay_min": 600, "whatsapp_delay_max": 600}
    data(await tenant.api.patch("/whatsapp/settings", json=gap))
    lines = ["Phone,Name,Order", f"{fresh_number()},Ana,17", f"{fresh_number()},Bia,18"]
    page = await console("/campaigns")
    await drop(page, csv_file("Orders.csv", lines))
    await page.get_by_role("radio", name="Template").check()
    await picker(page).select_option("order_update (en_US)")
    await field(page, "Value of {{1}}").fill("{{name}}")
    await field(page, "Value of {{2}}").fill("A{{parcel}}")
    await button(page, "Preview").click()
    await expect(fault(page, "Template")).to_contain_text("No column fills {{parcel}}")
    await field(page, "Value of {{2}}").fill("A{{order}}")
    await button(page, "Preview").click()
    texts = ["Hello Ana, your order A17 has shipped.", "Hello Bia, your order A18 has shipped."]
    await expect(dialog(page).locator(".bubble")).to_have_text(texts)
    await button(page, "Start: 2 messages").click()

    campaign = row(page, "Template order_update")
    await expect(campaign.locator(".counts")).to_contain_text("Sent1")
    assert [it.text for it in await gateway.received(account.instance)] == texts[:1]
    await gateway.set_template_status(cloud.business, "order_update", "PAUSED")
    await expect(campaign).to_contain_text("WhatsApp no longer takes its template")
    await page.locator(".bell").click()
    await expect(row(page, "recado paused your campaign")).to_be_visible()
