"""Exporting, erasing and retention, and how every page shows what was erased."""

import json

import pytest
from playwright.async_api import expect

from tests.console.browser import (
    AGENT,
    ALL_THAT_IS_KEPT,
    HOLD_THE_ANSWER,
    MARKUP,
    PHONE,
    assert_accessible,
    button,
    csv_file,
    dialog,
    drop,
    fault,
    field,
    go_to,
    lose_answer,
    route_of,
    row,
    toast,
    wall_time,
)
from tests.queue.steps import get, post, until
from tests.support.tenant import data, fresh_number

CONTACTS = "**/api/v1/contacts/*"
DAYS = "Keep for (days)"


def as_people_write(number):
    return f"+{number[:2]} ({number[2:4]}) {number[4:9]}-{number[9:]}"


async def open_page(console, **options):
    page = await console("/settings", **options)
    await go_to(page, "/personal-data")
    return page


async def ask_to_erase(page, number):
    await field(page, "Number").fill(number)
    await button(page, "Erase the contact").click()


def outcome(page):
    return page.locator(".outcome")


async def erase(tenant, number):
    data(await tenant.api.delete(f"/contacts/{number}"))


async def waiting_contact(tenant, messages=1):
    await tenant.account()
    await post(tenant, "queue/pause")
    number = fresh_number()
    for _ in range(messages):
        await tenant.enqueue("Secret", number=number)
    return number


async def erased_flags(tenant):
    return [job["erased"] for job in (await get(tenant, "queue"))["results"]]


async def retention(tenant):
    return data(await tenant.api.get("/settings"))["retentionDays"]


async def assert_shows_no_gap(page):
    await expect(page.locator(".skeleton")).to_have_count(0)
    for text in ("null", "undefined", "Secret", "could not be shown"):
        await expect(page.locator("body")).not_to_contain_text(text)
    await assert_accessible(page)


@pytest.mark.parametrize(
    ("permission", "links"), [("TENANT_ADMIN", []), ("MESSAGE_SUPERVISE", ["Usage"])]
)
async def test_one_of_the_two_permissions_is_not_enough(console, tenant, permission, links):
    page = await console(token=tenant.token(permissions=[*AGENT, permission]))

    await expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Scheduled", "Messages", *links, "Settings"]
    )


async def test_the_page_has_an_address_of_its_own(console, tenant):
    page = await console("/personal-data")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Personal data")

    page = await console("/personal-data", token=tenant.token(permissions=AGENT))
    await expect(page.get_by_text("This page is for supervisors")).to_be_visible()


async def test_a_contact_is_exported_and_erased_and_the_browser_keeps_no_number(console, tenant):
    number = await waiting_contact(tenant, messages=2)
    typed = as_people_write(number)
    token = tenant.token("boss", ["TENANT_ADMIN", "MESSAGE_SUPERVISE"])
    page = await open_page(console, token=token)
    await field(page, "Number").fill(typed)

    async with page.expect_download() as started:
        await field(page, "Number").press("Enter")
    download = await started.value
    export = json.loads((await download.path()).read_bytes())["data"]
    assert download.suggested_filename == "Contact data.json"
    assert (export["number"], [it["text"] for it in export["messages"]]) == (number, ["Secret"] * 2)

    await button(page, "Erase the contact").click()
    await expect(dialog(page).get_by_role("heading", level=2)).to_contain_text(typed)
    for text in ("opt-out", "Kafka", "backups", "gateway", "phones", "cannot be undone"):
        await expect(dialog(page)).to_contain_text(text)
    assert typed[-10:] not in await page.evaluate(ALL_THAT_IS_KEPT)
    assert await page.evaluate("localStorage.length") == 0
    await expect(button(page, "Go back")).to_be_focused()
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert await erased_flags(tenant) == [False, False]

    await button(page, "Erase the contact").click()
    await button(page, "Erase for good").click()
    await expect(outcome(page)).to_have_text(f"The contact {typed} was erased, with 2 messages.")
    await expect(field(page, "Number")).to_be_empty()
    assert await erased_flags(tenant) == [True, True]

    await ask_to_erase(page, typed)
    await button(page, "Erase for good").click()
    await expect(outcome(page)).to_contain_text("There were no messages to erase")


