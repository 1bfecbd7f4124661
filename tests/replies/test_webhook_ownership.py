"""Whose webhook an instance has, and what its secret opens."""

import uuid

import httpx
import pytest

from tests.campaigns.queues import Queue
from tests.replies.instances import (
    account_reads,
    after_another_read,
    hosts_queue,
    hosts_url,
    set_webhook,
    webhook_of,
)
from tests.replies.webhooks import inbound
from tests.support.files import encoded
from tests.support.tenant import data, fresh_number, refusal
from tests.support.waiting import eventually


@pytest.fixture
async def monitor(stack):
    async with httpx.AsyncClient(base_url=stack.monitor_url, trust_env=False, verify=False) as http:
        yield http


def forward(monitor, secret, instance, event):
    body = {"instance": instance, **event}
    return monitor.post("/webhooks/evolution", json=body, headers={"x-recado-secret": secret})


async def secret_of(queue):
    return (await queue.get("/whatsapp/accounts/main/webhook"))["secret"]


async def opt_outs(queue):
    return (await queue.get("/whatsapp/opt-outs"))["meta"]["total"]


async def test_the_secret_at_the_gateway_opens_its_own_instance_only(
    stack, queue, make_tenant, gateway, monitor
):
    other = await make_tenant(stack)
    others = Queue(other, await other.account(), gateway)
    registered = await webhook_of(gateway, queue.instance)
    secret, stop = registered["headers"]["x-recado-secret"], inbound(fresh_number(), "SAIR")

    assert stack.environment["RECADO_WEBHOOK_SECRET"] not in str(registered)
    given = await queue.get("/whatsapp/accounts/main/webhook")
    assert given == {"url": registered["url"], "secret": secret}
    for instance in (others.instance, "unbound"):
        assert refusal(await forward(monitor, secret, instance, stop)) == (401, "unauthorized")
    data(await forward(monitor, secret, queue.instance, stop))
    assert (await opt_outs(queue), await opt_outs(others)) == (1, 0)


@pytest.mark.parametrize("way", ["delete", "another instance", "command"])
async def test_unbinding_turns_the_webhook_off_and_withdraws_the_secret(
    queue, gateway, monitor, way
):
    secret, binding = await secret_of(queue), {"instance": uuid.uuid4().hex, "ownerUserId": "agent"}

    if way == "delete":
        data(await queue.api.delete("/whatsapp/accounts/main"))
    elif way == "another instance":
        data(await queue.api.put("/whatsapp/accounts/main", json=binding))
    else:
        await queue.tenant.command("UpsertAccount", {"id": "main", **binding})
        await account_reads(queue, instance=binding["instance"])
        await gateway.inbound(queue.instance, fresh_number(), "Hello")

    async def is_off():
        return not (await webhook_of(gateway, queue.instance))["enabled"]

    await eventually(is_off)
    again = binding | {"instance": queue.instance}
    assert data(await queue.api.put("/whatsapp/accounts/main", json=again))["webhook"] == "recado"
    answer = await forward(monitor, secret, queue.instance, inbound(fresh_number(), "SAIR"))
    assert refusal(answer) == (401, "unauthorized")


async def test_unbinding_leaves_another_systems_webhook_on(stack, tenant, gateway):
    queue = await hosts_queue(tenant, gateway)
    theirs = await webhook_of(gateway, queue.instance)
    data(await queue.api.delete("/whatsapp/accounts/main"))
    assert await webhook_of(gateway, queue.instance) == theirs


async def test_a_takeover_is_seen_and_the_history_covers_the_time_between(stack, queue, gateway):
    await account_reads(queue, webhook="recado")

    # The gateway keeps recado's headers, since these are left out.
    await set_webhook(stack, queue.instance, hosts_url(stack))
    await gateway.inbound(queue.instance, fresh_number(), "STOP")

    await account_reads(queue, webhook="other")
    await eventually(lambda: opt_outs(queue))
    assert (await webhook_of(gateway, queue.instance))["url"] == hosts_url(stack)


@pytest.mark.parametrize("trouble", ["not loaded", "turned off"])
async def test_another_systems_webhook_is_never_replaced(stack, tenant, gateway, trouble):
    queue = await hosts_queue(tenant, gateway)
    if trouble == "not loaded":
        await gateway.set_state(queue.instance, "missing")
    else:
        await set_webhook(stack, queue.instance, hosts_url(stack), enabled=False)
    theirs = await webhook_of(gateway, queue.instance)

    await after_another_read(queue)
    binding = {"instance": queue.instance, "ownerUserId": "agent"}

    assert data(await queue.api.put("/whatsapp/accounts/main", json=binding))["webhook"] == "other"
    assert await webhook_of(gateway, queue.instance) == theirs


async def test_a_forwarder_with_recados_path_and_secret_keeps_the_webhook(stack, tenant, gateway):
    queue = await hosts_queue(tenant, gateway)
    headers = {"x-recado-secret": await secret_of(queue)}

    await set_webhook(stack, queue.instance, hosts_url(stack), headers=headers)

    await after_another_read(queue)
    assert (await webhook_of(gateway, queue.instance))["url"] == hosts_url(stack)


@pytest.mark.parametrize("secret", ["the account's", "the operator's"])
async def test_recados_own_webhook_is_recognised_at_an_earlier_address(
    stack, queue, gateway, secret
):
    current, earlier = await webhook_of(gateway, queue.instance), hosts_url(stack)
    headers = current["headers"] | {"x-recado-url": earlier}
    if secret == "the operator's":
        headers = {"x-recado-secret": stack.environment["RECADO_WEBHOOK_SECRET"]}

    await set_webhook(stack, queue.instance, earlier, headers=headers)

    async def is_updated():
        found = await webhook_of(gateway, queue.instance)
        return (found["url"], found["headers"]) == (current["url"], current["headers"])

    await eventually(is_updated)
    await account_reads(queue, webhook="recado")


async def test_a_body_of_another_shape_is_refused_and_counted(queue, monitor):
    async def counted(result):
        lines = (await monitor.get("/metrics")).text.splitlines()
        name = f'recado_webhooks_total{{result="{result}"}}'
        return next(float(line.split()[1]) for line in lines if line.startswith(name))

    before, secret = await counted("malformed"), await secret_of(queue)

    answer = await forward(monitor, secret, queue.instance, {"body": inbound("1", "STOP")})

    assert refusal(answer) == (400, "invalidRequest")
    assert await counted("malformed") == before + 1


async def test_a_reply_with_a_large_file_in_it_is_heard(queue, monitor):
    picture = {"imageMessage": {"caption": "STOP"}, "base64": encoded(bytes(range(256)) * 80_000)}
    event = inbound(fresh_number(), "", message=picture)

    data(await forward(monitor, await secret_of(queue), queue.instance, event))

    assert await opt_outs(queue) == 1
