from playwright.async_api import expect

from tests.console.browser import AGENT, button, dialog, field, go_to
from tests.support.tenant import data, fresh_number


async def test_a_member_sends_but_steers_only_as_a_supervisor(console, tenant, queue):
    binding = {"instance": queue.instance, "ownerUserId": "agent", "memberUserIds": ["bia"]}
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
    page = await console("/queue", token=tenant.token("bia", AGENT))
    await expect(page.get_by_text("This account is shared.")).to_be_visible()
    await expect(button(page, "Pause")).to_have_count(0)

    await queue.pause()
    await tenant.enqueue("The owner's")
    await button(page, "Send a message").click()
    await field(page, "Number").fill(f"+{fresh_number()}")
    await field(page, "Message").fill("The member's")
    await button(dialog(page), "Add to the queue").click()
    await expect(page.locator(".message .text")).to_have_text(["The member's"])
    await expect(page.locator(".banner")).to_contain_text("until the account's owner or a")
    await expect(button(page, "Resume")).to_have_count(0)
    await go_to(page, "/settings")
    await expect(field(page, "Queue enabled")).to_be_disabled()
    await expect(button(page, "Save")).to_have_count(0)

    page = await console("/queue", token=tenant.token("bia", [*AGENT, "MESSAGE_SUPERVISE"]))
    await button(page, "Resume").click()
    assert await queue.texts(at_least=2) == ["The owner's", "The member's"]
