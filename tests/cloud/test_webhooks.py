import hmac
import json
import time

import httpx
import pytest

from recado.devstack.gateway.addresses import user_id_of
from tests.queue.steps import arrivals, campaign, get, until
from tests.support.cloud import Cloud, send_template, template
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.waiting import eventually

OFFER = template("promotion", "Ana")


async def opted_out(tenant):
    return {it["number"]: it["source"] for it in (await get(tenant, "opt-outs"))["results"]}


async def until_opted_out(tenant, expected):
    async def check():
        assert await opted_out(tenant) == expected
        return True

    await eventually(check)


def stops(cloud, numbers):
    messages = [
        {"from": it, "id": f"wamid.{it}", "timestamp": str(int(time.time())), "type": "text"}
        | {"text": {"body": "STOP"}}
        for it in numbers
    ]
    return webhook(cloud, messages=messages)


def webhook(cloud, **updates):
    value = {"metadata": {"phone_number_id": cloud.number}, **updates}
    entry = {"id": cloud.business, "changes": [{"field": "messages", "value": value}]}
    return json.dumps({"object": "whatsapp_business_account", "entry": [entry]}).encode()


async def deliver(stack, gateway_id, body, secret):
    signature = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    async with httpx.AsyncClient(base_url=stack.monitor_url, trust_env=False, timeout=30) as http:
        headers = {"X-Hub-Signature-256": signature}
        answer = await http.post(f"/webhooks/cloud/{gateway_id}", content=body, headers=headers)
    return answer.status_code


async def test_only_a_signed_batch_is_taken_and_a_repeat_changes_nothing(stack, tenant, cloud):
    await cloud.account()
    numbers = [fresh_number() for _ in range(1000)]
    body = stops(cloud, numbers)
    assert await deliver(stack, cloud.id, body, "guessed") == 401
    assert await deliver(stack, cloud.id, b"[]", cloud.app_secret) == 400
    assert await deliver(stack, "nowhere", body, cloud.app_secret) == 404
    assert await opted_out(tenant) == {}

    async def is_taken():
        """Meta posts again after a 503, which a busy machine may give so large a batch."""
        assert await deliver(stack, cloud.id, body, cloud.app_secret) == 200
        return True

    await eventually(is_taken)
    data(await tenant.api.delete(f"/whatsapp/opt-outs/{numbers[0]}"))
    await eventually(is_taken)
    assert (await get(tenant, "opt-outs"))["meta"]["total"] == 999


async def test_a_gateways_secret_says_nothing_of_anothers_numbers(
    stack, tenant, make_tenant, gateway, cloud
):
    await cloud.account()
    other = Cloud(await make_tenant(stack), gateway)
    await other.open()
    await other.account()
    other.number, other.business = cloud.number, cloud.business
    assert await deliver(stack, other.id, stops(other, [fresh_number()]), other.app_secret) == 200
    assert await opted_out(tenant) == {}


async def test_one_apps_webhook_serves_each_of_its_business_accounts(
    stack, tenant, make_tenant, gateway, cloud
):
    await cloud.account()
    other, number = Cloud(await make_tenant(stack), gateway), fresh_number()
    other.app_secret = cloud.app_secret
    await other.open()
    await other.account()
    assert await deliver(stack, other.id, stops(cloud, [number]), cloud.app_secret) == 200
    assert await opted_out(tenant) == {number.lstrip("+"): "keyword"}


async def test_a_status_links_a_user_id_to_a_number_that_has_opted_out(tenant, gateway, cloud):
    account, number = await cloud.account(), await cloud.contact()
    data(await tenant.api.put(f"/whatsapp/opt-outs/{number}"))
    user_id = user_id_of(number.lstrip("+"))
    job = data(await send_template(tenant, number=user_id))
    (call,) = await arrivals(gateway, account, 1)
    await until(tenant, f"queue/{job['id']}", status="sent")
    status = {"id": call.gateway_id, "status": "delivered", "recipient_id": number.lstrip("+")}
    body = webhook(cloud, statuses=[status])
    assert await deliver(tenant.stack, cloud.id, body, cloud.app_secret) == 200
    assert data(await send_template(tenant, OFFER, number=user_id))["cancel_reason"] == "opted_out"


