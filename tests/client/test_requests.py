import asyncio
import json
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from recado.client import Client, Refused, Unavailable
from recado.contracts.campaigns import CampaignInput
from recado.contracts.directory import AccountInput, TenantSettings, TicketInput, UserInput
from recado.contracts.endpoints import EndpointInput
from recado.contracts.queue import AudioInput, MediaInput, QueueSettings, TextInput
from recado.contracts.scheduled import EditInput, ScheduleInput
from recado.devstack.demo import seed_once
from tests.support.files import OGG, PDF, encoded
from tests.support.receiver import receiving
from tests.support.tenant import fresh_number, in_seconds
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]


def text(**options):
    return TextInput(number=fresh_number(), message="Hello", **options)


@pytest.mark.parametrize("id", ["1", "a/b %2F😀?", ".."])
async def test_a_message_is_scheduled_edited_and_cancelled_on_any_ticket(recado, id):
    user = await recado.put_user("agent", UserInput(username="ana", first_name="Ana"))
    assert (await recado.put_ticket(id, TicketInput(contact_id="c"))).id == id
    request = ScheduleInput(ticket_id=id, body="Hi", scheduled_at=in_seconds(3600))
    message = await recado.schedule(request)
    assert message.author_name_snapshot == user.first_name
    edited = await recado.edit(message.id, EditInput(body="Hey"))
    assert (edited.body, edited.scheduled_at) == ("Hey", message.scheduled_at)
    assert await recado.scheduled_on(id) == [edited]
    cancelled = await recado.cancel(message.id)
    assert (await recado.scheduled(status="cancelled")).results == [cancelled]
    assert (await recado.ticket_messages(id)).meta.total == 0
    assert (await recado.delete_ticket(id)).id == id
    with pytest.raises(Refused, match="notFailed"):
        await recado.retry(message.id)


async def test_a_change_of_settings_leaves_the_others_alone(recado):
    settings = await recado.change_settings(TenantSettings(default_country="MX"))
    assert (settings.default_country, settings.timezone) == ("MX", "America/Sao_Paulo")
    assert settings.scheduled_messages.min_lead_time_minutes == 0
    assert await recado.settings() == settings


async def test_the_queue_of_the_chosen_account_is_driven(stack, tenant, gateway):
    await tenant.account("first")
    number, unknown = fresh_number(), fresh_number()
    await gateway.not_on_whatsapp(unknown)
    async with Client(stack.api_url, tenant.token(), account_id="second") as recado:
        await recado.put_account("second", AccountInput(instance=tenant.id, owner_user_id="agent"))
        no_gap = QueueSettings(whatsapp_delay_min=0, whatsapp_delay_max=0)
        assert await recado.change_queue_settings(no_gap) == no_gap
        assert (await recado.pause()).pause_reason == "manual"
        assert (await recado.cancel_job((await recado.send(text())).id)).status == "cancelled"
        rows = CampaignInput(name="n", message="Hi", recipients=[{"number": number}])
        report = await recado.create_campaign(rows)
        assert (await recado.campaign(report.id)).accepted == 1
        assert (await recado.cancel_campaign(report.id)).status == "cancelled"
        await recado.send(text())
        assert await recado.clear() == 1
        failing = await recado.send(TextInput(number=unknown, message="Hi"))
        await recado.send(MediaInput(number=number, media="aGk=", media_type="image"))
        await recado.send(AudioInput(number=number, audio=encoded(OGG)))
        assert not (await recado.resume()).queue_paused

        async def both_are_sent():
            return (await recado.stats()).sent == 2

        await eventually(both_are_sent)
        assert {job.type for job in (await recado.jobs(status="sent")).results} == {
            "media",
            "audio",
        }
        assert (await recado.job(failing.id)).status == "failed"
        assert (await recado.retry_job(failing.id)).status == "pending"


async def test_a_refusal_carries_its_status_code_and_detail(recado):
    with pytest.raises(Refused) as raised:
        await recado.send(text())
    assert (raised.value.status, raised.value.code) == (404, "accountNotFound")
    assert "account" in raised.value.detail


async def test_lost_answers_do_not_double_a_message(tenant, recado, wire):
    await tenant.account(whatsapp_queue_enabled=False)
    wire.answers_to_lose = 2
    job = await recado.send(text())
    assert wire.connections == 3
    assert [it.id for it in (await recado.jobs()).results] == [job.id]


def test_its_retries_print_nothing_while_the_programs_own_still_do():
    script = """if True:
        import asyncio, contextlib, socket, stamina
        from recado.client import Client, Unavailable

        async def main(port):
            async with Client(f"http://127.0.0.1:{port}", "t", attempts=2, trust_env=False) as it:
                with contextlib.suppress(Unavailable):
                    await it.stats()
            with contextlib.suppress(ValueError):
                stamina.RetryingCaller(attempts=2, wait_jitter=0)(ValueError, int, "own")

        with socket.socket() as not_listening:
            not_listening.bind(("127.0.0.1", 0))
            asyncio.run(main(not_listening.getsockname()[1]))
    """
    printed = subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT)
    (line,) = printed.splitlines()
    assert b"ValueError" in line


async def test_a_list_is_uploaded_once_although_an_answer_is_lost(tenant, recado, wire):
    await tenant.account(whatsapp_queue_enabled=False)
    wire.answers_to_lose = 1
    files = {"file": ("list.csv", f"Phone\n{fresh_number()}\n".encode())}
    report = await recado.upload_campaign({"name": "Orders", "message": "Hi"}, files)
    assert (report.accepted, wire.connections) == (1, 2)
    assert [it.id for it in (await recado.campaigns()).results] == [report.id]


