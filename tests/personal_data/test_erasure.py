"""An erased contact is gone from the database, stays opted out, and does not come back."""

import json

from tests.campaigns.queues import Queue
from tests.operations.support import recado, sql
from tests.personal_data.customers import Customer, serve
from tests.personal_data.stored import found_in_dump, rows_by_table
from tests.replies.webhooks import deliver, inbound
from tests.support.files import encoded
from tests.support.inbox import includes
from tests.support.tenant import Ticket, data, fresh_number, in_seconds, refusal
from tests.support.waiting import eventually


async def erase(tenant, number):
    return data(await tenant.api.delete(f"/contacts/{number}"))["erased"]


async def test_nothing_of_them_is_left_in_a_dump_even_after_a_replay(stack, queue):
    tenant, neighbour = queue.tenant, fresh_number()
    events, customer = await tenant.events(), await serve(queue, neighbour)
    assert await found_in_dump(stack.database_url, customer.traces) == customer.traces

    assert await erase(tenant, f"+{customer.without_its_nine}") == len(customer.messages)

    assert await found_in_dump(stack.database_url, customer.traces) == []
    assert "no difference" in await recado(stack, "replay", "--check")
    for table in ("message", "ticket", "ticket_message", "opt_out"):
        await sql(stack.database_url, f"DELETE FROM {table} WHERE tenant = $1", tenant.id)
    assert "rebuilt" in await recado(stack, "replay")
    assert await found_in_dump(stack.database_url, customer.traces) == []

    erased = await events.wait_for("ContactErased")
    assert not [it for it in customer.traces if it in json.dumps(erased)]
    theirs, others = await queue.results(customer.campaign)
    assert (theirs["number"], theirs["message"], theirs["status"]) == ("", "", "sent")
    assert (others["number"].strip(), others["message"]) == (neighbour, "Dear neighbour!")
    assert await erase(tenant, customer.number) == 0


async def test_their_messages_keep_their_ids_statuses_and_times(queue):
    tenant, customer = queue.tenant, await serve(queue, fresh_number())
    before = await queue.job(customer.messages["sent"])
    await erase(tenant, customer.number)

    gone = {"erased": True, **dict.fromkeys(("number", "message", "reference", "metadata"))}
    assert await queue.job(before) == before | gone
    await queue.job(customer.messages["file"], type="media", file_name=None, **gone)
    assert refusal(await tenant.api.get(f"/whatsapp/queue/{customer.messages['file']['id']}/media"))
    await queue.job(customer.messages["waiting"], cancel_reason="contact_erased", **gone)
    for name, reason in {"chat": None, "note": None, "later": "contact_erased"}.items():
        await queue.scheduled(customer.messages[name], erased=True, body=None, cancelReason=reason)
    await queue.scheduled(customer.messages["later note"], cancelReason="contact_erased")
    history = await queue.get(f"/scheduled-messages/history/{customer.messages['later']['_id']}")
    assert [(it["type"], it["data"].get("body")) for it in history["results"]] == [
        ("MessageScheduled", None),
        ("MessageEdited", None),
        ("MessageCancelled", None),
    ]
    ticket = await queue.get(f"/tickets/{customer.ticket.id}")
    assert includes(ticket, {"number": None, "erased": True, "lastMessage": {"body": None}})
    assert (await queue.stats())["pending"] == 0


async def test_a_repeated_request_and_a_catch_up_show_nothing_and_send_nothing(queue):
    tenant, customer = queue.tenant, await serve(queue, fresh_number())
    await erase(tenant, customer.number)
    total = (await queue.stats())["total"]

    answers = [data(await tenant.api.post(**request)) for request in customer.requests]
    socket = await tenant.listen(after=0)
    await socket.wait_for("scheduled_message_cancelled", id=customer.messages["later note"]["_id"])

    assert not [it for it in customer.traces if it in json.dumps([answers, socket.received])]
    assert all(it["erased"] for it in answers[:-1])
    assert [it["message"] for it in answers[-1]["samples"]] == ["Dear neighbour!"]
    assert (await queue.stats())["total"] == total


