"""Nothing typed is lost, and a fault in one part leaves the rest of the page."""

from datetime import timedelta

import pytest
from playwright.async_api import expect

from tests.console.browser import IN_BRAZIL, button, dialog, drop, field, route_of, row, toast
from tests.queue.steps import get, post
from tests.support.files import PDF
from tests.support.tenant import fresh_number

STORED = """async () => {
    const files = await import("/console/vendor/idb-keyval/idb-keyval.js");
    return localStorage.length + (await files.keys()).length;
}"""


async def type_a_draft(page):
    await button(page, "Enviar mensagem").click()
    await field(page, "Número").fill(fresh_number())
    await field(page, "Mídia").check()
    await drop(page, {"name": "Boleto.pdf", "mimeType": "application/pdf", "buffer": PDF})
    await field(page, "Legenda (opcional)").fill("Segue o boleto")
    await expect(page.locator(".chosen-file")).to_be_visible()


async def expect_the_draft(page):
    await expect(field(page, "Legenda (opcional)")).to_have_value("Segue o boleto")
    await expect(page.locator(".chosen-file")).to_have_text("Boleto.pdf")


@pytest.fixture
async def page(console, tenant):
    await tenant.account()
    return await console("/queue", **IN_BRAZIL)


@pytest.mark.parametrize("way_out", ["escape", "back", "close", "gesture"])
async def test_leaving_a_draft_asks_first(page, way_out):
    leave = {
        "escape": lambda: page.keyboard.press("Escape"),
        "back": lambda: page.evaluate("history.back()"),
        "close": lambda: button(page, "Fechar").click(),
        "gesture": lambda: dialog(page).evaluate("node => node.close()"),
    }[way_out]
    await type_a_draft(page)

    for answer in ("Continuar editando", "Descartar"):
        await expect(page.get_by_role("dialog")).to_have_count(1)
        await expect_the_draft(page)
        await leave()
        await expect(button(page, "Continuar editando")).to_be_focused()
        await button(page, answer).click()

    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert page.url.endswith("/queue")
    await page.reload()
    await expect(button(page, "Enviar mensagem")).to_be_visible()
    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert await page.evaluate(STORED) == 0


async def test_a_file_goes_even_if_the_page_ended_in_the_middle_of_a_discard(page):
    await type_a_draft(page)
    await page.evaluate("localStorage.clear()")
    assert await page.evaluate(STORED) == 1

    await page.reload()

    await expect(button(page, "Enviar mensagem")).to_be_visible()
    assert await page.evaluate(STORED) == 0


async def test_back_takes_one_press_again_once_the_draft_is_sent(page):
    await page.get_by_role("link", name="Campanhas").click()
    await page.get_by_role("link", name="Fila").click()
    await type_a_draft(page)
    await button(page, "Colocar na fila").click()
    await expect(toast(page)).to_contain_text("Na fila para")

    await page.evaluate("history.back()")

    await expect(page.get_by_role("heading", level=1)).to_have_text("Campanhas")


@pytest.mark.parametrize("in_a_new_tab", [False, True])
async def test_a_draft_outlives_an_expired_link(console, new_page, tenant, in_a_new_tab):
    await tenant.account()
    page = await console("/queue", **IN_BRAZIL)
    await type_a_draft(page)
    await console("/queue", page=page, token=tenant.token(lifetime=timedelta(seconds=4)))
    await expect(page.get_by_role("heading", level=1)).to_contain_text("Sua sessão expirou")

    stranger = await console(page=await new_page(beside=page), token=tenant.token("other"))
    await expect(stranger.locator(".user")).to_have_text("other")
    await expect(stranger.locator("dialog, .notice")).to_have_count(0)
    page = await console(page=await new_page(beside=page) if in_a_new_tab else page)

    await expect_the_draft(page)
    await button(page, "Colocar na fila").click()
    await expect(toast(page)).to_contain_text("Na fila para")
    [job] = (await get(tenant, "queue"))["results"]
    assert (job["message"], job["media_size"]) == ("Segue o boleto", len(PDF))


async def test_a_draft_that_another_tab_takes_over_is_open_in_that_one_alone(
    page, console, new_page, tenant
):
    await type_a_draft(page)
    other = await console(page=await new_page(beside=page))
    await button(other, "Abrir o rascunho").click()
    await expect_the_draft(other)
    await expect(page.get_by_role("dialog")).to_have_count(0)

    await other.reload()
    await expect_the_draft(other)
    await button(other, "Colocar na fila").click()

    await expect(toast(other)).to_contain_text("Na fila para")
    await expect(button(page, "Abrir o rascunho")).to_have_count(0)
    assert (await get(tenant, "queue/stats"))["total"] == 1


async def test_unsaved_settings_of_a_closed_tab_are_offered(page, console, new_page):
    await page.get_by_role("link", name="Ajustes").click()
    await field(page, "Limite diário").fill("1.200")
    other = await new_page(beside=page)
    await page.close()

    await console(page=other)
    await button(other, "Abrir o rascunho").click()

    await expect(field(other, "Limite diário")).to_have_value("1.200")


async def test_unsaved_settings_wait_on_their_page_and_signing_out_forgets_them(page):
    await page.get_by_role("link", name="Ajustes").click()
    await field(page, "Limite diário").fill("1.200")
    await page.get_by_role("link", name="Fila").click()
    await page.reload()
    await page.get_by_role("link", name="Ajustes").click()
    await expect(field(page, "Limite diário")).to_have_value("1.200")
    await expect(page.get_by_text("ainda não foram salvas")).to_be_visible()

    await button(page, "Sair").click()

    await expect(page.locator(".doorstep")).to_be_visible()
    assert await page.evaluate(STORED) == 0


async def test_a_row_or_a_dialog_that_cannot_be_shown_leaves_the_rest(page, tenant, faults):
    await post(tenant, "queue/pause")
    for text in ("Quebrada", "Inteira"):
        await tenant.enqueue(text)

    async def spoil(route):
        answer = await (await route.fetch()).json()
        first = answer["data"]["results"][0]
        first["scheduled_at"] = first["time"] = "no time"
        await route.fulfill(json=answer)

    await page.route(route_of("/whatsapp/queue"), spoil)
    await page.route("**/history?*", spoil)
    await page.reload()
    await expect(page.locator(".rows > li")).to_contain_text(["Não foi possível", "Inteira"])
    await button(row(page, "Inteira"), "Detalhes e histórico").click()
    await expect(dialog(page)).to_contain_text("Não foi possível mostrar esta parte")
    await expect(dialog(page).locator(".bubble")).to_have_text("Inteira")

    assert all("RangeError" in it for it in faults)
    await page.unroute_all(behavior="wait")
    await page.close()
    faults.clear()


async def test_a_console_that_cannot_load_says_so(new_page, stack, faults):
    page = await new_page()
    await page.route("**/words/*", lambda route: route.abort())
    await page.goto(stack.api_url)
    await expect(page.get_by_text("O recado não carregou")).to_be_visible()
    faults.clear()
