"""Does at the gateway what another system, or the holder of an instance's token, would."""

import uuid

import httpx

from tests.campaigns.queues import Queue
from tests.support.tenant import Account, data
from tests.support.waiting import eventually


def hosts_url(stack):
    """The simulator answers 404 here, so what is posted to it is lost to recado."""
    return f"{stack.gateway_url}/helpdesk/webhooks/evolution"


async def set_webhook(stack, instance, url, **fields):
    headers = {"apikey": stack.environment["RECADO_GATEWAY_KEY"]}
    webhook = {"enabled": True, "url": url, "events": [], **fields}
    async with httpx.AsyncClient(headers=headers, trust_env=False, verify=False) as http:
        answer = await http.post(
            f"{stack.gateway_url}/webhook/set/{instance}", json={"webhook": webhook}
        )
    assert answer.status_code == 201


async def webhook_of(gateway, instance):
    return (await gateway.instances())[instance].webhook


async def hosts_queue(tenant, gateway, **instance_settings):
    """A queue with no gap, on an instance whose webhook was another system's before binding."""
    instance = f"instance-{uuid.uuid4().hex[:12]}"
    await set_webhook(tenant.stack, instance, hosts_url(tenant.stack))
    await gateway.configure_instance(instance, **instance_settings)
    binding = {"instance": instance, "ownerUserId": "agent"}
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
    queue = Queue(tenant, Account("main", instance, "agent"), gateway)
    await queue.pace(0)
    return queue


async def account_reads(queue, **fields):
    async def check():
        [account] = (await queue.get("/whatsapp/accounts"))["results"]
        assert account | fields == account
        return account

    return await eventually(check)


async def after_another_read(queue):
    """Waits until a read of the history has begun and ended from now on."""

    async def queries():
        return (await queue.gateway.instances())[queue.instance].history_queries

    async def has_read():
        return await queries() >= before + 2

    before = await queries()
    await eventually(has_read)