async def test_a_number_that_cannot_be_used_is_refused_beside_its_field(console):
    page = await open_page(console)
    for typed, refused in [("", "Fill this in"), ("..", "one number"), ("1/2", "one number")]:
        await ask_to_erase(page, typed)
        await expect(fault(page, "Number")).to_contain_text(refused)

    await ask_to_erase(page, "+55 11 1")
    await button(page, "Erase for good").click()
    await expect(fault(page, "Number")).to_contain_text("not a possible phone number")
    await expect(field(page, "Number")).to_be_focused()

    await field(page, "Number").fill("+55 11 2")
    await expect(fault(page, "Number")).to_have_count(0)
    await button(page, "Download the data").click()
    await expect(fault(page, "Number")).to_contain_text("not a possible phone number")
    await expect(outcome(page)).to_be_empty()


async def test_an_erasure_whose_answer_is_lost_is_asked_again_and_claims_no_count(console, tenant):
    number = await waiting_contact(tenant)
    page = await open_page(console)
    await page.route(CONTACTS, lose_answer, times=1)

    await ask_to_erase(page, number)
    await button(page, "Erase for good").click()

    await expect(outcome(page)).to_contain_text("was erased. An answer was lost")
    assert await erased_flags(tenant) == [True]


async def test_an_erasure_that_is_left_in_doubt_stays_on_the_page(console, tenant):
    number = await waiting_contact(tenant)
    page = await open_page(console)
    await page.route(CONTACTS, lambda route: route.abort())
    await ask_to_erase(page, number)
    await button(page, "Erase for good").click()
    await expect(dialog(page)).to_contain_text("not known yet whether it went through")
    assert await page.evaluate("localStorage.length") == 0

    await page.keyboard.press("Escape")

    await expect(outcome(page)).to_contain_text("may not have finished")
    await page.unroute_all()
    await button(page, "Erase the contact").click()
    await button(page, "Erase for good").click()
    await expect(outcome(page)).to_contain_text("with 1 message.")


async def save_days(page, days, *, asks=None):
    await field(page, DAYS).fill(days)
    await button(page, "Save").click()
    if asks:
        await expect(dialog(page).get_by_role("heading")).to_have_text(asks)
        await button(page, "Change the period").click()
    await expect(button(page, "Undo changes")).to_have_count(0)
    await expect(field(page, DAYS)).to_have_value(days)


async def test_retention_asks_first_whenever_more_may_be_deleted(console, tenant):
    page = await open_page(console)
    for typed, refused in [("0", "1 or more"), ("36501", "36,500 or less"), ("1.000", "whole")]:
        await field(page, DAYS).fill(typed)
        await button(page, "Save").click()
        await expect(fault(page, DAYS)).to_contain_text(refused)
    await field(page, DAYS).fill("90")
    await button(page, "Save").click()
    await button(page, "Go back").click()
    await expect(field(page, DAYS)).to_have_value("90")
    assert await retention(tenant) is None

    await save_days(page, "90", asks="Keep data for only 90 days?")
    assert await retention(tenant) == 90
    await save_days(page, "120")
    assert await retention(tenant) == 120
    # To the page this is longer, but a colleague has meanwhile made it longer still.
    await tenant.configure(retentionDays=365)
    await save_days(page, "200", asks="Keep data for only 200 days?")
    assert await retention(tenant) == 200
    await page.route(route_of("/settings"), lose_answer)
    await save_days(page, "", asks="Use the default period?")
    assert await retention(tenant) is None


async def test_saving_what_was_not_typed_leaves_retention_alone(console, tenant):
    await tenant.configure(retentionDays=30)
    page = await open_page(console)
    await expect(field(page, DAYS)).to_have_value("30")
    await tenant.configure(retentionDays=60)
    await button(page, "Save").click()
    await expect(field(page, DAYS)).to_have_value("60")

    page = await console("/settings", token=tenant.token(permissions=["TENANT_ADMIN"]))
    await field(page, "Most pending per ticket").fill("3")
    async with page.expect_request(lambda it: it.method == "PATCH") as sent:
        await button(page, "Save").click()
    await expect(toast(page)).to_have_text("Saved for the organisation.")
    assert "retentionDays" not in (await sent.value).post_data
    assert await retention(tenant) == 60


