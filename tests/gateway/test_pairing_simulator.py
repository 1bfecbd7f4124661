import asyncio
import base64

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.waiting import eventually

CREATE = {"instanceName": "shop", "integration": "WHATSAPP-BAILEYS", "qrcode": True}


async def state(http):
    return (await http.get("/instance/connectionState/shop")).json()["instance"]["state"]


async def connect(http, **query):
    response = await http.get("/instance/connect/shop", params=query)
    assert response.status_code == 200
    return response.json()


async def test_a_created_instance_shows_a_qr_until_the_phone_scans_it(http, control):
    created = await http.post("/instance/create", json=CREATE)
    assert created.status_code == 201
    assert created.json()["hash"] == (await control.instances())["shop"].token
    assert await state(http) == "connecting"
    qr = await connect(http)
    assert qr == created.json()["qrcode"]
    picture = base64.b64decode(qr["base64"].removeprefix("data:image/png;base64,"))
    assert picture.startswith(b"\x89PNG")
    assert (await http.post("/instance/create", json=CREATE)).status_code == 403

    events = asyncio.Queue()

    async def keep(request):
        events.put_nowait(await request.json())
        return web.Response()

    async with RawTestServer(keep, host="127.0.0.1") as server:
        webhook = {"enabled": True, "url": str(server.make_url("/")), "events": []}
        await http.post("/webhook/set/shop", json={"webhook": webhook})
        await control.scan("shop")
        assert (await asyncio.wait_for(events.get(), 5))["data"]["state"] == "open"
    assert await connect(http) == {"instance": {"instanceName": "shop", "state": "open"}}


async def test_a_number_gets_a_pairing_code_only_in_state_close(http):
    assert (await http.delete("/instance/logout/shop")).json()["status"] == "SUCCESS"
    assert (await http.delete("/instance/logout/shop")).status_code == 400
    assert (await connect(http))["pairingCode"] is None
    assert (await connect(http, number="5511911112222"))["pairingCode"] is None

    await http.delete("/instance/logout/shop")
    assert len((await connect(http, number="5511911112222"))["pairingCode"]) == 8


async def test_a_poll_can_fail_with_200_or_lack_its_fields(http, control):
    await control.logout("shop")
    await control.configure(pairing_fails=True, qr_missing_polls=1)
    assert (await connect(http))["error"] is True
    await control.configure(pairing_fails=False)
    assert await connect(http) == {"count": 0}
    assert (await connect(http))["count"] == 1


async def test_a_dropped_link_has_no_qr_to_scan(http, control):
    await control.disconnect("shop")
    assert await connect(http) == {"count": 0}
    with pytest.raises(ValueError, match="no QR code"):
        await control.scan("shop")


async def test_pairing_gives_up_after_its_last_qr(http, control):
    await control.configure(qr_seconds=0.002)
    await http.post("/instance/create", json=CREATE)

    async def is_closed():
        return await state(http) == "close"

    await eventually(is_closed)


async def test_without_first_use_a_name_is_unknown_until_it_is_created(http, control):
    await control.configure(instances_on_first_use=False)
    send = {"number": "5511987654321", "text": "olá"}
    assert (await http.post("/message/sendText/shop", json=send)).status_code == 404
    assert (await http.get("/instance/connect/shop")).status_code == 404
    assert (await http.get("/instance/fetchInstances?instanceName=bar")).status_code == 404

    assert (await http.post("/instance/create", json=CREATE)).status_code == 201
    await control.scan("shop")
    assert (await http.post("/message/sendText/shop", json=send)).status_code == 201
