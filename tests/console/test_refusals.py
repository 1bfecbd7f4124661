"""Every refusal is in the user's language and the form's words, beside its field."""

import ast
import json
import re
from pathlib import Path
from typing import get_args

import pytest
from msgspec.structs import astuple
from playwright.async_api import expect

from recado.contracts.errors import STATUS_OF
from recado.contracts.lists import RejectedCause, RowTimeCause
from recado.contracts.reasons import Reason
from recado.domain.campaigns.option_columns import REFERENCE, SEND_AT
from recado.scheduler_api.console.serving import STATIC
from tests.console.browser import (
    IN_BRAZIL,
    assert_accessible,
    button,
    csv_file,
    dialog,
    drop,
    fault,
    field,
    route_of,
    wall_time,
)
from tests.support.files import PDF
from tests.support.tenant import fresh_number

ROOT = Path(__file__).parents[2]
EXPLAIN = """async (count) => {
    const { get } = await import("/console/core/api.js");
    const { explainError } = await import("/console/core/explain.js");
    const texts = [];
    for (let n = 0; n < count; n++) texts.push(await get("/refused").catch(explainError));
    return texts;
}"""
SAMPLES = {"columns": ["Nome"], "variables": ["nome"], "country": "BR", "most": 5, "least": 1}


def params_by_reason():
    """The params that the services' source gives with each reason or code."""
    codes, found = {*get_args(Reason), *STATUS_OF}, {}
    for path in (*ROOT.glob("libs/*/src/**/*.py"), *ROOT.glob("services/*/src/**/*.py")):
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call):
                named = [it.value for it in call.args if getattr(it, "value", None) in codes]
                for code in named[-1:]:
                    found.setdefault(code, set()).update(it.arg for it in call.keywords if it.arg)
    # These come from pydantic's errors, and from a choice between two reasons.
    of_columns = [it for option in (REFERENCE, SEND_AT) for it in astuple(option)[1:]]
    return found | {
        **{reason: {"columns"} for reason in of_columns},
        **{reason: {"least"} for reason in ("belowLeast", "tooShort")},
        "tooLong": {"most"},
    }


@pytest.mark.parametrize("language", ["en", "es", "pt"])
async def test_every_code_and_reason_is_said_in_the_languages_own_words(new_page, stack, language):
    words = json.loads((STATIC / f"words/{language}.json").read_bytes())
    given = params_by_reason()
    cases = [(code, None) for code in STATUS_OF if code != "unauthorized"]
    cases += [("invalidRequest", reason) for reason in (*get_args(Reason), "fromALaterRelease")]
    cases += [("fromALaterRelease", None)]
    answers = iter(cases)

    async def refuse(route):
        code, reason = next(answers)
        params = {name: SAMPLES.get(name, "7") for name in given.get(reason or code, ())}
        error = {"statusCode": 400, "message": code, "detail": "API sentence", "reason": reason}
        await route.fulfill(status=400, json=error | {"params": params | {"field": "api_field"}})

    page = await new_page(locale=language)
    await page.route(route_of("/refused"), refuse)
    await page.goto(stack.api_url)
    texts = await page.evaluate(EXPLAIN, len(cases))

    for (code, reason), text in zip(cases, texts, strict=True):
        template = words.get(f"reason.{reason}") or words.get(f"error.{code}")
        # The console reads times itself, so only it gives the reasons that need an example.
        if template is None or "{example}" in template:
            template = words.get(f"error.{code}", words["error.internalError"])
        pattern = ".+".join(map(re.escape, re.split(r"{\w+}", template)))
        assert re.fullmatch(pattern, text), (code, reason, text)
        assert not re.search(r"API sentence|api_field|(?<!{){\w+}", text), (code, reason, text)


def test_no_words_name_a_field_of_the_api_and_each_cause_of_a_rejected_row_has_some():
    for path in (STATIC / "words").iterdir():
        words = json.loads(path.read_bytes())
        prose = re.sub(r"{\w+}", "", " ".join(words.values()))
        assert not re.findall(r"\b[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+\b", prose)
        for cause in get_args(RejectedCause):
            if cause in get_args(RowTimeCause):
                assert f"rejected.invalidDate.{cause}" in words
            else:
                assert {f"reason.{cause}", f"rejected.missingValue.{cause}"} & words.keys(), cause


