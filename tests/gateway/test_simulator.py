import pytest

from recado.devstack.gateway.addresses import create_jid

TEXT = {"number": "5531987654321", "text": "oi"}


@pytest.mark.parametrize(
    ("number", "jid"),
    [
        ("5531987654321", "553187654321@s.whatsapp.net"),
        ("5511987654321", "5511987654321@s.whatsapp.net"),
        ("5531961234567", "5531961234567@s.whatsapp.net"),
        ("5215512345678", "525512345678@s.whatsapp.net"),
        ("5491112345678", "541112345678@s.whatsapp.net"),
        ("5531987654321:7@s.whatsapp.net", "5531987654321@s.whatsapp.net"),
        ("120363000000000001", "120363000000000001@g.us"),
    ],
)
def test_a_number_becomes_the_jid_the_real_gateway_makes(number, jid):
    assert create_jid(number) == jid


async def test_a_leading_plus_hides_a_number_known_by_its_other_form(http, control):
    await control.true_jid("5531987654321")
    plus = await http.post("/message/sendText/shop", json=TEXT | {"number": "+5531987654321"})
    plain = await http.post("/message/sendText/shop", json=TEXT)
    assert plus.json()["response"]["message"][0]["exists"] is False
    assert plain.json()["key"]["remoteJid"] == "5531987654321@s.whatsapp.net"


async def test_the_instance_is_checked_then_the_key_then_the_body(http, control):
    await control.set_state("gone", "unknown")
    await control.connect("shop")
    token = (await control.instances())["shop"].token
    for instance, key in (("gone", "wrong"), ("other", token), ("shop", token)):
        await http.post(f"/message/sendText/{instance}", json={}, headers={"apikey": key})
    assert [call.status for call in await control.calls()] == [404, 401, 400]


async def test_the_number_cache_decides_how_a_closed_connection_shows(http, control):
    await http.post("/message/sendText/shop", json=TEXT)
    await control.logout("shop")
    await http.post("/message/sendText/shop", json=TEXT)
    await http.post("/message/sendText/shop", json=TEXT | {"number": "5511900000001"})
    assert [call.status for call in await control.calls()] == [201, 400, 500]
    check = await http.post("/chat/whatsappNumbers/shop", json={"numbers": ["5511900000001"]})
    assert (check.status_code, check.json()["isBoom"]) == (400, True)


async def test_a_search_compares_jids_exactly_and_ignores_a_lone_bound(http):
    await http.post("/message/sendText/shop", json=TEXT)
    for where, total in (
        ({"key": {"remoteJid": "553187654321@s.whatsapp.net"}}, 1),
        ({"key": {"remoteJid": "5531987654321@s.whatsapp.net"}}, 0),
        ({"messageTimestamp": {"lte": "2020-01-01T00:00:00Z"}}, 1),
    ):
        found = await http.post("/chat/findMessages/shop", json={"where": where})
        assert found.json()["messages"]["total"] == total


async def test_counted_faults_go_before_a_standing_one(send, control):
    await control.fault("server_error", times=None)
    await control.fault("empty", "shop", times=2)
    for _ in range(4):
        await send()
    await control.clear_faults()
    await send()
    faults = [call.fault for call in await control.calls(after=1)]
    assert faults == ["empty", "server_error", "server_error", None]


async def test_a_misspelt_setting_is_refused(control):
    with pytest.raises(ValueError, match="histroy"):
        await control.configure(histroy=False)