async def test_the_handshake_needs_the_verify_token(cloud):
    saved = data(await cloud.put())
    with pytest.raises(ValueError, match=r"(?i)handshake|verif"):
        await cloud.verify(saved["webhookUrl"], "guessed")
    assert data(await cloud.operator.get(f"/gateways/{cloud.id}"))["webhookVerifiedAt"] is None
    await cloud.define()
    assert data(await cloud.operator.get(f"/gateways/{cloud.id}"))["webhookVerifiedAt"]


async def test_without_a_webhook_marketing_waits_after_one_send(tenant, gateway, cloud):
    data(await cloud.put())
    binding = {"gateway": cloud.id, "instance": cloud.number, "ownerUserId": "agent"}
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
    path = f"campaigns/{(await campaign(tenant, 5, message=None, template=OFFER))['id']}"
    await until(tenant, path, sent=1, blocked_by="replies_unheard")
    await cloud.define()
    await gateway.inbound(cloud.number, fresh_number(), "Hello")
    await until(tenant, path, sent=5)


async def test_metas_own_opt_out_cancels_marketing_and_only_meta_lifts_its_own(
    tenant, gateway, cloud
):
    account, by_setting, by_word = await cloud.account(), fresh_number(), fresh_number()
    job = data(await send_template(tenant, OFFER, number=by_setting, send_at=in_seconds(3600)))
    await gateway.inbound(account.instance, by_word, "Stop", button="payload")
    await until_opted_out(tenant, {by_word: "keyword"})
    await gateway.user_preferences(account.instance, by_setting, "stop")
    await until_opted_out(tenant, {by_setting: "whatsapp", by_word: "keyword"})
    await until(tenant, f"queue/{job['id']}", status="cancelled", cancel_reason="opted_out")
    for number in (by_word, by_setting):
        await gateway.user_preferences(account.instance, number, "resume")
    await until_opted_out(tenant, {by_word: "keyword"})


async def test_a_contact_known_only_by_a_user_id_is_heard_and_answered(tenant, gateway, cloud):
    await tenant.configure(receiveMessages=True)
    account, number, events = await cloud.account(), fresh_number(), await tenant.events()
    await gateway.inbound(account.instance, number, "Hello", addressing="user_id")
    known_as = (await events.wait_for("MessageReceived"))["data"]["number"]
    assert user_id_of(number) in known_as
    await tenant.enqueue("Hi", number=known_as)
    (call,) = await arrivals(gateway, account, 1)
    assert call.user_id == user_id_of(number)


async def test_a_stop_by_user_id_covers_the_number_that_was_sent_to(tenant, gateway, cloud):
    account, number = await cloud.account(), fresh_number()
    first = data(await send_template(tenant, number=number))
    await until(tenant, f"queue/{first['id']}", status="sent")
    job = data(await send_template(tenant, OFFER, number=number, send_at=in_seconds(3600)))
    await gateway.inbound(account.instance, number, "STOP", addressing="user_id")
    await until(tenant, f"queue/{job['id']}", status="cancelled", cancel_reason="opted_out")


async def test_an_erased_contacts_number_stays_in_no_id_or_template(tenant, gateway, cloud):
    account, number = await cloud.account(), fresh_number()
    job = data(await send_template(tenant, template("order_update", "Zuleica", "1"), number=number))
    (call,) = await arrivals(gateway, account, 1)
    await until(tenant, f"queue/{job['id']}", status="sent")
    data(await tenant.api.delete(f"/contacts/{number}"))
    await until(tenant, f"queue/{job['id']}", erased=True, template=None)
    for path in (f"/whatsapp/queue/{job['id']}", f"/messages/{job['id']}/history", "/events"):
        shown = json.dumps(data(await tenant.api.get(path)))
        assert not [it for it in (call.gateway_id, "Zuleica", number) if it in shown]
