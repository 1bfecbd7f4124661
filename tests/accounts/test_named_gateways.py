import base64
import json

import asyncpg
import pytest
from pydantic import ValidationError

from recado.contracts.gateways import GatewayInput
from recado.devstack.gateway.control import GatewayControl
from tests.queue.steps import arrivals, campaign, get, post, until
from tests.support.cloud import Cloud, send_template
from tests.support.tenant import Account, data, fresh_number, refusal
from tests.support.waiting import eventually

NO_GAP = {"whatsapp_delay_min": 0, "whatsapp_delay_max": 0}


async def bind(tenant, gateway_id, instance, id="main", owner="agent", **fields):
    body = {"gateway": gateway_id, "instance": instance, "ownerUserId": owner, **fields}
    return await tenant.api.put(f"/whatsapp/accounts/{id}", json=body)


async def test_an_account_moves_with_1000_jobs_waiting_and_each_leaves_once(
    tenant, gateway, second
):
    account = await tenant.account()
    await gateway.fault("late", account.instance, seconds=1.5, text="20")
    await campaign(tenant, 1100, kind="individual")
    await until(tenant, "queue/stats", sent=20, processing=1)
    assert data(await bind(tenant, second.id, account.instance))["gateway"] == second.id
    await arrivals(second.control, account, 1079, timeout=90, interval=0.5)
    await until(tenant, "queue/stats", sent=1100)
    calls = [await it.calls(account.instance) for it in (gateway, second.control)]
    assert [call.text for its in calls for call in its] == [str(n) for n in range(1100)]
    assert calls[0][-1].ended_at <= calls[1][0].began_at


async def test_an_instance_is_unique_within_its_gateway(tenant, second):
    account = await tenant.account()
    data(await bind(tenant, second.id, account.instance, "other", "bia"))
    taken = await bind(tenant, second.id, account.instance, "third", "caio")
    assert refusal(taken) == (409, "instanceTaken")


@pytest.mark.parametrize("trouble", ["hang", "reset"])
async def test_a_gateways_outage_holds_its_own_accounts_only(tenant, gateway, second, trouble):
    healthy = await tenant.account()
    data(await bind(tenant, second.id, "shop", "other", "bia"))
    await second.control.configure(down=trouble)
    bia = tenant.client("bia")
    await tenant.enqueue("Held", client=bia)
    for n in range(5):
        await tenant.enqueue(str(n))
    await arrivals(gateway, healthy, 5)

    async def is_held():
        return data(await bia.get("/whatsapp/queue/stats"))["pause_reason"] == "gateway_unreachable"

    await eventually(is_held)
    assert not (await get(tenant, "queue/stats"))["queue_paused"]
    await second.control.configure(down=None)
    await arrivals(second.control, Account("other", "shop", "bia"), 1)


async def test_a_wrong_key_holds_the_queue_until_a_put_mends_it(tenant, operator, second):
    data(await operator.put(f"/gateways/{second.id}", json=second.body | {"key": "old"}))
    data(await bind(tenant, second.id, "shop"))
    job = await tenant.enqueue()
    await until(tenant, "queue/stats", pause_reason="gateway_unreachable")
    await until(tenant, "queue/stats", connection_cause="key_refused")
    data(await operator.put(f"/gateways/{second.id}", json=second.body))
    await until(tenant, f"queue/{job['id']}", status="sent", attempts=1)


async def test_a_named_gateways_webhook_is_registered_and_brings_receipts(tenant, second):
    data(await bind(tenant, second.id, "shop"))

    async def is_registered():
        return (await get(tenant, "accounts"))["results"][0]["webhook"] == "recado"

    await eventually(is_registered)
    await second.control.configure(history=False, auto_receipts=["READ"])
    job = await tenant.enqueue()

    async def is_read():
        return (await get(tenant, f"queue/{job['id']}"))["read_at"]

    await eventually(is_read)