async def test_giving_up_tells_the_key_with_which_a_repeat_is_safe(tenant, recado, wire):
    await tenant.account(whatsapp_queue_enabled=False)
    job, wire.answers_to_lose = text(), 3
    with pytest.raises(Unavailable) as raised:
        await recado.send(job)
    await recado.send(job, key=raised.value.idempotency_key)
    assert (await recado.stats()).total == 1


async def test_a_401_after_a_lost_answer_is_not_taken_for_a_refusal(tenant, wire):
    await tenant.account(whatsapp_queue_enabled=False)
    tokens = [tenant.token(lifetime=timedelta(seconds=2))]
    revoked = asyncio.Event()

    async def token():
        if tokens:
            return tokens.pop()
        revoked.set()
        return "revoked"

    wire.answers_to_lose = 100
    async with Client(f"http://{wire.address}", token) as recado:
        sending = asyncio.create_task(recado.send(text()))
        await eventually(revoked.is_set)
        wire.answers_to_lose = 0
        with pytest.raises(Unavailable, match="unauthorized") as raised:
            await sending
    assert raised.value.idempotency_key


async def test_a_cancel_whose_answer_is_lost_is_not_repeated(tenant, recado, wire):
    message = await tenant.schedule(await tenant.ticket(), after=3600)
    wire.answers_to_lose = 1
    with pytest.raises(Unavailable):
        await recado.cancel(message["_id"])
    assert wire.connections == 1


async def test_an_endpoint_is_not_made_or_rotated_again_after_a_lost_answer(recado, wire):
    async with receiving() as receiver:
        wire.answers_to_lose = 1
        with pytest.raises(Unavailable):
            await recado.create_endpoint(EndpointInput(url=receiver.url))
        (endpoint,) = await recado.endpoints()
        wire.answers_to_lose = 1
        with pytest.raises(Unavailable):
            await recado.rotate_endpoint(endpoint.id)
        assert wire.asked.count(b"/rotate") == 1
        await recado.delete_endpoint(endpoint.id)


async def test_a_clear_whose_answer_is_lost_still_tells_what_it_took(tenant, recado, wire):
    await tenant.account(whatsapp_queue_enabled=False)
    await recado.send(text())
    wire.answers_to_lose = 1
    assert await recado.clear() == 1


async def test_a_download_is_repeated_until_it_begins_and_never_ends_short(tenant, recado, wire):
    async def download(id):
        return b"".join([piece async for piece in recado.download_media(id)])

    await tenant.account(whatsapp_queue_enabled=False)
    file = PDF * 1000
    job = await recado.send(
        MediaInput(number=fresh_number(), media=encoded(file), media_type="document")
    )
    with pytest.raises(Refused, match="notFound"):
        await download("none")
    wire.answers_to_lose = 1
    assert await download(job.id) == file
    wire.answer_bytes_left = len(file) // 2
    with pytest.raises(Unavailable, match="cut short"):
        await download(job.id)


async def test_the_clients_account_gives_way_to_a_calls_and_narrows_no_search(stack, tenant):
    for id in ("first", "second"):
        await tenant.account(id, whatsapp_queue_enabled=False)
    async with Client(stack.api_url, tenant.token(), account_id="first") as recado:
        await recado.send(text())
        await recado.send(text(account_id="second"))
        assert [it.account_id async for it in recado.iter_messages()] == ["second", "first"]
        assert await recado.clear(account_id="second") == 1
        assert (await recado.stats()).cancelled == 0
        assert len(await recado.accounts()) == 2


async def test_a_followed_feed_goes_on_to_events_that_come_later(tenant, recado):
    await tenant.account(whatsapp_queue_enabled=False)
    pages = recado.iter_feed(types="MessageScheduled", poll_seconds=0.05)
    assert (await anext(pages)).results == []
    job = await recado.send(text())
    page = await anext(page async for page in pages if page.results)
    assert [it.data["id"] for it in page.results] == [job.id]


async def test_a_refused_token_is_replaced(stack, tenant):
    tokens = [tenant.token(), tenant.token()[:-4] + "AAAA"]

    async def token():
        return tokens.pop()

    async with Client(stack.api_url, token) as recado:
        for _ in range(2):
            assert (await recado.scheduled()).results == []


async def test_the_example_delivers_a_message(stack, gateway, tmp_path):
    await seed_once(stack)
    env = {"api": stack.api_url, "notifier": stack.notifier_url, "jwtSecret": stack.jwt_secret}
    (tmp_path / "env.json").write_text(json.dumps(env))
    example = await asyncio.create_subprocess_exec(
        sys.executable, ROOT / "examples/client.py", tmp_path / "env.json", stdout=-1
    )
    printed, _ = await example.communicate()
    assert (example.returncode, printed.splitlines()[-1]) == (0, b"Sent")
    assert (await gateway.received("demo"))[-1].text == "*Demo Agent*:\nHello from Python"


def test_the_manual_quotes_the_example_as_it_is():
    quoted = re.search(r"```python\n(.*?)```", (ROOT / "docs/client.md").read_text(), re.DOTALL)
    lines = [line.strip() for line in (ROOT / "examples/client.py").read_text().splitlines()]
    assert "\n".join(line.strip() for line in quoted[1].splitlines()) in "\n".join(lines)


async def test_a_token_read_from_a_file_may_end_in_a_line_break(stack, tenant):
    async with Client(stack.api_url, tenant.token() + "\n") as recado:
        assert (await recado.scheduled()).results == []
