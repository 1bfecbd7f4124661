"""What the console says after a write is what the server answered."""

from playwright.async_api import expect

from tests.campaigns.queues import Queue
from tests.console.browser import (
    IN_BRAZIL,
    button,
    dialog,
    fault,
    field,
    route_of,
    row,
    toast,
    wall_time,
)
from tests.queue.steps import change, get, post, until
from tests.scheduled.steps import HOUR, bring_forward, ended, on_ticket, schedule_now, update
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.waiting import eventually

DAILY = {"every": "day"}


async def test_a_save_stores_what_was_typed_and_then_shows_all_that_is_stored(console, tenant):
    await tenant.account(daily_cap=50)
    page = await console("/settings", **IN_BRAZIL)
    cap, warm_up = field(page, "Limite diário"), field(page, "Aquecimento")
    await expect(cap).to_have_value("50")
    await change(tenant, daily_cap=99, warm_up=[5, 10])

    await cap.fill("")
    await cap.fill("50")
    await page.route(route_of("/whatsapp/settings"), only_writes)
    await cap.press("Enter")

    await expect(toast(page)).to_have_text("Salvo para a conta main.")
    await expect(warm_up).to_have_value("5, 10")
    assert (await get(tenant, "settings"))["daily_cap"] == 50


async def only_writes(route):
    """With no read getting through, the page has only the write's answer to go by."""
    await (route.abort() if route.request.method == "GET" else route.fallback())


async def test_an_edit_follows_other_tabs_and_its_row_comes_from_the_answer(console, tenant):
    ticket = await tenant.ticket()
    record = await tenant.schedule(ticket, "Primeira", after=HOUR, recurrence=DAILY)
    page = await console(**IN_BRAZIL)
    await button(page, "Editar mensagem").click()
    await expect(dialog(page)).to_contain_text("valem também para todas as próximas repetições")

    data(await update(tenant.api, record, body="De outra aba"))
    await expect(field(page, "Mensagem")).to_have_value("De outra aba")
    await field(page, "Mensagem").fill("Primeira")
    await page.route("**/scheduled-messages/**", only_writes)
    await button(page, "Salvar").click()

    await expect(toast(page)).to_contain_text("Salvo.")
    await expect(page.locator(".message .text")).to_have_text("Primeira")
    assert [it["body"] for it in await on_ticket(tenant.api, ticket.id)] == ["Primeira"]


async def test_a_message_is_moved_past_its_time_to_give_up_by_changing_that(console, tenant):
    ticket = await tenant.ticket()
    await tenant.schedule(ticket, after=HOUR, expiresAt=in_seconds(2 * HOUR))
    page = await console(**IN_BRAZIL)
    await expect(page.locator(".message .tag")).to_contain_text("Expira: ")
    await button(page, "Editar mensagem").click()
    await button(page, "Em uma semana").click()
    await button(page, "Salvar").click()
    await expect(fault(page, "Desistir em")).to_have_text("Precisa ser depois da hora do envio.")

    await field(page, "Desistir em").fill("")
    await button(page, "Salvar").click()

    await expect(toast(page)).to_contain_text("Salvo.")
    assert [it["expiresAt"] for it in await on_ticket(tenant.api, ticket.id)] == [None]


async def test_cancelling_just_after_an_occurrence_has_left_ends_the_series(console, tenant):
    ticket = await tenant.ticket()
    record = await tenant.schedule(ticket, "Bom dia", after=HOUR, recurrence=DAILY)
    page = await console(**IN_BRAZIL)
    await button(page, "Cancelar mensagem").click()
    await expect(dialog(page)).to_contain_text(f"ticket {ticket.id}")
    await expect(dialog(page).locator(".bubble")).to_contain_text("Bom dia")
    await ended(tenant.api, await bring_forward(tenant.api, record))

    await button(dialog(page), "Cancelar mensagem").click()

    await expect(page.locator(".toast.warn")).to_contain_text("ela não se repetirá mais")
    assert [it["status"] for it in await on_ticket(tenant.api, ticket.id)] == ["sent", "cancelled"]
    await expect(page.locator(".message .when")).to_contain_text(["Estava prevista", "Enviada"])


async def test_an_edit_goes_to_the_next_occurrence_once_its_own_has_left(console, tenant):
    ticket = await tenant.ticket()
    record = await tenant.schedule(ticket, "Bom dia", after=HOUR, recurrence=DAILY)
    page = await console(**IN_BRAZIL)
    await button(page, "Editar mensagem").click()
    await field(page, "Mensagem").fill("Boa tarde")
    await ended(tenant.api, await bring_forward(tenant.api, record))

    await expect(dialog(page)).to_contain_text("editando a próxima repetição")
    await button(page, "Salvar").click()

    await expect(page.locator(".message .text")).to_have_text(["Boa tarde", "Bom dia"])


