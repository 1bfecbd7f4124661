import json
import time

from tests.bad_input.damage import some_variants
from tests.support.tenant import data, fresh_number, refusal

PATH = "/webhooks/evolution"


async def test_no_damage_to_a_webhook_is_a_server_error(tenant, monitor, thoroughness):
    account, number = await tenant.account(), fresh_number()
    socket = await tenant.listen()
    job = await tenant.enqueue(number=number)
    await socket.wait_for("whatsapp_job_updated", status="sent")
    sent_id = data(await tenant.api.get(f"/whatsapp/queue/{job['id']}"))["gateway_message_id"]
    jid = f"{number}@s.whatsapp.net"
    key = {"id": "A1", "remoteJid": jid, "remoteJidAlt": "123@lid", "fromMe": False}
    message = {"message": {"conversation": "STOP"}, "messageTimestamp": int(time.time()) + 1}
    reports = {
        "messages.upsert": {"key": key, **message},
        "send.message": {"key": {**key, "fromMe": True}, **message},
        "messages.update": {"keyId": sent_id, "remoteJid": jid, "fromMe": True, "status": "READ"},
        "connection.update": {"state": "open"},
    }
    faults = []
    for event, report in reports.items():
        good = {"event": event, "instance": account.instance, "data": report}
        for body in (*some_variants(good, 60 * thoroughness), good):
            answer = await monitor.post(PATH, content=json.dumps(body))
            if answer.status_code not in (200, 400):
                faults.append(f"{answer.status_code} {json.dumps(body)[:400]}")
    assert not faults, "\n".join(faults)
    opted_out = data(await tenant.api.get("/whatsapp/opt-outs"))["results"]
    assert number in json.dumps(opted_out)


async def test_a_webhook_that_is_no_json_object_or_is_too_deep_is_invalid(monitor):
    for body in (b"", b"{", b"[]", b"\xff\xfe", b"[" * 500_000, b'{"a":' * 100_000):
        assert refusal(await monitor.post(PATH, content=body)) == (400, "invalidRequest")


async def test_a_webhook_with_a_wrong_secret_is_unauthorized(monitor):
    for secret in (b"", b"wrong", b"\xff\xfe"):
        answer = await monitor.post(PATH, json={}, headers={"x-recado-secret": secret})
        assert refusal(answer) == (401, "unauthorized")
