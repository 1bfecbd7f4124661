import pytest

from tests.replies.webhooks import deliver, inbound, not_the_contact
from tests.support.tenant import data, fresh_number, in_seconds, refusal

OPT_OUTS = "/whatsapp/opt-outs"
OPTED_OUT = {"status": "cancelled", "cancel_reason": "opted_out"}


async def listed(queue):
    return [it["number"] for it in (await queue.get(OPT_OUTS, limit=100))["results"]]


async def offer(queue, number):
    return await queue.tenant.enqueue(number=number, kind="marketing", send_at=in_seconds(3600))


async def test_an_opt_out_cancels_marketing_waiting_or_future_and_no_other_kind(queue, gateway):
    tenant, number = queue.tenant, fresh_number()
    await queue.pause()
    for kind in ("individual", "due_notice", "marketing", "remarketing"):
        await tenant.enqueue(kind, number=number, kind=kind)
    await queue.campaign([number, fresh_number()])
    await gateway.inbound(queue.instance, number, "SAIR")
    await queue.stats(cancelled=3)
    assert await listed(queue) == [number]

    future = await tenant.enqueue(number=number, kind="remarketing")
    assert (future["status"], future["cancel_reason"]) == ("cancelled", "opted_out")
    fields = {"userId": "agent", "number": number, "message": "Hi", "kind": "marketing"}
    await tenant.command("EnqueueMessage", fields)
    assert [it["reason"] for it in (await queue.campaign([number]))["rejected"]] == ["optedOut"]
    await queue.campaign([number], "Your bill", kind="due_notice")
    await queue.resume()
    await queue.stats(cancelled=5, sent=4, total=9)
    assert await queue.texts(4) == ["individual", "due_notice", "Your bill", "Offer 2"]
    assert {job["cancel_reason"] for job in await queue.jobs(status="cancelled")} == {"opted_out"}


async def test_only_a_message_that_is_just_a_keyword_opts_out(queue):
    words = ["STOP", "sair", " Parar! ", "¡Bája!", "*SAIR*"]
    others = ["vou sair agora", "don't stop", "stopped", "👍"]
    numbers = {text: fresh_number() for text in words + others}
    await deliver(queue, *(inbound(number, text) for text, number in numbers.items()))
    await deliver(queue, *not_the_contact(fresh_number(), "STOP"))
    assert sorted(await listed(queue)) == [numbers[text] for text in words]


async def test_a_tenant_can_choose_its_own_keywords(queue):
    await queue.tenant.command("UpdateSettings", {"optOutKeywords": ["não quero"]})
    await queue.becomes("/settings", optOutKeywords=["não quero"])
    own, default = fresh_number(), fresh_number()
    await deliver(queue, inbound(own, "Nao quero."), inbound(default, "STOP"))
    assert await listed(queue) == [own]


@pytest.mark.parametrize("addressing", ["phone", "lid_2.3.7", "lid_2.3.6", "sender_pn"])
async def test_an_opt_out_counts_without_the_ninth_digit_and_under_a_lid(
    queue, gateway, addressing
):
    subscriber = fresh_number()[-8:]
    await gateway.true_jid(f"5531{subscriber}")
    job = await offer(queue, f"55319{subscriber}")
    await gateway.inbound(queue.instance, f"5531{subscriber}", "Sair", addressing=addressing)
    await queue.job(job, **OPTED_OUT)
    assert (await offer(queue, f"55319{subscriber}"))["status"] == "cancelled"
    assert len(await listed(queue)) == 1


async def test_an_opt_out_under_an_unknown_lid_applies_when_its_number_is_learnt(queue, gateway):
    number = fresh_number()
    first = await queue.job(await queue.tenant.enqueue(number=number), status="sent")
    job = await offer(queue, number)
    await gateway.inbound(queue.instance, number, "STOP", addressing="bare_lid")
    await queue.becomes(OPT_OUTS, meta={"total": 1})
    await gateway.receipt(queue.instance, first["gateway_message_id"], by_lid=True)
    await queue.job(job, **OPTED_OUT)
    assert await listed(queue) == [number]


async def test_the_list_can_be_edited_with_numbers_as_people_write_them(queue):
    job = await offer(queue, "5511999990001")
    for _ in range(2):
        data(await queue.api.put(f"{OPT_OUTS}/(11) 99999-0001"))
    await queue.job(job, **OPTED_OUT)
    assert await listed(queue) == ["5511999990001"]
    data(await queue.api.delete(f"{OPT_OUTS}/+551199990001"))
    assert refusal(await queue.api.delete(f"{OPT_OUTS}/5511999990001")) == (404, "notFound")
    assert refusal(await queue.api.put(f"{OPT_OUTS}/12")) == (400, "invalidNumber")
    assert (await offer(queue, "5511999990001"))["status"] == "pending"
    await queue.job(job, **OPTED_OUT)


async def test_a_repeated_webhook_does_not_put_back_a_number_that_was_taken_off(queue):
    number = fresh_number()
    stop = inbound(number, "STOP")
    await deliver(queue, stop, stop)
    data(await queue.api.delete(f"{OPT_OUTS}/{number}"))
    await deliver(queue, stop)
    assert await listed(queue) == []
    await deliver(queue, inbound(number, "STOP"))
    assert await listed(queue) == [number]


async def test_the_list_serves_all_of_a_tenants_accounts_and_no_other_tenant(
    queue, stack, make_tenant
):
    number, stranger = fresh_number(), await make_tenant(stack)
    await stranger.account()
    await queue.tenant.account("second", owner="colleague")
    colleague = queue.tenant.client("colleague")
    fields = {"number": number, "kind": "marketing", "send_at": in_seconds(3600)}
    jobs = {it: await queue.tenant.enqueue(client=it, **fields) for it in (colleague, stranger.api)}
    await deliver(queue, inbound(number, "STOP"))
    after = [data(await it.get(f"/whatsapp/queue/{job['id']}")) for it, job in jobs.items()]
    assert [job["status"] for job in after] == ["cancelled", "pending"]
    assert data(await stranger.api.get(OPT_OUTS))["results"] == []


async def test_a_message_from_before_the_instance_was_bound_is_ignored(queue):
    await deliver(queue, inbound(fresh_number(), "STOP", seconds_ago=3600))
    assert await listed(queue) == []


async def test_a_failed_offer_is_not_retried_to_someone_who_has_since_opted_out(queue, gateway):
    number = fresh_number()
    await gateway.fault("reset", queue.instance)
    campaign = await queue.campaign([number])
    await queue.progress(campaign, failed=1)
    await deliver(queue, inbound(number, "STOP"))
    await queue.act(campaign, "retry", include_unconfirmed=True)
    await queue.progress(campaign, cancelled=1)
    assert await queue.settled() == []
