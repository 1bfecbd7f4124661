from collections.abc import AsyncIterator
from uuid import uuid4

from recado.cli.doctor.finding import Finding
from recado.gateways.evolution import shapes
from recado.gateways.interface import Gateway
from recado.gateways.transport import NoCertificates
from recado.runtime.settings import GatewaySettings


async def check(settings: GatewaySettings) -> AsyncIterator[Finding]:
    url, key = settings.gateway_url, settings.gateway_key.get_secret_value()
    try:
        async with Gateway(url, key) as gateway:
            finding = _read(*await gateway.list_instances())
            if finding.level == "ok" and await _has_an_instances_token(gateway):
                finding = Finding(
                    "FAIL",
                    "The key is one instance's token, and opens no other; set RECADO_GATEWAY_KEY "
                    "to the gateway's global key, its AUTHENTICATION_API_KEY.",
                )
        yield finding
    except NoCertificates as error:
        yield Finding("FAIL", str(error))
    except ConnectionError as error:
        yield Finding(
            "FAIL",
            f"It cannot be reached ({error}); check that it is running, and RECADO_GATEWAY_URL. "
            "A private certificate authority goes in SSL_CERT_FILE.",
        )


async def _has_an_instances_token(gateway: Gateway) -> bool:
    """Asks for a made-up instance. The global key gets 404, and an instance's token gets 401.

    Comparing the key with the listed tokens would not do: an instance may have the global key
    as its token.
    """
    status, _ = await gateway.list_instances(named=str(uuid4()))
    return status == 401


def _read(status: int, body: bytes) -> Finding:
    answer = shapes.parse_or_none(body)
    if status == 200 and isinstance(answer, list):
        connected = sum(shapes.dig(it, "connectionStatus") == "open" for it in answer)
        return Finding("ok", f"The key opens {len(answer)} instance(s), {connected} connected.")
    if status in (401, 403):
        return Finding("FAIL", "It refuses the key; set RECADO_GATEWAY_KEY to its global key.")
    if shapes.dig(answer, "code") == "LICENSE_REQUIRED":
        return Finding("FAIL", "Its licence is not activated; activate it at the gateway.")
    return Finding(
        "FAIL",
        f"The answer (HTTP {status}) is not Evolution API's; check RECADO_GATEWAY_URL, "
        "which must not redirect, and any proxy in between.",
    )
