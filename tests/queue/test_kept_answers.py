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