async def test_a_wrong_list_is_refused_when_it_is_dropped_with_its_field_opened(console, tenant):
    await tenant.account()
    page = await console("/campaigns", **IN_BRAZIL)
    column, one, other = "Coluna dos telefones", fresh_number(), fresh_number()

    async def replace_with(name, lines):
        await button(page, "Remover o arquivo").click()
        await drop(dialog(page), csv_file(name, lines))

    await drop(page, {"name": "Boleto.pdf", "mimeType": "application/pdf", "buffer": PDF})
    await expect(dialog(page).get_by_role("alert")).to_contain_text("Isso é um PDF.")

    await replace_with("Curtos.csv", ["Telefone", "12", "34"])
    await expect(dialog(page).get_by_role("alert")).to_contain_text("Nenhuma linha desta lista")

    await replace_with("Nomes.csv", ["Nome;Cidade", "Ana;Recife"])
    await expect(fault(page, column)).to_contain_text("Nenhuma coluna de telefones")
    await expect(field(page, column)).to_be_in_viewport()

    await replace_with("Clientes.csv", ["Nome;Telefone 1;Telefone 2", f"Ana;{one};{other}"])
    await expect(fault(page, column)).to_contain_text("“Telefone 1” e “Telefone 2”")
    await expect(dialog(page).get_by_role("alert")).to_have_count(1)
    await expect(field(page, "Nome")).to_have_value("Clientes")
    await assert_accessible(page)
    await button(page, "Telefone 2").click()
    await expect(dialog(page).get_by_role("alert")).to_have_count(0)

    for text, why in (
        ("Oi {{nomes}}", "Nenhuma coluna preenche {{nomes}}. A lista tem “Nome”"),
        ("Oi {nome}", "Para o valor dessa coluna, escreva {{Nome}}."),
        ("  ", "Preencha este campo."),
    ):
        await field(page, "Mensagem").fill(text)
        await button(page, "Ver prévia").click()
        await expect(fault(page, "Mensagem")).to_contain_text(why)
        await expect(field(page, "Mensagem")).to_be_focused()
    await field(page, "Mensagem").fill("Oi {{nome}}")
    await button(page, "Ver prévia").click()
    await expect(dialog(page).locator(".samples")).to_contain_text(f"+{other}Oi Ana")


async def test_the_servers_refusals_of_settings_stand_beside_their_fields(console, tenant):
    await tenant.account()
    page = await console("/settings", **IN_BRAZIL)
    for label, text, why in (
        ("Aquecimento", "20, 0", "Digite 1 ou mais."),
        ("Limite diário", "20.000.000", "Digite 10.000.000 ou menos."),
        ("Intervalo mínimo (segundos)", "9", "O intervalo mínimo não pode passar do máximo."),
        ("Antecedência máxima (dias)", "0", "Digite 1 ou mais."),
    ):
        await field(page, label).fill(text)
        await page.keyboard.press("Enter")
        await expect(fault(page, label)).to_contain_text(why)
        await expect(page.locator("main [role=alert]")).to_have_count(1)
        await button(page, "Desfazer alterações").click()


async def test_the_refusals_of_a_job_stand_beside_their_fields(console, tenant):
    await tenant.account()
    page = await console("/queue", **IN_BRAZIL)
    await button(page, "Enviar mensagem").click()

    async def refused_at(label, why):
        await button(page, "Colocar na fila").click()
        await expect(fault(page, label)).to_contain_text(why)
        await expect(field(page, label)).to_be_focused()

    await field(page, "Número").fill("(11) 98877-000")
    await refused_at("Mensagem", "Preencha este campo.")
    await field(page, "Mensagem").fill("Olá")
    await refused_at("Número", "Falta um dos nove dígitos")
    await field(page, "Número").fill(fresh_number())
    await page.get_by_text("Mais opções").click()
    await field(page, "Desistir em").fill(wall_time(-60))
    await page.get_by_text("Mais opções").click()
    await refused_at("Desistir em", "depois da hora do envio")

    await field(page, "Não antes de").fill("05/01/2026 14:30")
    await refused_at("Não antes de", "Esse horário já passou")

    await field(page, "Áudio").check()
    await field(page, "Ou o endereço na web").fill("gravacao")
    await refused_at("Ou o endereço na web", "Escreva o endereço inteiro")
    await drop(page, {"name": "Boleto.pdf", "mimeType": "application/pdf", "buffer": PDF})
    await expect(dialog(page).get_by_role("alert").first).to_contain_text("não é uma gravação")


async def test_an_agent_hears_of_an_unknown_or_full_ticket_before_writing(console, tenant):
    await tenant.configure(scheduledMessages={"maxPendingPerTicket": 1})
    full = await tenant.ticket()
    await tenant.schedule(full, after=3600)
    token = tenant.token("colleague", ["MESSAGE_CREATE", "MESSAGE_READ"])
    page = await console(token=token, ticket="unknown", **IN_BRAZIL)
    await expect(page.locator(".ticket-card")).to_contain_text("Não há ticket com esse id.")

    await button(page, "Agendar mensagem").click()
    await expect(fault(page, "Ticket")).to_have_text("Não há ticket com esse id.")
    await field(page, "Ticket").fill(full.id)
    await expect(fault(page, "Ticket")).to_contain_text("As dos colegas também contam")