async def test_erased_jobs_and_campaign_rows_say_so_and_offer_no_retry(console, tenant, gateway):
    account, number = await tenant.account(), fresh_number()
    await gateway.fault("reset", account.instance, sent=False)
    await tenant.enqueue("Secret", number=number)
    await until(tenant, "queue/stats", failed=1)
    await post(tenant, "queue/pause")
    file = {"media": "U2VjcmV0", "media_type": "document", "file_name": "Secret.txt"}
    await post(tenant, "send-media", number=number, **file)
    recipients = [{"number": number, "name": "Secret"}]
    await post(tenant, "campaigns", name="Sale", message="Hi {{name}}", recipients=recipients)
    await erase(tenant, number)

    page = await console("/queue?status=all")

    await expect(page.locator(".message .to strong")).to_have_text(["Erased contact"] * 3)
    await expect(page.locator(".message .text")).to_have_text(["Erased message"] * 3)
    await expect(row(page, "The contact's data was erased.")).to_have_count(2)
    await expect(page.locator(".message button")).to_have_count(3)
    await assert_shows_no_gap(page)
    await button(row(page, "Document"), "Details and history").click()
    await expect(dialog(page).locator(".facts")).to_contain_text("DocumentErased")
    await expect(dialog(page).locator(".timeline")).to_contain_text("data was erased")
    await expect(button(page, "Download the file")).to_have_count(0)
    await assert_shows_no_gap(page)
    await page.keyboard.press("Escape")

    await page.locator("nav [href='/campaigns']").click()
    await button(page, "Details").click()
    await expect(dialog(page).locator(".facts")).to_contain_text("Marketing")
    await assert_shows_no_gap(page)


async def test_a_campaign_whose_rows_are_all_deleted_still_has_details(console, tenant):
    await tenant.account()
    recipients = [{"number": fresh_number()}]
    await post(tenant, "campaigns", name="Sale", message="Hi", recipients=recipients)
    page = await console("/campaigns")
    no_rows = {"data": {"results": [], "meta": {"total": 0, "page": 1, "limit": 20}}}
    await page.route(route_of("/whatsapp/queue"), lambda route: route.fulfill(json=no_rows))

    await button(page, "Details").click()

    await expect(dialog(page).locator(".bubble")).to_have_text("Hi")
    await assert_shows_no_gap(page)


async def test_a_kept_report_names_the_row_whose_number_was_erased(console, tenant):
    await tenant.account()
    number = fresh_number()
    data(await tenant.api.put(f"/whatsapp/opt-outs/{number}"))
    page = await console("/campaigns")
    lines = ["Phone,Name", f"{fresh_number()},Ana", f"{number},Bia", ",Caio"]
    await drop(page, csv_file("Sale.csv", lines))
    await field(page, "Message").fill("Hi")
    await button(page, "Preview").click()
    await expect(dialog(page).locator("tbody")).to_contain_text(number)
    await page.evaluate(HOLD_THE_ANSWER)
    await button(page, "Start: 1 message").click()
    await until(tenant, "queue/stats", total=1)
    await erase(tenant, number)

    await page.evaluate("loseTheAnswer()")

    await expect(dialog(page).locator("td:nth-child(2)")).to_have_text(["Erased", ""])


@pytest.mark.parametrize("extra", [[], ["TENANT_ADMIN"]], ids=["agent", "admin"])
async def test_an_erased_ticket_says_why_nothing_can_be_scheduled_on_it(console, tenant, extra):
    ticket = await tenant.ticket(await tenant.account(), contactId="Secret")
    await tenant.schedule(ticket, "Secret", messageType="note")
    await tenant.schedule(ticket, "Secret", after=3600)
    page = await console(ticket=ticket.id, token=tenant.token(permissions=AGENT + extra))
    await expect(row(page, "Internal note").locator(".badge")).to_have_text("Sent")

    await erase(tenant, ticket.number)
    await page.reload()

    await expect(page.locator(".message .text")).to_have_text(["Erased message"] * 2)
    await expect(page.locator(".message button")).to_have_count(2)
    await expect(page.locator(".ticket-card .fault")).to_contain_text("contact was erased")
    if extra:
        await expect(page.locator(".ticket .hint")).to_have_text("Erased contact · Erased message")
    await button(row(page, "Internal note"), "Details and history").click()
    await expect(dialog(page).locator(".timeline")).to_contain_text("Posted on the ticket")
    await assert_shows_no_gap(page)
    await page.keyboard.press("Escape")

    await button(page, "Schedule a message").click()
    await field(page, "Message").fill("Hello")
    await field(page, "Send at").fill(wall_time(3600))
    async with page.expect_response(lambda it: it.request.method == "POST"):
        await button(dialog(page), "Schedule").click()
    await expect(field(page, "Ticket")).to_be_focused()
    await expect(fault(page, "Ticket")).to_contain_text("contact was erased")


