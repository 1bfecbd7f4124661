"""Webhook endpoints: their secrets, their deliveries, and answers that are lost."""

import pytest
from playwright.async_api import expect

from tests.console.browser import (
    ALL_THAT_IS_KEPT,
    button,
    dialog,
    fault,
    field,
    lose_answer,
    route_of,
    toast,
)
from tests.support.receiver import ENDPOINTS, receiving
from tests.support.tenant import data


async def listed(tenant):
    return data(await tenant.api.get(ENDPOINTS))["results"]


@pytest.fixture
async def receiver(tenant):
    """One that is not registered yet."""
    async with receiving() as receiver:
        yield receiver
        # The notifier would go on calling its port, which another test may get next.
        for endpoint in await listed(tenant):
            await tenant.api.delete(f"{ENDPOINTS}/{endpoint['id']}")


async def take_secret(page):
    await button(page, "Copy the secret").click()
    await expect(toast(page)).to_have_text("The secret is copied.")
    secret = await page.evaluate("navigator.clipboard.readText()")
    await expect(page.locator(".secret")).to_have_text(secret)
    assert secret not in await page.evaluate(ALL_THAT_IS_KEPT)
    await button(page, "Done").click()
    await expect(page.locator("body")).not_to_contain_text(secret)
    return secret


async def open_page(console):
    return await console("/webhooks", permissions=["clipboard-read", "clipboard-write"])


async def test_an_endpoint_is_added_tested_edited_and_deleted(console, tenant, receiver):
    page = await open_page(console)
    await button(page, "Add an endpoint").click()
    await field(page, "URL").fill("hook")
    await button(page, "Add").click()
    await expect(fault(page, "URL")).to_have_text(
        "Write the whole address, beginning with https://."
    )
    await field(page, "URL").fill(receiver.url)
    await field(page, "Only some").check()
    await button(page, "Add").click()
    await expect(dialog(page).get_by_role("alert")).to_have_text("Choose at least one event.")
    await field(page, "MessageReplied").check()
    await field(page, "ContactOptedOut").check()
    assert await page.evaluate("localStorage.length") == 0
    await button(page, "Add").click()
    receiver.secret = await take_secret(page)
    await expect(page.locator(".endpoint .tag")).to_have_text(["MessageReplied", "ContactOptedOut"])

    receiver.answer = lambda _: 200 if len(receiver.calls) > 1 else 503
    await button(page, "Send a test").click()
    await expect(page.locator(".delivery .badge")).to_have_text(["HTTP 200", "HTTP 503"])
    await button(page, "Failed").click()
    await expect(page.locator(".delivery")).to_have_count(1)
    for text in ("WebhookEndpointTested", "Your test", "Next try", "Attempt 1"):
        await expect(page.locator(".delivery")).to_contain_text(text)
    await page.keyboard.press("Escape")

    for label, value, stored in (
        ("URL", f"{receiver.url}/2", ["MessageReplied", "ContactOptedOut"]),
        ("All events", None, None),
    ):
        await button(page, "Edit").click()
        await (field(page, label).fill(value) if value else field(page, label).check())
        await button(page, "Save").click()
        await expect(page.get_by_role("dialog")).to_have_count(0)
        [endpoint] = await listed(tenant)
        assert (endpoint["url"], endpoint["events"]) == (f"{receiver.url}/2", stored)

    await button(page, "Delete").click()
    await button(dialog(page), "Delete").click()
    await expect(page.get_by_text("No endpoints yet")).to_be_visible()
    assert await listed(tenant) == []


async def test_an_endpoint_that_is_off_says_why(console, tenant, endpoint):
    receiver = await endpoint(tenant, 410, events=["MessageSent"])
    page = await console("/notifications")
    await expect(page.locator(".socket.live")).to_be_visible()
    data(await tenant.api.post(f"{receiver.path}/test"))
    await expect(toast(page)).to_have_text("A webhook endpoint was turned off")
    await page.locator(".notification a").click()
    await expect(page.locator(".endpoint")).to_contain_text("because it answered 410 Gone")
    await expect(button(page, "Send a test")).to_have_count(0)

    receiver.answer = 200
    await button(page, "Turn on").click()
    await receiver.takes("WebhookEndpointTested")
    await button(page, "Turn off").click()
    await expect(page.locator(".endpoint")).to_contain_text("An admin turned it off.")
    assert (await listed(tenant))[0]["disabled_reason"] == "manual"


async def test_a_lost_secret_is_never_asked_for_again_unbidden(console, tenant, receiver):
    page, posts = await open_page(console), []
    page.on("request", lambda it: it.method == "POST" and posts.append(it.url))
    await page.route(route_of(ENDPOINTS), lose_answer)
    await button(page, "Add an endpoint").click()
    await field(page, "URL").fill(receiver.url)
    await button(page, "Add").click()
    await expect(dialog(page)).to_contain_text("The endpoint was added, but the answer")

    await page.route("**/rotate?*", lose_answer, times=1)
    for _ in range(2):
        await expect(dialog(page)).to_contain_text("The secret did not arrive")
        await button(dialog(page), "Rotate the secret").click()
        await expect(dialog(page)).to_contain_text("works for one more day")
        await button(dialog(page), "Rotate the secret").click()
    receiver.secret = await take_secret(page)

    assert (len(posts), len(await listed(tenant))) == (3, 1)
    await button(page, "Send a test").click()
    await receiver.takes("WebhookEndpointTested")


async def test_a_try_that_arrives_late_is_not_made_twice(console, tenant, receiver):
    page = await open_page(console)
    await button(page, "Add an endpoint").click()
    await field(page, "URL").fill(receiver.url)
    await page.route(
        route_of(ENDPOINTS), lambda it: it.abort() if it.request.post_data else it.fallback()
    )
    await button(page, "Add").click()
    await expect(dialog(page)).to_contain_text("shows no sign of this change")
    await page.unroute_all()
    # A form that was edited no longer watches for the outcome, so only the next try can find it.
    await field(page, "URL").fill(f"{receiver.url} ")
    await receiver.register(tenant)

    await button(page, "Add").click()

    await expect(dialog(page)).to_contain_text("The endpoint was added, but the answer")
    assert len(await listed(tenant)) == 1
