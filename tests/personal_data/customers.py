"""A contact who has been through everything that leaves a trace in recado."""

import uuid
from dataclasses import dataclass, field

from tests.replies.webhooks import deliver, inbound, receipt
from tests.support.files import PDF, encoded
from tests.support.tenant import data, in_seconds


@dataclass
class Customer:
    # Digits in a row, as other tests' numbers have, could turn up in a dump by chance.
    number: str = field(default_factory=lambda: f"551198{uuid.uuid4().int % 10**7:07d}")
    word: str = field(default_factory=lambda: f"secret{uuid.uuid4().hex[:10]}")
    messages: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)

    @property
    def lid(self):
        return f"9{self.number[::-1]}@lid"

    @property
    def without_its_nine(self):
        return self.number[:4] + self.number[5:]

    @property
    def traces(self):
        """Every form of the number has one of these two, and every text has the word."""
        return [self.number[2:], self.without_its_nine[2:], self.lid, self.word]

    @property
    def file(self):
        return PDF + self.word.encode()


async def serve(queue, neighbour):
    """Returns the customer. `neighbour` is another number in the same campaign."""
    tenant, it = queue.tenant, Customer()
    await tenant.configure(receiveMessages=True)

    async def post(path, **body):
        body |= {"reference": f"of {it.word}", "metadata": {"word": it.word}}
        if "recipients" in body:  # A campaign's would be on the neighbour's row too.
            del body["reference"], body["metadata"]
            body["reference_column"] = "name"
        key = {"Idempotency-Key": uuid.uuid4().hex}
        it.requests.append({"url": path, "json": body, "headers": key})
        return data(await tenant.api.post(**it.requests[-1]))

    async def job(name, number=it.number, **fields):
        body = {"number": number, "message": f"{name} {it.word}", **fields}
        it.messages[name] = await post("/whatsapp/send-message", **body)
        return it.messages[name]

    async def scheduled(name, ticket, after, **fields):
        body = {"ticketId": ticket.id, "body": f"{name} {it.word}", **fields}
        record = await post("/scheduled-messages/create", scheduledAt=in_seconds(after), **body)
        it.messages[name] = record
        return record

    sent = await queue.job(await job("sent"), status="sent")
    reply = inbound(it.number, f"reply {it.word}", remoteJidAlt=it.lid)
    await deliver(queue, receipt(sent, "READ"), reply)
    await queue.job(await job("old form", f"{it.without_its_nine}@s.whatsapp.net"), status="sent")
    await job("waiting", it.lid, send_at=in_seconds(3600), recurrence={"every": "day"})
    document = {"media": encoded(it.file), "media_type": "document", "file_name": f"{it.word}.pdf"}
    it.messages["file"] = await post("/whatsapp/send-media", number=it.number, **document)
    await queue.job(it.messages["file"], status="sent")

    it.ticket = await tenant.ticket(queue.account, number=it.number, contactId=it.word)
    await queue.scheduled(await scheduled("chat", it.ticket, 0.5), status="sent")
    later = await scheduled("later", it.ticket, 3600)
    edit = {"body": f"edited {it.word}"}
    data(await tenant.api.patch(f"/scheduled-messages/update/{later['_id']}", json=edit))
    # This ticket has their number and no account, so its messages have no address.
    it.plain = await tenant.ticket(id=f"plain-{it.ticket.id}")
    body = {"contactId": it.word, "number": it.number}
    data(await tenant.api.put(f"/tickets/{it.plain.id}", json=body))
    await queue.scheduled(await scheduled("note", it.plain, 0.5, messageType="note"), status="sent")
    await scheduled("later note", it.plain, 3600, messageType="note")

    typed = f"+55 ({it.number[2:4]}) {it.number[4:9]}-{it.number[9:]}"
    rows = [(it.number, it.word), (neighbour, "neighbour"), (typed, it.word)]
    recipients = [{"number": number, "name": name} for number, name in rows]
    offer = {"name": "Offers", "message": "Dear {{name}}!", "recipients": recipients}
    it.campaign = await post("/whatsapp/campaigns", **offer)
    assert [row["number"] for row in it.campaign["rejected"]] == [typed]
    await queue.progress(it.campaign, sent=2)
    it.messages["row"] = {"id": f"{it.campaign['id']}-1"}
    data(await tenant.api.put(f"/whatsapp/opt-outs/{it.number}"))
    return it