async def test_an_erased_opt_out_is_lifted_only_by_typing_its_number(console, tenant):
    numbers = [fresh_number(), fresh_number()]
    for number in numbers:
        data(await tenant.api.put(f"/whatsapp/opt-outs/{number}"))
        await erase(tenant, number)
    first, second = map(as_people_write, numbers)
    page = await console("/settings", **PHONE)
    await expect(page.locator(".opt-out strong")).to_have_text(["Erased contact"] * 2)
    await expect(page.locator(".opt-out button")).to_have_count(0)
    await assert_shows_no_gap(page)

    await button(page, "Add a number").click()
    await field(page, "Number").fill(first)
    await button(dialog(page), "Save").click()
    await expect(toast(page)).to_have_text(f"{first} gets no more marketing.")

    async def lift(number):
        await field(page, "Number").fill(number)
        assert await page.evaluate("localStorage.length") == 0
        await button(dialog(page), "Remove from the list").click()

    await button(page, "Remove a number").click()
    await lift(fresh_number())
    await expect(fault(page, "Number")).to_have_text("That number is not on the opt-out list.")
    await assert_accessible(page)
    await lift(first)
    await expect(toast(page)).to_have_text(f"{first} can get marketing again.")
    await expect(page.locator(".opt-out")).to_have_count(1)

    await button(page, "Remove a number").click()
    await page.route("**/opt-outs/*", lambda route: route.abort(), times=1)
    await lift(second)
    await expect(dialog(page)).to_contain_text("shows no sign of this change")
    await page.route("**/opt-outs/*", lose_answer)
    await lift(second)
    await expect(toast(page)).to_have_text(f"{second} can get marketing again.")
    await expect(page.get_by_text("Nobody has opted out")).to_be_visible()


@pytest.mark.parametrize(
    ("device", "title"),
    [
        ({"locale": "es-MX"}, "Datos personales"),
        (PHONE | {"locale": "es-MX"}, "Datos personales"),
        (PHONE | {"locale": "pt-BR", "color_scheme": "dark"}, "Dados pessoais"),
    ],
    ids=["desktop", "phone", "dark-phone"],
)
async def test_markup_stays_text_and_axe_finds_nothing_serious(console, tenant, device, title):
    number = await waiting_contact(tenant)
    page = await open_page(console, **device)
    await expect(page.get_by_role("heading", level=1)).to_have_text(title)
    for link in await page.locator("nav :is(a, button):visible").all():
        await expect(link).to_be_in_viewport(ratio=0.99)
    await assert_accessible(page)

    for typed in ("1" + MARKUP + "x" * 80, number):
        await page.locator("[name=number]").fill(typed)
        await page.locator(".form-foot button").first.click()
        await expect(dialog(page).locator("h2")).to_contain_text(typed)
        await expect(page.locator("img:not(.brand img)")).to_have_count(0)
        await assert_accessible(page)
        await page.locator("dialog .danger").click()
        await expect(page.get_by_role("dialog")).to_have_count(0)
    await expect(outcome(page)).to_contain_text(number)
    await assert_accessible(page)

    await page.locator("[name=retentionDays]").fill("30")
    await page.keyboard.press("Enter")
    await expect(dialog(page)).to_contain_text("30")
    await assert_accessible(page)


async def test_the_fullest_top_bar_fits_at_every_width(console, tenant):
    await tenant.account()
    await tenant.account("an-account-with-a-long-name")
    page = await open_page(console, locale="es-MX")
    await expect(page.locator(".socket.live")).to_be_attached()

    # The layout changes at 896 and at 1056, so it is tightest there.
    for width in (320, 896, 1056, 1280):
        await page.set_viewport_size({"width": width, "height": 740})
        if width == 320:
            await page.locator("nav button").click()
        else:
            await page.keyboard.press("Escape")
        for control in await page.locator(".top nav a, .tools .button").all():
            await expect(control).to_be_in_viewport(ratio=0.99)