async def test_no_answer_event_log_or_row_shows_a_credential(stack, tenant, second, cloud):
    events = await tenant.events()
    await cloud.account()
    data(await bind(tenant, second.id, "shop", "other", "bia"))
    job = data(await send_template(tenant))
    await until(tenant, f"queue/{job['id']}", status="sent")
    await events.wait_for("MessageSent")

    operator = cloud.operator
    answers = [await operator.get(f"/gateways{it}") for it in ("", f"/{cloud.id}", f"/{second.id}")]
    answers += [await cloud.put(), await cloud.put(url="ftp://x"), await cloud.put(key="misplaced")]
    seen = [it.text for it in (*answers, await tenant.api.get("/events?limit=100"))]
    seen += [it.log_path.read_text() for its in stack.replicas.values() for it in its]
    connection = await asyncpg.connect(stack.database_url)
    try:
        seen += [json.dumps(list(map(str, row))) for row in await connection.fetch("TABLE gateway")]
    finally:
        await connection.close()
    doctor = await stack.cli("doctor")
    assert f"{cloud.id}: " in doctor.stdout
    assert f"{second.id}: The key opens" in doctor.stdout
    for secret in (cloud.access_token, cloud.app_secret, second.body["key"]):
        assert not [it for it in (*seen, doctor.stdout, doctor.stderr) if secret in it]


async def test_a_gateway_in_use_is_neither_deleted_nor_given_another_provider(
    tenant, operator, second, cloud
):
    path = f"/gateways/{second.id}"
    data(await bind(tenant, second.id, "shop"))
    assert data(await operator.get(path))["accounts"] == 1
    assert refusal(await operator.delete(path)) == (409, "gatewayInUse")
    cloud.id = second.id
    assert refusal(await cloud.put()) == (409, "gatewayInUse")
    data(await tenant.api.delete("/whatsapp/accounts/main"))
    data(await operator.delete(path))
    assert refusal(await operator.get(path)) == (404, "gatewayNotFound")
    assert refusal(await bind(tenant, second.id, "shop")) == (404, "gatewayNotFound")


async def test_the_variables_gateway_is_read_only(operator, second):
    assert data(await operator.get("/gateways/default"))["readOnly"]
    for answer in (
        await operator.put("/gateways/default", json=second.body),
        await operator.delete("/gateways/default"),
    ):
        assert refusal(answer) == (409, "gatewayReadOnly")


async def test_a_tenants_own_gateway_is_unknown_to_others(
    stack, tenant, make_tenant, operator, second
):
    other, path = await make_tenant(stack), f"/gateways/{second.id}"
    its_own = second.body | {"tenantId": tenant.id}
    data(await bind(other, second.id, "theirs"))
    assert refusal(await operator.put(path, json=its_own)) == (409, "gatewayInUse")
    data(await other.api.delete("/whatsapp/accounts/main"))
    data(await operator.put(path, json=its_own))
    assert (await bind(other, second.id, "x")).json() == (await bind(other, "nowhere", "x")).json()
    data(await bind(tenant, second.id, "ours"))


async def test_only_a_token_that_names_the_permission_reaches_gateways(stack, tenant):
    for options, status in (((), 403), (("--permission", "GATEWAY_ADMIN"), 200)):
        token = (await stack.cli("token", *options)).stdout.strip()
        answer = await tenant.api.get("/gateways", headers={"Authorization": f"Bearer {token}"})
        assert answer.status_code == status


async def test_a_move_between_providers_changes_only_a_gap_that_nobody_set(tenant, cloud):
    async def gap():
        settings = await get(tenant, "settings")
        return settings["whatsapp_delay_min"], settings["whatsapp_delay_max"]

    await cloud.account()
    assert await gap() == (0, 0)
    data(await bind(tenant, "default", tenant.id))
    assert await gap() == (5, 15)
    own = {"whatsapp_delay_min": 2, "whatsapp_delay_max": 3}
    data(await tenant.api.patch("/whatsapp/settings", json=own))
    for place in ((cloud.id, cloud.number), ("default", tenant.id)):
        data(await bind(tenant, *place))
        assert await gap() == (2, 3)


