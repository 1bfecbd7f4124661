from collections.abc import AsyncIterator

import aiohttp

from recado.cli.doctor.finding import Finding
from recado.evolution import shapes
from recado.runtime.settings import GatewaySettings

TIMEOUT_SECONDS = 10


async def check(settings: GatewaySettings) -> AsyncIterator[Finding]:
    """Lists the instances: every other route looks for its instance before it looks at the key."""
    try:
        async with aiohttp.request(
            "GET",
            f"{settings.gateway_url.rstrip('/')}/instance/fetchInstances",
            headers={"apikey": settings.gateway_key.get_secret_value()},
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
        ) as answer:
            yield _read(answer.status, await answer.read())
    except aiohttp.ClientSSLError:
        yield Finding("FAIL", "TLS failed; check the address's scheme, or set SSL_CERT_FILE.")
    except (aiohttp.ClientError, OSError, ValueError) as error:
        yield Finding(
            "FAIL",
            f"It cannot be reached ({type(error).__name__}); "
            "check that it is running, and RECADO_GATEWAY_URL.",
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
