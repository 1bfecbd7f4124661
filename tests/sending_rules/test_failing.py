from tests.support.tenant import fresh_number


async def refuse(queue, times):
    await queue.gateway.fault("answer", queue.instance, status=413, times=times)


async def test_five_bad_sends_in_a_row_stop_the_queue_until_its_owner_resumes_it(queue, gateway):
    socket = await queue.tenant.listen()
    await gateway.fault("reset", queue.instance)
    await refuse(queue, 5)
    campaign = await queue.campaign(8)
    await queue.stats(pause_reason="failing", failed=5, paused=3, connection="open")
    await socket.wait_for("notification", item={"type": "whatsapp_failing", "account_id": "main"})
    await queue.progress(campaign, blocked_by="failing", unconfirmed=1)

    await gateway.disconnect(queue.instance)
    await queue.stats(connection="closed", pause_reason="failing")
    await gateway.connect(queue.instance)
    await queue.stats(connection="open", pause_reason="failing", paused=3)
    assert len(await gateway.calls(queue.instance)) == 5

    await queue.tenant.command("ResumeQueue", {"userId": "agent"})
    await queue.stats(pause_reason=None, failed=6, sent=2)


async def test_a_good_send_starts_the_count_again(queue):
    for round in (1, 2):
        await refuse(queue, 4)
        await queue.campaign(5)
        await queue.stats(sent=round, failed=4 * round, pause_reason=None)


async def test_numbers_that_are_not_on_whatsapp_neither_count_nor_break_the_run(queue, gateway):
    absent = [fresh_number() for _ in range(6)]
    for number in absent:
        await gateway.not_on_whatsapp(number)
    await queue.campaign(absent)
    await queue.stats(failed=6, pause_reason=None)

    await refuse(queue, None)
    await queue.campaign(
        [*(fresh_number() for _ in range(4)), absent[0], fresh_number(), absent[1]]
    )
    await queue.stats(failed=12, paused=1, pause_reason="failing")


async def test_five_error_receipts_in_a_row_stop_the_queue(queue, gateway):
    await gateway.fault("error_receipt", queue.instance, times=5)
    await queue.campaign(5)
    await queue.stats(failed=5, pause_reason="failing")
