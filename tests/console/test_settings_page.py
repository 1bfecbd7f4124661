import json

from playwright.async_api import expect

from tests.console.browser import button, dialog, field, go_to
from tests.replies.webhooks import deliver, inbound
from tests.support.tenant import data, fresh_number


async def save(page, section):
    async with page.expect_response(lambda it: it.request.method == "PATCH") as answer:
        await button(page.get_by_role("region", name=section), "Save").click()
    assert (await answer.value).ok
    return (await answer.value).request.post_data_json


async def test_settings_save_what_was_changed_and_nothing_else(console, tenant):
    await tenant.account()
    page = await console("/settings")
    await field(page, "Longest gap (seconds)").fill("7.5")
    await expect(field(page, "Messages per second")).to_have_count(0)
    await field(page, "Pause when the phone disconnects").uncheck()
    await field(page, "Send only within a window").check()
    await field(page, "Sat").check()
    await field(page, "Warm-up").fill("20, 50")
    await field(page, "Time zone").select_option("America/Mexico_City")
    await field(page, "Country").select_option(label="Mexico")
    await field(page, "Most pending per ticket").fill("3")
    # A colleague's changes, made while the page is open.
    await tenant.api.patch("/whatsapp/settings", json={"daily_cap": 99})
    await tenant.configure(scheduledMessages={"allowNotes": False})

    await save(page, "WhatsApp queue")
    await save(page, "Organisation")

    days = ["mon", "tue", "wed", "thu", "fri", "sat"]
    assert data(await tenant.api.get("/whatsapp/settings")) == {
        "whatsapp_delay_min": 0,
        "whatsapp_delay_max": 7.5,
        "messages_per_second": 20,
        "whatsapp_pause_on_disconnect": False,
        "whatsapp_queue_enabled": True,
        "host_handles_replies": False,
        "send_window": {"days": days, "from": "09:00", "to": "18:00"},
        "daily_cap": 99,
        "warm_up": [20, 50],
    }
    settings = data(await tenant.api.get("/settings"))
    rules = settings["scheduledMessages"]
    assert (settings["timezone"], settings["defaultCountry"]) == ("America/Mexico_City", "MX")
    assert (rules["maxPendingPerTicket"], rules["allowNotes"]) == (3, False)
    await expect(page.locator(".zone")).to_contain_text("America/Mexico City")


async def test_a_cloud_accounts_rate_is_saved_without_its_gap(console, tenant, cloud):
    await cloud.account()
    page = await console("/settings")
    await expect(field(page, "Messages per second")).to_have_value("20")
    await field(page, "Messages per second").fill("50")

    assert await save(page, "WhatsApp queue") == {"messages_per_second": 50}
    assert data(await tenant.api.get("/whatsapp/settings"))["messages_per_second"] == 50


async def test_a_foreign_number_is_opted_out_and_in_again(console, tenant):
    page = await console("/settings")
    await button(page, "Add a number").click()
    await field(page, "Number").fill("+1 202 555 0123")
    await button(dialog(page), "Save").click()
    await expect(page.locator(".opt-out")).to_contain_text("+12025550123")

    await button(page, "Remove from the list").click()
    await button(dialog(page), "Remove from the list").click()

    await expect(page.get_by_text("Nobody has opted out")).to_be_visible()
    assert data(await tenant.api.get("/whatsapp/opt-outs"))["results"] == []


async def test_what_contacts_write_is_stored_once_that_is_turned_on(console, queue):
    number = fresh_number()
    page = await console("/settings")
    await deliver(queue, inbound(number, "Before"))
    await field(page, "Store what contacts write").check()
    await save(page, "Organisation")
    await deliver(queue, inbound(number, "After"))

    await go_to(page, "/personal-data")
    await field(page, "Number").fill(f"+{number}")
    async with page.expect_download() as download:
        await button(page, "Download the data").click()

    export = json.loads((await (await download.value).path()).read_bytes())
    assert [it["text"] for it in export["data"]["received"]] == ["After"]
