"""Webhooks posted by the test itself, which decides their order and knows when each is applied."""

import time
import uuid

import httpx


async def deliver(queue, *events):
    stack = queue.tenant.stack
    headers = {"x-recado-secret": stack.environment["RECADO_WEBHOOK_SECRET"]}
    async with httpx.AsyncClient(
        headers=headers, timeout=30, trust_env=False, verify=False
    ) as http:
        for event in events:
            body = {"instance": queue.instance, **event}
            answer = await http.post(f"{stack.monitor_url}/webhooks/evolution", json=body)
            assert answer.is_success, answer.text


def inbound(number, text, *, seconds_ago=0, message=None, **key):
    key = {"id": uuid.uuid4().hex, "remoteJid": f"{number}@s.whatsapp.net", "fromMe": False} | key
    return {
        "event": "messages.upsert",
        "data": {
            "key": key,
            "message": message or {"conversation": text},
            "messageTimestamp": int(time.time()) - seconds_ago,
        },
    }


def receipt(job, status, *, from_me=True):
    return {
        "event": "messages.update",
        "data": {
            "keyId": job["gateway_message_id"],
            "remoteJid": f"{job['number']}@s.whatsapp.net",
            "fromMe": from_me,
            "status": status,
        },
    }


def not_the_contact(number, text):
    """What mentions a contact's address without being their message to the account."""
    jid = f"{number}@s.whatsapp.net"
    return [
        inbound(number, text, fromMe=True),
        inbound(number, text, remoteJid="120363000000000001@g.us", participant=jid),
        inbound(number, text, remoteJid="status@broadcast", participant=jid, remoteJidAlt=jid),
    ]
