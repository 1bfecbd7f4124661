import subprocess

from recado.devstack.stack import CLI
from tests.campaigns.queues import Queue
from tests.operations.support import recado
from tests.personal_data.customers import serve
from tests.personal_data.stored import found_in_dump, rows_by_table
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.waiting import eventually


def erase_tenant(stack, id, typed):
    command = [*CLI, "erase-tenant", id]
    return subprocess.run(
        command, env=stack.environment, input=typed, capture_output=True, text=True, timeout=60
    )


async def test_all_of_a_tenant_goes_after_a_confirmation_and_nothing_of_another(
    stack, queue, make_tenant
):
    tenant, events = queue.tenant, await queue.tenant.events()
    other = await make_tenant(stack, id=f"{tenant.id}/other")
    its_queue = Queue(other, await other.account(), queue.gateway)
    its_job = await other.enqueue("Ours", send_at=in_seconds(3600))
    data(await tenant.api.put("/users/agent", json={"username": "ana"}))
    customer = await serve(queue, fresh_number())

    for typed in ("", "\n", "no\n"):
        assert erase_tenant(stack, tenant.id, typed).returncode == 1
    await queue.job(customer.messages["sent"], number=customer.number)
    done = erase_tenant(stack, tenant.id, "y\n")
    assert done.returncode == 0, done.stderr

    await events.wait_for("TenantErased")

    async def is_empty():
        assert await rows_by_table(stack.database_url, tenant.id) == {}
        return True

    await eventually(is_empty)
    assert await found_in_dump(stack.database_url, customer.traces) == []
    await its_queue.job(its_job, message="Ours", status="pending")
    assert "no difference" in await recado(stack, "replay", "--check")
    assert "check its spelling" in await recado(stack, "erase-tenant", tenant.id, "--yes", status=1)

    # Its instance is free again, and so is its id.
    binding = {"instance": queue.instance, "ownerUserId": "agent"}
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
    await queue.job(await tenant.enqueue(), status="sent")