async def test_their_opt_out_still_binds_and_is_lifted_by_number(queue):
    tenant, customer = queue.tenant, await serve(queue, fresh_number())
    await erase(tenant, customer.number)

    assert [it["number"] for it in (await queue.get("/whatsapp/opt-outs"))["results"]] == [None]
    for number in (customer.number, customer.lid):
        offer = await tenant.enqueue(number=number, kind="marketing")
        assert offer["cancel_reason"] == "opted_out"
    report = await queue.campaign([customer.number])
    assert [it["reason"] for it in report["rejected"]] == ["optedOut"]

    data(await tenant.api.delete(f"/whatsapp/opt-outs/{customer.number}"))
    for number in (customer.number, customer.lid):
        assert (await tenant.enqueue(number=number, kind="marketing"))["cancel_reason"] is None


async def test_what_they_wrote_before_is_not_taken_again_but_its_stop_binds(stack, queue):
    tenant, customer = queue.tenant, Customer()
    earlier = inbound(customer.number, "STOP", remoteJidAlt=customer.lid)
    await erase(tenant, customer.number)

    await deliver(queue, earlier)

    assert await found_in_dump(stack.database_url, customer.traces) == []
    offer = await tenant.enqueue(number=customer.number, kind="marketing")
    assert offer["cancel_reason"] == "opted_out"


async def test_a_later_stop_from_their_lid_alone_binds_their_number(stack, queue):
    tenant, customer = queue.tenant, Customer()
    await deliver(queue, inbound(customer.number, "Hi", remoteJidAlt=customer.lid))
    await erase(tenant, customer.number)

    await deliver(queue, inbound("", "STOP", remoteJid=customer.lid, seconds_ago=-2))

    assert await found_in_dump(stack.database_url, customer.traces) == [customer.lid]
    offer = await tenant.enqueue(number=customer.number, kind="marketing")
    assert offer["cancel_reason"] == "opted_out"


async def test_reading_the_gateways_history_does_not_bring_them_back(stack, queue):
    tenant, customer = queue.tenant, Customer()
    await queue.job(await tenant.enqueue(customer.word, number=customer.number), status="sent")
    await queue.gateway.inbound(queue.instance, customer.number, "Hi", addressing="lid_2.3.6")

    async def is_linked():
        return (await queue.get(f"/contacts/{customer.number}/export"))["addresses"][1:]

    lids = await eventually(is_linked)
    await erase(tenant, customer.number)
    # A new binding's first marketing message waits for a read, which overlaps the earlier ones.
    data(await tenant.api.delete("/whatsapp/accounts/main"))
    binding = {"instance": queue.instance, "ownerUserId": "agent"}
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
    await queue.pace(0)
    await queue.job(await tenant.enqueue(kind="marketing"), status="sent")

    assert await found_in_dump(stack.database_url, [*customer.traces, *lids]) == []


async def test_a_call_under_way_ends_without_a_trace_or_a_next_occurrence(stack, queue):
    tenant, customer = queue.tenant, Customer()
    ticket = await tenant.ticket(queue.account, number=customer.number)
    await queue.gateway.fault("late", queue.instance, seconds=2)
    chat = await tenant.schedule(ticket, customer.word, recurrence={"every": "day"})
    await eventually(lambda: queue.gateway.calls(queue.instance))

    assert await erase(tenant, customer.number) == 1

    await queue.scheduled(chat, status="sent", erased=True)
    assert (await queue.get("/scheduled-messages/mine"))["meta"]["total"] == 1
    assert await found_in_dump(stack.database_url, customer.traces) == []


async def test_events_that_wait_for_kafka_are_erased_too(stack, queue):
    tenant, customer, events = queue.tenant, Customer(), await queue.tenant.events()
    dispatcher = stack.service("dispatcher")
    assert await dispatcher.terminate() == 0
    try:
        job = await tenant.enqueue(customer.word, number=customer.number)
        await tenant.ticket(queue.account, number=customer.number)
        data(await tenant.api.put(f"/whatsapp/opt-outs/{customer.number}"))
        await erase(tenant, customer.number)
        assert await found_in_dump(stack.database_url, customer.traces) == []
    finally:
        await dispatcher.start()

    await events.wait_for("MessageScheduled", subject=job["id"], data={"body": None})
    await events.wait_for("ContactErased")
    assert not [it for it in customer.traces if it in json.dumps(events.received)]


