from tests.queue.steps import post, until
from tests.support.tenant import data, fresh_number

NONE_YET = {"data": None, "error": None}


async def test_a_key_tells_its_user_what_the_request_got_without_repeating_it(tenant):
    await tenant.account()

    async def send(key, number):
        job = {"number": number, "message": "Hello"}
        headers = {"Idempotency-Key": key}
        return await tenant.api.post("/whatsapp/send-message", json=job, headers=headers)

    assert data(await tenant.api.get("/answers/order%2F1")) == NONE_YET
    job, refused = data(await send("order/1", fresh_number())), await send("order/2", "12")

    assert data(await tenant.api.get("/answers/order%2F1")) == {"data": job, "error": None}
    assert data(await tenant.api.get("/answers/order%2F2")) == NONE_YET | {"error": refused.json()}
    assert data(await tenant.client("colleague").get("/answers/order%2F1")) == NONE_YET
    assert data(await tenant.api.get("/whatsapp/queue/stats"))["total"] == 1


async def test_a_repeated_clear_spares_the_jobs_that_came_after_it(tenant):
    await tenant.account()
    await post(tenant, "queue/pause")
    for _ in range(2):
        await tenant.enqueue()
        cleared = await tenant.api.post("/whatsapp/queue/clear", headers={"Idempotency-Key": "k"})
        assert data(cleared) == {"cleared": 1}
    await until(tenant, "queue/stats", cancelled=1, paused=1)


async def test_a_repeated_retry_of_a_campaign_does_not_send_again(tenant, gateway):
    account, number = await tenant.account(), fresh_number()
    await gateway.not_on_whatsapp(number)
    rows = [{"number": number}]
    campaign = await post(tenant, "campaigns", name="Offers", message="Hi", recipients=rows)
    path, answers = f"/whatsapp/campaigns/{campaign['id']}/retry", []
    for _ in range(2):
        await until(tenant, "queue/stats", failed=1)
        answers.append(data(await tenant.api.post(path, headers={"Idempotency-Key": "k"})))

    await until(tenant, "queue/stats", failed=1)
    assert answers[0] == answers[1]
    assert (answers[0]["retried"], len(await gateway.calls(account.instance))) == (1, 2)
