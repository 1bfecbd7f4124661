import pytest

from tests.queue.steps import get, post, until
from tests.support.tenant import data, refusal

ANA, BIA, US = "5511987650003", "5521987651234", "12025550103"
SEARCHES = {
    "0003": [ANA],
    "98765": [ANA, BIA],
    "(11) 98765-": [ANA],
    "+1 202": [US],
    # A + that was not escaped arrives as a space.
    " 55 21 8765-1234": [BIA],
    # The older form of a whole number shares no run of digits with the stored one.
    "(21) 8765-1234": [BIA],
    "4444": [],
    "Ana": [],
    "%": [],
}


async def found(tenant, path, search, **query):
    page = await get(tenant, path, search=search, **query)
    assert page["meta"]["total"] == len(page["results"])
    return sorted(it["number"] for it in page["results"])


@pytest.mark.parametrize("waiting", [True, False])
async def test_jobs_are_found_by_any_part_of_their_number_and_not_of_their_text(tenant, waiting):
    await tenant.account()
    if waiting:
        await post(tenant, "queue/pause")
    for number in (ANA, BIA, US):
        await tenant.enqueue("Ana, your code is 4444 or 0003", number=f"+{number}")
    await until(tenant, "queue/stats", sent=0 if waiting else 3)

    assert {it: await found(tenant, "queue", it) for it in SEARCHES} == SEARCHES
    assert await found(tenant, "queue", "98765", status="failed") == []
    both = await tenant.api.get("/whatsapp/queue", params={"search": "0003", "number": ANA})
    assert refusal(both) == (400, "invalidRequest")


async def test_opt_outs_are_found_in_the_same_way_and_a_lifted_one_is_not(tenant):
    for number in (ANA, BIA, US):
        data(await tenant.api.put(f"/whatsapp/opt-outs/+{number}"))
    assert {it: await found(tenant, "opt-outs", it) for it in SEARCHES} == SEARCHES
    assert (await get(tenant, "opt-outs", number="(21) 98765-1234"))["meta"]["total"] == 1
    assert (await get(tenant, "opt-outs", number="(31) 98765-1234"))["meta"]["total"] == 0

    data(await tenant.api.delete(f"/whatsapp/opt-outs/+{ANA}"))
    assert await found(tenant, "opt-outs", ANA) == await found(tenant, "opt-outs", "0003") == []


async def test_open_lists_the_job_being_sent_before_those_that_wait(tenant, gateway):
    account = await tenant.account()
    await gateway.fault("slow", account.instance, seconds=1.5)
    await tenant.enqueue(number=ANA)
    await tenant.enqueue(number=BIA)
    await until(tenant, "queue/stats", processing=1)

    page = await get(tenant, "queue", status="open")
    assert [it["status"] for it in page["results"]] == ["processing", "pending"]
    assert await found(tenant, "queue", "1234", status="open") == [BIA]
