"""One intent has one key, and after a lost answer the page finds out what happened."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.console.browser import (
    HOLD_THE_ANSWER,
    IN_BRAZIL,
    button,
    csv_file,
    dialog,
    drop,
    field,
    lose_answer,
    route_of,
    row,
    toast,
    wall_time,
)
from tests.queue.steps import get, post, until
from tests.support.tenant import data, fresh_number

CAMPAIGNS = route_of("/whatsapp/campaigns")
SEND = route_of("/whatsapp/send-message")
ANSWERS = "**/api/v1/answers/*"


async def abort(route):
    await route.abort()


async def preview_campaign(console, tenant):
    await tenant.account()
    page = await console("/campaigns", **IN_BRAZIL)
    await drop(page, csv_file("Ofertas.csv", ["Telefone", fresh_number()]))
    await field(page, "Mensagem").fill("Olá")
    await button(page, "Ver prévia").click()
    await expect(button(page, "Iniciar: 1 mensagem")).to_be_visible()
    return page


async def fill_in_job(console, tenant):
    await tenant.account()
    page = await console("/queue", **IN_BRAZIL)
    await button(page, "Enviar mensagem").click()
    await field(page, "Número").fill(fresh_number())
    await field(page, "Mensagem").fill("Olá")
    return page


async def test_a_lost_answer_is_looked_up_and_shown_with_no_second_request(console, tenant):
    page = await fill_in_job(console, tenant)
    await page.route(SEND, lose_answer)

    await button(page, "Colocar na fila").click()

    await expect(toast(page)).to_contain_text("Na fila para")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert (await get(tenant, "queue/stats"))["total"] == 1


async def test_a_campaign_keeps_its_key_across_back_preview_and_a_reload(console, tenant):
    page, keys = await preview_campaign(console, tenant), []

    async def never_arrive(route):
        key = route.request.headers.get("idempotency-key")
        keys.extend([key] if key else [])
        await (route.abort() if key and len(keys) < 3 else route.fallback())

    await page.route(CAMPAIGNS, never_arrive)
    for go_back in (button(page, "Voltar").click, page.reload):
        await button(page, "Iniciar: 1 mensagem").click()
        await expect(dialog(page)).to_contain_text("não mostra sinal desta alteração")
        await go_back()
        await expect(dialog(page).locator(".chosen-file")).to_have_text("Ofertas.csv")
        await button(page, "Ver prévia").click()
    await button(page, "Iniciar: 1 mensagem").click()

    await expect(toast(page)).to_have_text("1 mensagem na fila da conta main.")
    assert keys == keys[:1] * 3
    assert (await get(tenant, "campaigns"))["meta"]["total"] == 1


async def test_a_start_cannot_be_left_by_go_back_and_a_reload_finds_its_outcome(console, tenant):
    page = await preview_campaign(console, tenant)
    await page.evaluate(HOLD_THE_ANSWER)
    await button(page, "Iniciar: 1 mensagem").click()
    await expect(button(page, "Voltar")).to_be_disabled()
    await expect(row(page, "Ofertas")).to_be_visible()

    await page.reload()

    await expect(toast(page)).to_have_text("1 mensagem na fila da conta main.")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert (await get(tenant, "campaigns"))["meta"]["total"] == 1


async def test_a_start_whose_tab_was_closed_is_found_out_in_the_next(console, new_page, tenant):
    page = await preview_campaign(console, tenant)
    await page.evaluate(HOLD_THE_ANSWER)
    await button(page, "Iniciar: 1 mensagem").click()
    await expect(row(page, "Ofertas")).to_be_visible()
    other = await new_page(beside=page)
    await page.close()

    await console(page=other)
    await expect(other.locator(".notice button")).to_have_text(["Ver o que aconteceu"])
    await button(other, "Ver o que aconteceu").click()

    await expect(toast(other)).to_have_text("1 mensagem na fila da conta main.")


async def test_a_discarded_start_is_not_called_safe_to_repeat(console, tenant):
    page = await preview_campaign(console, tenant)
    await page.evaluate(HOLD_THE_ANSWER)
    await page.route(ANSWERS, abort)
    await button(page, "Iniciar: 1 mensagem").click()
    await expect(row(page, "Ofertas")).to_be_visible()
    await page.keyboard.press("Escape")
    await expect(dialog(page)).to_contain_text("ainda pode dar certo")
    await button(page, "Descartar").click()
    await expect(page.get_by_role("dialog")).to_have_count(0)

    await page.evaluate("loseTheAnswer()")

    await expect(toast(page)).to_contain_text("Confira a lista antes de fazer de novo.")


async def test_a_start_that_finds_no_usable_row_keeps_the_form(console, tenant):
    page = await preview_campaign(console, tenant)
    number = (await page.locator(".samples .hint").inner_text()).partition("+")[2]
    data(await tenant.api.put(f"/whatsapp/opt-outs/{number}"))

    await button(page, "Iniciar: 1 mensagem").click()

    await expect(toast(page)).to_contain_text("nenhuma campanha foi iniciada")
    await expect(dialog(page).locator("tbody")).to_contain_text("se descadastrou")
    await button(page, "Voltar").click()
    await expect(field(page, "Mensagem")).to_have_value("Olá")


async def test_an_opt_out_that_never_arrived_is_not_taken_for_a_similar_one(console, tenant):
    data(await tenant.api.put("/whatsapp/opt-outs/5521987654321"))
    page = await console("/settings", **IN_BRAZIL)
    await page.route("**/opt-outs/*", abort)
    await button(page, "Adicionar número").click()
    await field(page, "Número").fill("98765-4321")
    await page.keyboard.press("Enter")
    await expect(dialog(page)).to_contain_text("não mostra sinal desta alteração")


async def test_nothing_is_offered_again_until_the_server_can_be_asked(console, tenant):
    page = await fill_in_job(console, tenant)
    await page.route(SEND, lose_answer)
    await page.route(ANSWERS, abort)

    await button(page, "Colocar na fila").click()

    await expect(dialog(page)).to_contain_text("ainda não se sabe se isso deu certo")
    await expect(dialog(page).locator("[type=submit]")).to_have_text("Conferir de novo")
    await expect(field(page, "Mensagem")).to_be_disabled()
    await page.unroute(ANSWERS)
    await expect(toast(page)).to_contain_text("Na fila para")
    assert (await get(tenant, "queue/stats"))["total"] == 1


async def test_a_try_that_lands_late_is_not_doubled_by_an_edited_one(console, tenant):
    page, held = await fill_in_job(console, tenant), []

    async def delay(route):
        held.append(route.request)
        await route.abort()

    await page.route(SEND, delay, times=1)
    await button(page, "Colocar na fila").click()
    await expect(dialog(page)).to_contain_text("não mostra sinal desta alteração")
    await field(page, "Mensagem").fill("Olá de novo")
    key = {"Idempotency-Key": held[0].headers["idempotency-key"]}
    data(await tenant.api.post("/whatsapp/send-message", json=held[0].post_data_json, headers=key))

    await button(page, "Colocar na fila").click()

    await expect(dialog(page)).to_contain_text("Sua tentativa anterior deu certo")
    await expect(field(page, "Mensagem")).to_have_value("Olá de novo")
    assert [it["message"] for it in (await get(tenant, "queue"))["results"]] == ["Olá"]


async def test_a_refusal_whose_answer_was_lost_is_shown_and_can_be_mended(console, tenant):
    page = await fill_in_job(console, tenant)
    await page.route(SEND, lose_answer)
    await field(page, "Número").fill("12")
    await button(page, "Colocar na fila").click()
    await expect(dialog(page).get_by_role("alert")).to_contain_text("não é possível")

    await field(page, "Número").fill(fresh_number())
    await button(page, "Colocar na fila").click()

    await expect(toast(page)).to_contain_text("Na fila para")


async def test_every_other_write_is_looked_up_too(console, tenant):
    await tenant.account(whatsapp_delay_min=600, whatsapp_delay_max=600)
    for text in ("Saiu", "Uma", "Outra"):
        await tenant.enqueue(text)
    await tenant.schedule(await tenant.ticket(), "Rascunho", after=3600)
    await until(tenant, "queue/stats", sent=1)
    page = await console(**IN_BRAZIL)
    await page.route("**/api/v1/**", lose_answer)

    await button(page, "Editar mensagem").click()
    await field(page, "Mensagem").fill("Final")
    await field(page, "Enviar em").fill(wall_time(7200))
    await button(page, "Salvar").click()
    await expect(toast(page)).to_contain_text("Salvo.")

    await page.get_by_role("link", name="Fila").click()
    await button(page, "Pausar").click()
    await expect(page.locator(".banner")).to_be_visible()
    await button(row(page, "Uma"), "Excluir mensagem").click()
    await button(dialog(page), "Excluir mensagem").click()
    await expect(toast(page)).to_have_text("Mensagem cancelada.")
    await button(page, "Limpar").click()
    await button(page, "Limpar a fila").click()
    await expect(toast(page)).to_have_text("1 mensagem cancelada na conta main.")

    await page.get_by_role("link", name="Ajustes").click()
    await field(page, "Limite diário").fill("50")
    await page.keyboard.press("Enter")
    await expect(toast(page)).to_have_text("Salvo para a conta main.")
    await button(page, "Adicionar número").click()
    await field(page, "Número").fill("(11) 98765-4321")
    await page.keyboard.press("Enter")
    await expect(toast(page)).to_have_text("+5511987654321 não recebe mais marketing.")
    await expect(page.locator(".toast.bad")).to_have_count(0)


async def test_a_save_that_hangs_times_out_and_is_not_called_saved(console, new_page, tenant):
    await tenant.account()
    page, left = await new_page(), asyncio.Event()
    await page.clock.install()
    await console("/settings", page=page)

    async def hang(route):
        if route.request.method == "GET":
            await route.fallback()
        else:
            left.set()

    await page.route(route_of("/whatsapp/settings"), hang)
    await field(page, "Daily cap").fill("50")
    await page.keyboard.press("Enter")
    await asyncio.wait_for(left.wait(), 30)
    await page.clock.fast_forward(31_000)

    await expect(page.locator("main [role=alert]")).to_contain_text("no sign of this change")
    await expect(page.locator(".toast")).to_have_count(0)
    await expect(field(page, "Daily cap")).to_have_value("50")


@pytest.mark.parametrize("reloads", [False, True])
async def test_a_form_keeps_and_names_its_account_and_zone(console, tenant, reloads):
    page = await fill_in_job(console, tenant)
    await page.get_by_text("Mais opções").click()
    await field(page, "Não antes de").fill("05/01/2060 14:30")

    await tenant.account("another")
    await tenant.configure(timezone="Asia/Tokyo")
    await post(tenant, "queue/pause", account_id="another")
    if reloads:
        await page.reload()
    await expect(page.locator(".zone")).to_contain_text("Asia/Tokyo")
    await expect(page.locator(".tools select")).to_have_value("main")
    await expect(dialog(page).locator(".dialog-head")).to_contain_text("Conta main")
    await expect(dialog(page)).to_contain_text("America/Sao Paulo")
    await button(page, "Colocar na fila").click()

    await expect(toast(page)).to_contain_text("pela conta main.")
    [job] = (await get(tenant, "queue", account_id="main"))["results"]
    [scheduled] = (await get(tenant, f"queue/{job['id']}/history"))["results"]
    assert scheduled["data"]["scheduledAt"] == "2060-01-05T17:30:00Z"