async def test_waiting_templates_move_to_evolution_as_text_where_that_says_all(
    tenant, gateway, cloud
):
    await cloud.account()
    await post(tenant, "queue/pause")
    plain = data(await send_template(tenant))
    with_file = {"name": "invoice", "language": "pt_BR", "parameters": ["Ana"]}
    rich = data(await send_template(tenant, with_file | {"header": "https://example.com/a.pdf"}))
    data(await bind(tenant, "default", tenant.id))
    data(await tenant.api.patch("/whatsapp/settings", json=NO_GAP))
    await post(tenant, "queue/resume")
    await until(tenant, f"queue/{rich['id']}", status="failed", error_code="template_unavailable")
    assert [it.text for it in await gateway.received(tenant.id)] == [plain["message"]]


async def test_a_phone_is_paired_and_the_queue_resumes(tenant, second):
    await second.control.configure(instances_on_first_use=False)
    data(await bind(tenant, second.id, "new", create=True))
    job = await tenant.enqueue()
    await until(tenant, "queue/stats", pause_reason="disconnected")
    codes = await post(tenant, "accounts/main/pair", number=fresh_number())
    assert codes["connection"] == "closed"
    assert codes["qr"].startswith("data:image/png;base64,")
    assert len(codes["pairing_code"]) == 8

    await second.control.scan("new", webhook=False)
    paired = {"connection": "open", "qr": None, "pairing_code": None}
    assert await post(tenant, "accounts/main/pair") == paired
    await until(tenant, f"queue/{job['id']}", status="sent")


async def test_only_an_owner_or_an_admin_pairs_and_only_where_there_are_phones(
    tenant, second, cloud
):
    data(await bind(tenant, second.id, "shop", "other", "bia", memberUserIds=["caio"]))
    path = "/whatsapp/accounts/other/pair"
    for user, status in (("bia", 200), ("caio", 403), ("stranger", 404)):
        assert (await tenant.client(user, ["MESSAGE_UPDATE"]).post(path)).status_code == status
    data(await tenant.client("admin", ["PLATFORM_ADMIN"]).post(path))
    await cloud.account()
    assert (await tenant.api.post("/whatsapp/accounts/main/pair")).json()["reason"] == "noPairing"


async def test_files_that_wait_for_a_slow_gateway_leave_room_for_anothers(make_stack, make_tenant):
    stack = await make_stack(
        environment={"RECADO_SENDER_UPLOAD_MIB": "64", "RECADO_SEND_TIMEOUT_SECONDS": "40"}
        | {"RECADO_STALE_CLAIM_SECONDS": "90"}
    )
    tenant = await make_tenant(stack)
    async with GatewayControl(stack.gateway_url) as control:
        await (cloud := Cloud(tenant, control)).open()
        slow, healthy = await cloud.account(), await tenant.account("phone")
        await control.fault("hang", slow.instance, times=None)
        file = {"media": base64.b64encode(b"%PDF-1.7\n".ljust(400_000)).decode()}
        file |= {"media_type": "document"}
        # Each takes 1.5 MiB while it is sent, and a tenant has half of the sender's memory.
        for _ in range(24):
            await post(
                tenant, "send-media", account_id="main", number=await cloud.contact(), **file
            )

        async def has_claimed_all():
            return (await get(tenant, "queue/stats", account_id="main"))["processing"] == 24

        await eventually(has_claimed_all)
        await post(tenant, "send-media", account_id="phone", number=fresh_number(), **file)
        await arrivals(control, healthy, 1)
        assert await has_claimed_all()
        await stack.service("whatsapp-sender").kill()


@pytest.mark.parametrize("url", ["http://evolution:99999", "http://[::::1]", "http://evolution:0"])
def test_an_impossible_address_is_refused_and_the_error_shows_no_key(url):
    with pytest.raises(ValidationError, match="must be an http") as raised:
        GatewayInput(provider="evolution", url=url, key="SECRET")
    with pytest.raises(ValidationError, match="is required") as lacking:
        GatewayInput(provider="evolution", key="SECRET")
    assert "SECRET" not in f"{raised.value}{lacking.value}"
