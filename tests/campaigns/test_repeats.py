"""The guard against a repeated campaign, and the rejected rows as a file."""

import asyncio

from tests.campaigns.queues import CAMPAIGNS, Queue
from tests.support.cloud import template
from tests.support.files import PDF, PNG, encoded
from tests.support.tenant import NOT_SUPERVISING, data, fresh_number


def rejected(report):
    return {it["row"]: it["reason"] for it in report["rejected"]}


async def test_only_a_text_that_waits_or_may_have_arrived_today_is_a_repeat(queue):
    sent, unconfirmed, failed, cancelled, waiting, by_hand = numbers = [
        fresh_number() for _ in range(6)
    ]
    await queue.gateway.not_on_whatsapp(failed)
    await queue.gateway.fault("reset", queue.instance, text="Offer 2")
    await queue.progress(await queue.campaign([sent, unconfirmed, failed]), status="finished")
    await queue.pause()
    await queue.act(await queue.campaign([cancelled], "Offer 4"), "cancel")
    await queue.campaign([waiting], "Offer 5")
    await queue.tenant.enqueue("Offer 6", number=by_hand)

    for dry_run in (True, False):
        report = await queue.campaign(numbers, dry_run=dry_run)
        assert rejected(report) == dict.fromkeys((1, 2, 5), "alreadySent")
    assert rejected(await queue.campaign(numbers, "Another {{n}}")) == {}
    assert rejected(await queue.campaign(numbers, allow_repeats=True)) == {}
    assert rejected(await queue.campaign([sent] * 3, "Offer {{n}}")) == {1: "alreadySent"}


async def test_a_colleague_is_guarded_too_and_another_tenant_is_not(queue, stack, make_tenant):
    body = {"name": "n", "message": "Hi", "recipients": [{"number": fresh_number()}]}
    await queue.post(CAMPAIGNS, **body)
    await queue.tenant.account("second", owner="bia")
    again = data(await queue.tenant.client("bia").post(CAMPAIGNS, json=body))
    assert (again["id"], rejected(again)) == (None, {1: "alreadySent"})
    await (other := await make_tenant(stack)).account()
    assert data(await other.api.post(CAMPAIGNS, json=body))["accepted"] == 1


async def test_uploads_at_the_same_moment_send_each_text_once(queue):
    await queue.pause()
    file = "phone\n" + "".join(f"{fresh_number()}\n" for _ in range(600))
    answers = await asyncio.gather(*(queue.upload(file + fresh_number()) for _ in range(3)))
    assert sorted(data(it)["accepted"] for it in answers) == [1, 1, 601]
    await queue.stats(total=603)


async def test_a_file_tells_campaigns_apart_only_where_they_have_no_text(queue):
    await queue.pause()
    numbers = [fresh_number()]

    async def accepts(caption, file):
        report = await queue.campaign(numbers, caption, media=encoded(file), media_type="document")
        return report["accepted"]

    assert [await accepts("", it) for it in (PDF, PNG, PDF)] == [1, 1, 0]
    assert [await accepts("Look", it) for it in (PDF, PNG)] == [1, 0]


async def test_a_template_is_a_repeat_with_the_same_name_and_values(tenant, gateway, cloud):
    queue, numbers = Queue(tenant, await cloud.account(), gateway), [fresh_number()]
    await queue.pause()
    given = [template("order_update", "Ana", it) for it in ("{{n}}", "2", "1")]
    reports = [
        await queue.campaign(numbers, None, template=it) for it in (*given, template("follow_up"))
    ]
    assert [it["accepted"] for it in reports] == [1, 1, 0, 1]


async def test_the_rejected_rows_come_with_all_their_columns_and_can_be_uploaded_again(queue):
    good, nameless = fresh_number(), fresh_number()
    file = f'Name;Phone;Reason\nAna;{good};a\n=1+1;123;b\n;+{nameless};"c;\nd"\n'
    report = data(await queue.upload(file, "Hi {{Name}}: {{Reason}}"))
    rows = await queue.results(report, "rejected")
    assert [{**it, "detail": ""} for it in rows] == [
        {
            "row": "3",
            "rejected_reason": "invalidNumber",
            "detail": "",
            "Name": "'=1+1",
            "Phone": "123",
            "Reason": "b",
        },
        {
            "row": "4",
            "rejected_reason": "missingValue",
            "detail": "",
            "Name": "",
            "Phone": f"'+{nameless}",
            "Reason": "c;\nd",
        },
    ]
    path = f"{CAMPAIGNS}/{report['id']}/rejected.csv"
    assert (await queue.tenant.client("bia", NOT_SUPERVISING).get(path)).status_code == 404
    mended = (await queue.api.get(path)).content.replace(b";;", b";Bia;")
    [sample] = data(await queue.upload(mended, "Hi {{Name}}: {{Reason}}", dry_run="true"))[
        "samples"
    ]
    assert (sample["number"], sample["message"]) == (nameless, "Hi Bia: c;\nd")

    export = await queue.get(f"/contacts/{nameless}/export")
    assert [it["cells"] for it in export["rejected_rows"]] == [["", f"+{nameless}", "c;\nd"]]
    data(await queue.api.delete(f"/contacts/{nameless}"))
    assert [it["row"] for it in await queue.results(report, "rejected")] == ["3"]


async def test_a_json_lists_rejected_rows_have_every_key(queue):
    rows = [{"number": fresh_number()}, {"tags": ["a"], "number": 1, "vip": None}]
    report = await queue.post(CAMPAIGNS, name="n", message="Hi", recipients=rows)
    [row] = await queue.results(report, "rejected")
    assert (row["reason"], row["number"], row["tags"], row["vip"]) == (
        "invalidNumber",
        "1",
        '["a"]',
        "",
    )
    assert await queue.results(await queue.campaign(1), "rejected") == []


async def test_an_erasure_finds_a_rejected_row_however_its_number_was_typed(queue):
    cells = ["(11) 98888-0001 ramal 12", "11 3333-4444 / 11 98888-0001", "(21) 98888-0001"]
    file = "Name;Phone\n" + "".join(f";{it}\n" for it in cells) + f"Ana;{fresh_number()}"
    report = data(await queue.upload(file, "Hi {{Name}}"))
    data(await queue.api.delete("/contacts/+5511988880001"))
    assert [it["Phone"] for it in await queue.results(report, "rejected")] == cells[2:]
