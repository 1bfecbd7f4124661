"""Accounts, and the pairing of their phones."""

import re

from playwright.async_api import expect

from tests.console.browser import (
    AGENT,
    MARKUP,
    PHONE,
    assert_accessible,
    button,
    dialog,
    fault,
    field,
    row,
)
from tests.support.cloud import OPERATOR
from tests.support.tenant import data


async def listed(tenant):
    return data(await tenant.api.get("/whatsapp/accounts?all=true"))["results"]


async def shown_qr(page):
    """It has a width only if the Content-Security-Policy has let it load."""
    image = dialog(page).get_by_role("img", name="QR code to scan with the phone")
    await expect(image).not_to_have_js_property("naturalWidth", 0)
    return await image.get_attribute("src")


async def test_an_account_is_made_with_its_instance_and_paired_by_a_code(console, tenant, gateway):
    await gateway.set_state(tenant.id, "unknown")
    page = await console("/accounts", token=tenant.token(permissions=["PLATFORM_ADMIN"]), **PHONE)
    await expect(page.get_by_text("No accounts yet")).to_be_visible()
    await button(page, "Add an account").click()
    await field(page, "Account id").fill("sales")
    await field(page, "Owner").fill(MARKUP)
    await field(page, "Gateway").fill("nowhere")
    await field(page, "Instance").fill(tenant.id)
    await field(page, "Create the instance if there is none").check()
    await button(page, "Add").click()
    await expect(fault(page, "Gateway")).to_contain_text("There is no gateway with that id")
    await field(page, "Gateway").fill("default")
    await button(page, "Add").click()
    await expect(row(page, "sales")).to_contain_text(MARKUP)
    await assert_accessible(page)

    await button(page, "Pair the phone").click()
    await shown_qr(page)
    await field(page, "A code to type").check()
    await field(page, "The phone's number").fill("123")
    await button(page, "Get a code").click()
    await expect(fault(page, "The phone's number")).to_contain_text("not a possible phone number")
    await field(page, "The phone's number").fill("(11) 98765-4321")
    await button(page, "Get a code").click()
    await expect(dialog(page).locator("code")).to_have_text(re.compile(r"^\w{4}-\w{4}$"))
    await gateway.scan(tenant.id)

    await expect(page.get_by_role("dialog")).to_have_count(0)
    await expect(row(page, "sales").locator(".badge")).to_have_text("Connected")


async def test_an_account_moves_to_another_gateway_and_is_removed(console, tenant, cloud):
    await cloud.define()
    await tenant.account(owner="bia")
    page = await console("/accounts", token=tenant.token(permissions=OPERATOR))
    await button(page, "Add an account").click()
    await field(page, "Account id").fill("main")
    await field(page, "Instance").fill(tenant.id)
    await button(page, "Add").click()
    await expect(fault(page, "Account id")).to_have_text("That id is in use. Choose another.")
    await page.keyboard.press("Escape")

    await button(page, "Change").click()
    await dialog(page).get_by_role("combobox", name="Gateway").select_option(cloud.id)
    await expect(dialog(page).get_by_role("switch")).to_have_count(0)
    await field(page, "Instance").fill(cloud.number)
    await button(dialog(page), "Change").click()
    await expect(row(page, "main")).to_contain_text(cloud.number)
    [account] = await listed(tenant)
    assert (account["gateway"], account["ownerUserId"]) == (cloud.id, "bia")

    await button(page, "Remove").click()
    await button(dialog(page), "Remove").click()
    await expect(page.get_by_text("No accounts yet")).to_be_visible()
    assert await listed(tenant) == []


async def test_an_owner_scans_the_latest_qr_from_the_banner_and_the_queue_resumes(
    console, tenant, gateway
):
    account = await tenant.account()
    await gateway.logout(account.instance)
    await tenant.enqueue("Waiting")
    page = await console("/queue", token=tenant.token(permissions=AGENT))
    await expect(page.locator("nav [href='/accounts'], nav [href='/gateways']")).to_have_count(0)
    await button(page.locator(".banner"), "Pair the phone").click()
    first = await shown_qr(page)
    await assert_accessible(page)

    # The gateway drops this code, and makes another when it is next asked.
    await gateway.logout(account.instance)
    await expect(dialog(page).locator("img")).not_to_have_attribute("src", first)
    await gateway.scan(account.instance)

    await expect(page.get_by_role("dialog")).to_have_count(0)
    await expect(page.get_by_text("The phone of the account main is connected.")).to_be_visible()
    await expect(page.locator(".banner")).to_have_count(0)
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert [it.text for it in await gateway.received(account.instance)] == ["Waiting"]


async def test_a_member_is_offered_no_pairing(console, tenant, gateway):
    account = await tenant.account()
    binding = {"instance": account.instance, "ownerUserId": "agent", "memberUserIds": ["bia"]}
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
    await gateway.logout(account.instance)
    page = await console("/queue", token=tenant.token("bia", AGENT))

    await expect(page.locator(".banner")).to_contain_text("WhatsApp is disconnected")
    await expect(button(page, "Pair the phone")).to_have_count(0)
