import json
from base64 import b64decode

from recado.contracts.contacts import ContactExport
from tests.personal_data.customers import serve
from tests.support.files import PDF, encoded
from tests.support.tenant import data, fresh_number


async def test_an_export_has_all_that_is_held_about_them_and_nothing_of_anyone_else(queue):
    neighbour = fresh_number()
    customer = await serve(queue, neighbour)

    export = await queue.get(f"/contacts/{customer.lid}/export")

    ContactExport.model_validate(export)
    assert export["number"] == customer.number
    assert export["addresses"] == [f"{customer.number}@s.whatsapp.net", customer.lid]
    assert export["contact_ids"] == [customer.word]
    assert export["opt_out"]["source"] == "manual"
    assert [it["account_id"] for it in export["last_wrote"]] == ["main"]
    assert [it["id"] for it in export["tickets"]] == [customer.ticket.id, customer.plain.id]
    by_id = {it["id"]: it for it in export["messages"]}
    assert len(by_id) == len(export["messages"]) == len(customer.messages)
    theirs = {name: by_id[it.get("id") or it["_id"]] for name, it in customer.messages.items()}
    assert theirs["row"]["text"] == f"Dear {customer.word}!"
    assert theirs["sent"]["record"]["read_at"]
    assert b64decode(theirs["file"]["file"]) == customer.file
    assert [it["body"] for it in theirs["note"]["posted"]] == [f"note {customer.word}"]
    versions = [it["data"]["body"] for it in theirs["later"]["history"]]
    assert versions == [f"later {customer.word}", f"edited {customer.word}"]
    assert not [it for it in (neighbour, "neighbour") if it in json.dumps(export)]

    data(await queue.api.delete(f"/contacts/{customer.number}"))
    after = await queue.get(f"/contacts/{customer.number}/export")
    assert (after["messages"], after["tickets"], after["contact_ids"]) == ([], [], [])
    assert after["erased_at"]
    assert after["opt_out"]["number"] is None


async def test_a_large_file_is_streamed_whole(queue):
    number, content = fresh_number(), PDF * 5000 + b"!"
    await queue.pause()
    await queue.post(
        "/whatsapp/send-media", number=number, media=encoded(content), media_type="document"
    )

    answer = await queue.api.get(f"/contacts/{number}/export")

    assert answer.headers["transfer-encoding"] == "chunked"
    assert [b64decode(it["file"]) for it in data(answer)["messages"]] == [content]