async def test_others_keep_their_ticket_their_file_and_their_own_copy_of_the_number(
    stack, queue, make_tenant
):
    tenant, customer, successor = queue.tenant, Customer(), fresh_number()
    elsewhere = await make_tenant(stack)
    its_queue = Queue(elsewhere, await elsewhere.account(), queue.gateway)
    its_job = await elsewhere.enqueue("Ours", number=customer.number, send_at=in_seconds(3600))
    ticket = await tenant.ticket(queue.account, number=customer.number, contactId=customer.word)
    await queue.scheduled(await tenant.schedule(ticket, customer.word), status="sent")
    await tenant.ticket(queue.account, id=ticket.id, number=successor)
    chat = await tenant.schedule(ticket, "For the next one", after=3600)
    document = {"media": encoded(b"%PDF-1.7 prices"), "media_type": "document"}
    shared = await queue.post("/whatsapp/send-media", number=successor, **document)
    await queue.post("/whatsapp/send-media", number=customer.number, **document)

    assert await erase(tenant, customer.number) == 2

    assert await found_in_dump(stack.database_url, [customer.word]) == []
    assert (await queue.get(f"/tickets/{ticket.id}"))["number"] == successor
    await queue.scheduled(chat, status="pending", body="For the next one")
    file = await tenant.api.get(f"/whatsapp/queue/{shared['id']}/media")
    assert file.content == b"%PDF-1.7 prices"
    await its_queue.job(its_job, status="pending", number=customer.number, message="Ours")


async def test_their_ticket_takes_no_message_until_the_host_puts_it_again(queue):
    tenant, ticket = queue.tenant, await queue.tenant.ticket(queue.account)
    await erase(tenant, ticket.number)

    chat = {"ticketId": ticket.id, "body": "Hi", "scheduledAt": in_seconds(60)}
    refused = await tenant.api.post("/scheduled-messages/create", json=chat)
    assert (refusal(refused), refused.json()["reason"]) == (
        (404, "ticketNotFound"),
        "contactErased",
    )
    await tenant.ticket(queue.account, id=ticket.id, number=ticket.number)
    await queue.scheduled(await tenant.schedule(ticket), status="sent", erased=False)


async def test_a_contact_with_more_messages_than_a_transaction_takes(stack, queue):
    tenant, customer = queue.tenant, Customer()
    await queue.pause()
    recipients = [{"number": customer.number, "n": f"{customer.word} {n}"} for n in range(700)]
    await queue.post("/whatsapp/campaigns", name="Bills", message="{{n}}", recipients=recipients)

    export = await queue.get(f"/contacts/{customer.number}/export")
    assert sorted(it["text"] for it in export["messages"]) == sorted(it["n"] for it in recipients)
    assert await erase(tenant, customer.number) == 700

    await queue.stats(cancelled=700, total=700)
    assert await found_in_dump(stack.database_url, customer.traces) == []


async def test_a_repeat_never_reads_the_same_digits_as_another_contact(queue):
    """They are a Peruvian's whole number, and a Brazilian's without the country code."""
    tenant, digits = queue.tenant, "51987654321"
    await queue.pause()
    await tenant.enqueue(number=f"+{digits}")
    brazilian = await tenant.enqueue(number=f"+55{digits}")

    assert [await erase(tenant, digits) for _ in range(2)] == [1, 0]
    await queue.job(brazilian, erased=False)


async def test_one_that_was_cut_off_is_finished_for_the_same_contact(stack, queue):
    tenant, digits = queue.tenant, "51987654322"
    await queue.pause()
    peruvian = await tenant.enqueue(number=f"+{digits}")
    brazilian = await tenant.enqueue(number=f"+55{digits}")
    fail_last_step = f"ALTER TABLE erasure ADD CONSTRAINT cut_off CHECK (tenant <> '{tenant.id}')"
    await sql(stack.database_url, fail_last_step)
    assert (await tenant.api.delete(f"/contacts/{digits}")).is_server_error
    await sql(stack.database_url, "ALTER TABLE erasure DROP CONSTRAINT cut_off")
    await queue.job(peruvian, erased=True)

    assert await erase(tenant, digits) == 0

    await queue.job(brazilian, erased=False)
    assert (await queue.get(f"/contacts/+{digits}/export"))["erased_at"]


