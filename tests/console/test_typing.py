"""Numbers and times are read as the user's language writes them, or refused."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect

from tests.console.browser import IN_BRAZIL, button, dialog, fault, field, toast
from tests.support.tenant import data

READ = """async ([how, texts, zone]) => {
    const { readNumber, readNumbers } = await import("/console/core/typing.js");
    const clock = (await import("/console/core/clock.js")).clockIn(zone);
    const read = {
        whole: (text) => readNumber(text, "it"),
        seconds: (text) => readNumber(text, "it", { whole: false }),
        list: (text) => readNumbers(text, "it"),
        time: (text) => clock.read(text, "it").slice(0, 16),
        again: (at) => clock.read(clock.write(at), "it"),
    }[how];
    return texts.map((text) => {
        try { return read(text); } catch (error) { return error.reason; }
    });
}"""
LISTS = {"20, 50; 100,": [20, 50, 100], "20,100": "notAList", "20 100": "notAList", "": []}
# Times are typed in Lisbon's zone, where a January time is also UTC.
FIFTH_OF_JANUARY = "2027-01-05T14:30"
TYPED = {
    "pt-BR": {
        "whole": {"1.000": 1000, " 1 000 ": 1000, "1,000": "notWhole", "1.5": "notWhole"}
        | {"1e3": "notWhole", "-1": "notWhole", "9" * 400: "invalidValue"},
        "seconds": {"3.600": 3600, "7,5": 7.5, "1.234,5": 1234.5, "7.5": "notANumber"}
        | {"0.500": "notANumber"},
        "list": LISTS | {"500, 1.000": [500, 1000]},
        "time": dict.fromkeys(
            ("05/01/2027 14:30", "5/1/27 14h30", "05-01-2027, 14.30", "5/1/2027 às 14:30h"),
            FIFTH_OF_JANUARY,
        )
        | {"5/1/2027 9h": "2027-01-05T09:00", "2027-01-05 14:30": FIFTH_OF_JANUARY}
        | {"01/13/2027 10:00": "noSuchTime", "31/02/2027 10:00": "noSuchTime"}
        | {"5/1/2027 24:00": "noSuchTime", "05/01/2027": "dateAlone", "5/1 14:30": "notATime"}
        | dict.fromkeys(("05/01/0227 14:30", "31/12/9999 14:30"), "yearOutOfRange")
        | {"28/03/2027 01:30": "skippedTime", "31/10/2027 01:30": "repeatedTime"},
    },
    "en-US": {
        "whole": {"1,000": 1000, "1.000": "notWhole", "10,00": "notWhole"},
        "seconds": {"3,600": 3600, "7.5": 7.5, "7,5": "notANumber"},
        "list": LISTS | {"500, 1,000": "notAList"},
        "time": dict.fromkeys(("1/5/2027 2:30 PM", "01/05/27 at 14:30"), FIFTH_OF_JANUARY)
        | {"1/5/2027 12am": "2027-01-05T00:00", "1/5/2027 12:15 p.m.": "2027-01-05T12:15"}
        | {"1/5/2027 2:30": "needsAmOrPm", "1/5/2027 14:30 AM": "noSuchTime"},
    },
    "es-MX": {
        "seconds": {"3,600": 3600, "7.5": 7.5},
        "time": {"5/1/2027 a las 2:30 p. m.": FIFTH_OF_JANUARY},
    },
    "es-ES": {"seconds": {"3.600": 3600, "7,5": 7.5}},
    # The console has no French, but a French reader still types as in France.
    "fr-FR": {
        "seconds": {"3 600": 3600, "7,5": 7.5, "3.600": "notANumber"},
        "time": {"05/01/2027 14h30": FIFTH_OF_JANUARY},
    },
}


@pytest.fixture
async def reader(new_page, stack):
    async def make(locale):
        page = await new_page(locale=locale)
        await page.goto(stack.api_url)
        return lambda how, texts, zone="Europe/Lisbon": page.evaluate(READ, [how, texts, zone])

    return make


@pytest.mark.parametrize("locale", TYPED)
async def test_what_is_typed_is_read_as_the_language_writes_it_or_refused(reader, locale):
    read = await reader(locale)
    for how, expected in TYPED[locale].items():
        assert dict(zip(expected, await read(how, list(expected)), strict=True)) == expected


@pytest.mark.parametrize("locale", ["pt-BR", "en-US", "en-CA", "ar-EG"])
async def test_a_time_that_a_form_shows_reads_back_as_the_same_instant(reader, locale):
    read, chance = await reader(locale), random.Random(12)
    for zone in ("America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"):
        start = datetime(2024, 1, 1, tzinfo=UTC)
        times = [start + timedelta(seconds=chance.randrange(366 * 86_400)) for _ in range(300)]
        expected = []
        for at in times:
            local = at.astimezone(ZoneInfo(zone))
            is_repeated = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
            expected.append("repeatedTime" if is_repeated else f"{at:%Y-%m-%dT%H:%M:%S}.000Z")
        assert await read("again", [at.isoformat() for at in times], zone) == expected


async def test_a_brazilians_thousands_are_stored_as_thousands(console, tenant):
    await tenant.account()
    page = await console("/settings", **IN_BRAZIL)
    queue = page.get_by_role("region", name="Fila do WhatsApp")
    await field(page, "Limite diário").fill("1.000")
    await field(page, "Intervalo máximo (segundos)").fill("3.600")
    await field(page, "Intervalo mínimo (segundos)").fill("7.5")
    await button(queue, "Salvar").click()
    await expect(fault(page, "Intervalo mínimo (segundos)")).to_contain_text("como 15 ou 7,5")

    await field(page, "Intervalo mínimo (segundos)").fill("7,5")
    await button(queue, "Salvar").click()

    await expect(toast(page)).to_have_text("Salvo para a conta main.")
    stored = data(await tenant.api.get("/whatsapp/settings"))
    figures = [stored[it] for it in ("daily_cap", "whatsapp_delay_min", "whatsapp_delay_max")]
    assert figures == [1000, 7.5, 3600]


async def test_a_typed_date_is_spelt_out_and_half_of_one_is_refused(console, tenant):
    await tenant.configure(scheduledMessages={"maxHorizonDays": 36_500})
    page = await console(ticket=(await tenant.ticket()).id, **IN_BRAZIL)
    await button(page, "Agendar mensagem").click()
    await field(page, "Mensagem").fill("Olá")
    await field(page, "Enviar em").press_sequentially("05/01/2060 14h30")
    await expect(dialog(page)).to_contain_text("segunda-feira, 5 de janeiro de 2060 às 14:30")
    await page.get_by_text("Mais opções").click()
    await field(page, "Desistir em").fill("06/01/2060")
    await button(page, "Agendar").click()
    await expect(fault(page, "Desistir em")).to_contain_text("Acrescente a hora")

    await page.locator("details .calendar").fill("2060-01-06T08:00")
    await expect(field(page, "Desistir em")).to_have_value("06/01/2060 08:00")
    await button(page, "Agendar").click()

    await expect(toast(page)).to_contain_text("Agendada")
    [record] = data(await tenant.api.get("/scheduled-messages/mine"))["results"]
    assert record["scheduledAt"] == "2060-01-05T17:30:00Z"
    assert record["expiresAt"] == "2060-01-06T11:00:00Z"
