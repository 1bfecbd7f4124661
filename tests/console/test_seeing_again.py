"""Whatever can be set can be seen afterwards, and a preview tells all that will happen."""

import base64
import csv
import io
import wave

from playwright.async_api import expect

from tests.console.browser import (
    IN_BRAZIL,
    PHONE,
    assert_accessible,
    button,
    csv_file,
    dialog,
    drop,
    field,
    row,
    toast,
    wall_time,
)
from tests.queue.steps import post
from tests.support.tenant import data, fresh_number, in_seconds

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def a_second_of_silence():
    content = io.BytesIO()
    with wave.open(content, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))
    return content.getvalue()


async def test_a_preview_tells_all_and_the_campaign_keeps_its_options_and_picture(console, tenant):
    await tenant.account(whatsapp_delay_min=600, whatsapp_delay_max=600)
    await post(tenant, "queue/pause")
    numbers = [fresh_number() for _ in range(12)]
    good = [f"{number};Ana" for number in numbers] + [f"{numbers[0]};Bia"]
    bad = ["12;Caio"] * 11 + [f"{fresh_number()};", "=1+1;Davi"]
    by_reason = ["12 linhas:", "1 linha:"]
    page = await console("/campaigns", **IN_BRAZIL)
    await drop(page, csv_file("Ofertas.csv", ["Telefone;Nome", *good, *bad]))
    await field(page, "Mensagem").fill("Oi {{nome}}")
    await page.get_by_text("Mais opções").click()
    await drop(dialog(page), {"name": "foto.png", "mimeType": "image/png", "buffer": PIXEL})
    await field(page, "Não antes de").fill(wall_time(3600))
    await field(page, "Desistir em").fill(wall_time(3600 + 2700))
    await field(page, "Cancelar se o contato escrever antes").check()
    await button(page, "Ver prévia").click()

    await expect(dialog(page).locator(".totals div")).to_contain_text(
        ["Serão enviadas5", "Vão expirar8", "13", "Início previsto", "Término previsto"]
    )
    await expect(dialog(page).locator(".notice")).to_contain_text(
        ["pausada", "mais de uma mensagem. Linha 14.", "Linhas 7, 8, 9, 10, 11, 12, 13 e 14."]
    )
    await expect(dialog(page).locator(".by-reason strong")).to_have_text(by_reason)
    await expect(dialog(page).get_by_alt_text("foto.png")).to_have_js_property("naturalWidth", 1)
    await assert_accessible(page)
    await button(page, "Iniciar: 5 mensagens").click()

    await expect(toast(page)).to_have_text("5 mensagens na fila da conta main.")
    async with page.expect_download() as started:
        await button(page, "Baixar estas linhas").click()
    saved = (await (await started.value).path()).read_text("utf-8-sig")
    rows = list(csv.reader(io.StringIO(saved), delimiter=";"))
    assert len(rows) == 14
    assert (rows[-2][2], rows[-1][:2]) == ("A linha não tem valor para “nome”.", ["27", "'=1+1"])
    await button(page, "Concluir").click()

    await page.reload()
    campaign = row(page, "Ofertas")
    await expect(campaign).to_contain_text("Nem todas sairão a tempo")
    await expect(campaign.locator(".by-reason strong")).to_have_text(by_reason)
    await button(campaign, "Detalhes").click()
    await expect(dialog(page).locator("dt")).to_contain_text(
        ["Categoria", "Imagem", "Não antes de", "Desistir em", "Cancelar se o contato"]
    )
    await expect(dialog(page).get_by_alt_text("foto.png")).to_have_js_property("naturalWidth", 1)


async def test_a_recording_keeps_its_name_and_can_be_heard(console, tenant):
    await tenant.account()
    page = await console("/queue?status=all")
    await button(page, "Send a message").click()
    await field(page, "Number").fill(fresh_number())
    await field(page, "Audio").check()
    await drop(page, {"name": "hi.wav", "mimeType": "audio/wav", "buffer": a_second_of_silence()})
    await expect(page.locator(".chosen-file")).to_be_visible()
    await button(page, "Add to the queue").click()

    await button(row(page, "hi.wav"), "Details and history").click()

    await expect(page.locator("audio")).to_have_js_property("duration", 1)


async def test_a_follow_up_and_a_series_show_their_options(console, tenant):
    ticket = await tenant.ticket(await tenant.account())
    repeats = {"every": "week", "interval": 2, "weekdays": ["mon", "thu"], "count": 5}
    options = {"cancelOnReply": True, "signature": False, "expiresAt": in_seconds(7200)}
    await tenant.schedule(ticket, after=3600, recurrence=repeats, **options)
    page = await console()
    rule = "Every 2 weeks, Mon and Thu, 5 times in all"

    await expect(page.locator(".message .tag")).to_contain_text(
        ["Not signed", rule, "Unless the contact writes first", "Expires: "]
    )
    await button(page, "Details and history").click()
    await expect(dialog(page).locator(".facts div")).to_contain_text(
        [ticket.id, "Sign with my nameNo", "Give up at", rule, "writes firstYes"]
    )


async def test_jobs_and_opt_outs_are_found_by_a_few_digits(console, tenant, gateway):
    account = await tenant.account()
    for number in ("5511987650003", "5511987651234"):
        await tenant.enqueue(number=number, send_at=in_seconds(3600))
        data(await tenant.api.put(f"/whatsapp/opt-outs/{number}"))
    page = await console("/queue")

    for rows in (".message", ".opt-out"):
        await expect(page.locator(rows)).to_have_count(2)
        await page.get_by_role("searchbox").fill("0003")
        await page.keyboard.press("Enter")
        await expect(page.locator(rows)).to_contain_text(["+5511987650003"])
        await expect(page.locator(rows)).to_have_count(1)
        await page.get_by_role("link", name="Settings").click()

    await gateway.inbound(account.instance, "5521987650003", "STOP")
    await expect(page.locator(".opt-out")).to_have_count(2, timeout=20_000)


async def test_the_account_stays_legible_and_a_toast_covers_no_totals(console, tenant, gateway):
    account = await tenant.account("atendimento")
    await tenant.account("ventas")
    page = await console("/queue", locale="es", viewport={"width": 900, "height": 700})
    assert (await page.locator(".tools select").bounding_box())["width"] > 110
    await assert_accessible(page)

    page = await console("/queue", color_scheme="dark", **PHONE)
    await expect(page.locator(".socket.live")).to_be_attached()
    await gateway.logout(account.instance)
    box, main = await toast(page).bounding_box(), await page.locator(".overview").bounding_box()
    assert box["y"] + box["height"] < main["y"]
    colour = "node => getComputedStyle(node).backgroundColor"
    assert await toast(page).evaluate(colour) != await page.locator(".card").first.evaluate(colour)