async def test_what_is_on_a_ticket_belongs_to_whoever_its_contact_was_then(stack, queue):
    tenant, first, second = queue.tenant, Customer(), Customer()

    async def put_and_note(text, **ticket):
        data(await tenant.api.put("/tickets/moving", json=ticket))
        note = await tenant.schedule(Ticket("moving", None), text, messageType="note")
        await queue.scheduled(note, status="sent")

    await put_and_note("A stranger's", contactId="stranger")
    await put_and_note(first.word, contactId="first", number=first.number)
    await put_and_note(second.word, contactId="second")
    data(
        await tenant.api.put(
            "/tickets/moving", json={"contactId": "second", "number": second.number}
        )
    )
    await put_and_note("Theirs too", contactId="second", number=second.number)
    await put_and_note(first.word, contactId="first", number=first.number)
    data(
        await tenant.api.put(
            "/tickets/moving", json={"contactId": "second", "number": second.number}
        )
    )

    export = await queue.get(f"/contacts/{second.number}/export")
    assert sorted(it["text"] for it in export["messages"]) == ["Theirs too", second.word]
    assert first.word not in json.dumps(export)
    assert await erase(tenant, first.number) == 2
    assert await found_in_dump(stack.database_url, [*first.traces, second.word]) == [second.word]
    assert await erase(tenant, second.number) == 2
    assert await found_in_dump(stack.database_url, [*second.traces, "A stranger"]) == ["A stranger"]


async def test_an_earlier_lid_of_theirs_is_erased_too(stack, queue):
    tenant, customer = queue.tenant, Customer()
    earlier = f"8{customer.lid}"
    await deliver(queue, inbound(customer.number, "STOP", remoteJidAlt=earlier))
    await tenant.enqueue(customer.word, number=earlier, send_at=in_seconds(3600))
    await deliver(queue, inbound(customer.number, "Hi", remoteJidAlt=customer.lid))

    assert await erase(tenant, customer.number) == 1
    assert await found_in_dump(stack.database_url, customer.traces) == []


async def test_a_shared_file_goes_with_the_last_who_had_it(stack, queue):
    customers = Customer(), Customer()
    document = {"media": encoded(customers[0].file), "media_type": "document"}
    for it in customers:
        job = await queue.post("/whatsapp/send-media", number=it.number, **document)
        await queue.job(job, status="sent")

    for it, left in zip(reversed(customers), ([customers[0].word], []), strict=True):
        await erase(queue.tenant, it.number)
        assert await found_in_dump(stack.database_url, [customers[0].word]) == left
    history = (await queue.get(f"/whatsapp/queue/{job['id']}/history"))["results"]
    assert [it["data"]["file"] for it in history if it["type"] == "SendStarted"] == [None]


async def test_a_file_that_was_being_fetched_is_not_kept(stack, queue, media_host):
    customer = Customer()
    url, asked, answer = media_host.slow(customer.file)
    await queue.post(
        "/whatsapp/send-media", number=customer.number, media=url, media_type="document"
    )
    await asked.wait()
    await erase(queue.tenant, customer.number)

    answer.set()

    async def has_come_and_gone():
        rows = await rows_by_table(stack.database_url, queue.tenant.id)
        return "media_total" in rows and "download" not in rows

    await eventually(has_come_and_gone)
    assert await found_in_dump(stack.database_url, customer.traces) == []


async def test_a_rejected_row_that_only_ends_in_the_same_digits_stays(queue):
    customer = Customer()
    elsewhere = f"5521{customer.number[4:]}"
    numbers = [customer.number, elsewhere] * 2
    request = {
        "url": "/whatsapp/campaigns",
        "json": {"name": "Offers", "message": "Hi", "recipients": [{"number": n} for n in numbers]},
        "headers": {"Idempotency-Key": "k"},
    }
    data(await queue.api.post(**request))
    await erase(queue.tenant, customer.number)

    report = data(await queue.api.post(**request))
    assert [it["number"] for it in report["rejected"]] == ["", elsewhere]


async def test_what_is_no_number_is_refused(tenant):
    for answer in (
        await tenant.api.delete("/contacts/12"),
        await tenant.api.get("/contacts/12/export"),
    ):
        assert refusal(answer) == (400, "invalidNumber")
