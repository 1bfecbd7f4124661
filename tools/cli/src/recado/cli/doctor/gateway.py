from collections.abc import AsyncIterator

from recado.cli.doctor.finding import Finding
from recado.evolution import shapes
from recado.evolution.client import Gateway
from recado.runtime.settings import GatewaySettings


async def check(settings: GatewaySettings) -> AsyncIterator[Finding]:
    try:
        async with Gateway(
            settings.gateway_url, settings.gateway_key.get_secret_value()
        ) as gateway:
            yield _read(*await gateway.list_instances())
    except ConnectionError as error:
        yield Finding(
            "FAIL",
            f"It cannot be reached ({error}); check that it is running, and RECADO_GATEWAY_URL. "
            "A private certificate authority goes in SSL_CERT_FILE.",
        )


def _read(status: int, body: bytes) -> Finding:
    try:
        answer = shapes.parse(body)
    except ValueError:
        answer = None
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
