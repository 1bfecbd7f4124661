import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from recado.domain.gateway import GatewayFailed
from recado.gateways.evolution import pairing
from recado.gateways.evolution.client import Evolution
from recado.gateways.interface import Codes

DIGITS = "5511911112222"
QR = "data:image/png;base64,AAAA"


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(pairing, "_POLL_SECONDS", 0.005)


async def test_a_new_instance_shows_a_qr_until_it_is_scanned(gateway, control):
    await control.configure(instances_on_first_use=False, qr_missing_polls=3)
    assert await gateway.pairing.codes("a/b c", None) == Codes("instance_not_found")
    await gateway.pairing.create("a/b c")

    codes = await gateway.pairing.codes("a/b c", None)
    assert (codes.connection, codes.pairing_code) == ("disconnected", None)
    assert codes.qr.startswith("data:image/png;base64,")
    assert await gateway.pairing.codes("a/b c", None) == codes

    await control.scan("a/b c")
    await gateway.pairing.create("a/b c")
    assert await gateway.pairing.codes("a/b c", DIGITS) == Codes("open")


@pytest.mark.parametrize("showed_a_qr", [False, True])
async def test_a_number_gets_a_pairing_code_that_later_calls_keep(gateway, control, showed_a_qr):
    await control.configure(qr_missing_polls=2)
    await control.logout("shop")
    if showed_a_qr:
        assert (await gateway.pairing.codes("shop", None)).qr

    codes = await gateway.pairing.codes("shop", DIGITS)

    assert (len(codes.pairing_code), bool(codes.qr)) == (8, True)
    assert await gateway.pairing.codes("shop", DIGITS) == codes
    assert await gateway.pairing.codes("shop", None) == codes


async def test_a_dropped_link_is_not_logged_out(gateway, control, monkeypatch):
    monkeypatch.setattr(pairing, "_CODES_SECONDS", 0.3)
    await control.disconnect("shop")
    assert await gateway.pairing.codes("shop", DIGITS) == Codes("disconnected")
    assert (await control.instances())["shop"].state == "connecting"


async def test_a_refusal_is_not_taken_for_success(gateway, control):
    await control.logout("shop")
    await control.configure(pairing_fails=True)
    with pytest.raises(GatewayFailed):
        await gateway.pairing.codes("shop", None)

    await control.configure(refuse_key=True)
    assert await gateway.pairing.codes("shop", None) == Codes("key_refused")
    with pytest.raises(GatewayFailed):
        await gateway.pairing.create("shop")

    await control.configure(refuse_key=False, down="reset")
    assert await gateway.pairing.codes("shop", None) == Codes("gateway_unreachable")


@pytest.mark.parametrize(
    ("state", "stored", "logouts", "codes"),
    [
        # The phone is paired, and the QR is the one that paired it.
        ("connecting", "open", 0, Codes("disconnected")),
        # The instance has just been given the number, and the QR is from before.
        ("close", "connecting", 0, Codes("disconnected", QR, "ABCD1234")),
        ("connecting", "connecting", 1, Codes("disconnected", QR, "ABCD1234")),
    ],
)
async def test_the_real_gateways_leftover_qr_causes_no_needless_logout(
    state, stored, logouts, codes
):
    routes, pairing_codes = [], [None, None, None, "ABCD1234"]

    async def evolution(request):
        routes.append(route := request.path.split("/")[2])
        if route == "connect":
            return web.json_response({"base64": QR, "pairingCode": pairing_codes.pop(0)})
        if route == "fetchInstances":
            return web.json_response([{"name": "shop", "connectionStatus": stored}])
        return web.json_response({"instance": {"state": state}})

    async with RawTestServer(evolution) as server, Evolution(str(server.make_url("")), "k") as it:
        assert await it.pairing.codes("shop", DIGITS) == codes
    assert routes.count("logout") == logouts