async def test_a_failure_stays_in_the_bell_and_a_retry_says_why_it_cannot_go(
    console, tenant, gateway
):
    account = await tenant.account()
    ticket = await tenant.ticket(account)
    await gateway.not_on_whatsapp(ticket.number)
    await ended(tenant.api, await schedule_now(tenant.api, ticket))
    await tenant.ticket(account, id=ticket.id)
    page = await console("/queue", **IN_BRAZIL)

    await field(page, "Notificações: 1 não lida").click()
    await expect(page.locator(".notification")).to_contain_text("não está no WhatsApp")
    await page.get_by_role("link", name=f"Sua mensagem no ticket {ticket.id} falhou").click()
    await button(page, "Enviar de novo").click()

    await expect(page.locator(".toast.bad")).to_contain_text("A mensagem não será enviada.")
    await expect(page.locator(".toast.bad")).to_contain_text("mudou")


async def test_a_job_that_will_not_leave_is_not_called_queued(console, tenant):
    await tenant.account(whatsapp_delay_min=HOUR, whatsapp_delay_max=HOUR)
    opted_out = fresh_number()
    data(await tenant.api.put(f"/whatsapp/opt-outs/{opted_out}"))
    await tenant.enqueue()
    await until(tenant, "queue/stats", sent=1)
    page = await console("/queue")

    async def send(number, kind, expires=""):
        await button(page, "Send a message").click()
        await field(page, "Number").fill(number)
        await field(page, "Message").fill("Offer")
        await page.get_by_text("More options").click()
        await field(page, "Kind").select_option(kind)
        await field(page, "Give up at").fill(expires)
        await button(page, "Add to the queue").click()

    await send(opted_out, "marketing")
    await expect(toast(page)).to_have_text(
        "The message will not be sent. The contact opted out of marketing."
    )
    await send(fresh_number(), "individual", wall_time(600))
    await expect(toast(page)).to_contain_text("it will be cancelled rather than sent")
    await expect(page.locator(".message .when")).to_have_text("Not in time")


async def test_a_campaigns_retry_counts_only_what_was_queued(console, tenant, gateway):
    await tenant.account()
    numbers = [fresh_number(), fresh_number()]
    for number in numbers:
        await gateway.not_on_whatsapp(number)
    recipients = [{"number": number} for number in numbers]
    await post(tenant, "campaigns", name="Offers", message="Hello", recipients=recipients)
    await until(tenant, "queue/stats", failed=2)
    data(await tenant.api.put(f"/whatsapp/opt-outs/{numbers[0]}"))
    page = await console("/campaigns")

    await button(page, "Retry failed").click()
    await button(page, "Send again").click()

    await expect(toast(page)).to_contain_text("1 message queued again. 1 can no longer be sent")


async def test_scheduling_on_a_resolved_ticket_warns_before_and_after(console, tenant):
    ticket = await tenant.ticket(status="resolved")
    token = tenant.token(permissions=["MESSAGE_CREATE", "MESSAGE_READ"])
    page = await console(token=token, ticket=ticket.id, **IN_BRAZIL)
    await button(page, "Agendar mensagem").click()
    await expect(dialog(page).get_by_role("alert")).to_contain_text("será cancelada")
    await field(page, "Mensagem").fill("Olá")
    await button(page, "Em uma hora").click()
    await button(page, "Agendar").click()
    await expect(page.locator(".toast.warn")).to_contain_text("será cancelada")


async def test_a_job_that_is_being_sent_is_in_the_list_as_in_the_totals(console, tenant, gateway):
    account = await tenant.account()
    page = await console("/queue")
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    await gateway.fault("slow", account.instance, seconds=1.9, times=None)

    async def is_seen_during_its_call():
        """A call lasts under two seconds, which a busy machine can miss, so it is tried again."""
        await Queue(tenant, account, gateway).stats(pending=0, processing=0)
        await tenant.enqueue("Slow")
        await expect(row(page, "Slow").locator(".badge")).to_have_text("Sending", timeout=3000)
        await expect(page.locator(".totals dd").first).to_have_text("1", timeout=1000)
        return True

    await eventually(is_seen_during_its_call, timeout=60)


async def test_a_gateways_error_is_named_as_that(console, tenant, gateway):
    account = await tenant.account()
    await gateway.fault("server_error", account.instance, times=None)
    await tenant.enqueue("Plain text")
    page = await console("/queue?status=all")
    await expect(row(page, "Plain text")).to_contain_text("The WhatsApp gateway had an error")


async def test_clear_counts_what_waits_now_and_warns_of_series(console, tenant):
    await tenant.account()
    await post(tenant, "queue/pause")
    await tenant.enqueue()
    page = await console("/queue")
    await button(page, "Clear").click()
    await expect(dialog(page)).to_contain_text("1 waiting message will")

    await tenant.enqueue(recurrence=DAILY)

    await expect(dialog(page)).to_contain_text("2 waiting messages will")
    await expect(dialog(page)).to_contain_text("a message that repeats ends for good")


async def test_a_disconnection_rings_the_bell_with_the_pause_off(console, tenant, gateway):
    account = await tenant.account(whatsapp_pause_on_disconnect=False)
    page = await console("/notifications")
    await gateway.logout(account.instance)
    await expect(row(page, "WhatsApp is disconnected")).to_be_visible()
