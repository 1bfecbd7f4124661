"""Whether an address and a key are those of a working Evolution API."""

from uuid import uuid4

from recado.gateways.evolution.queries import QUERY_SECONDS, instances_path
from recado.gateways.interface import Finding
from recado.gateways.loose_json import dig, parse_or_none
from recado.gateways.transport import NoAnswer, Transport


async def examine_key(transport: Transport) -> Finding:
    try:
        answer = await transport.call("GET", instances_path(None), QUERY_SECONDS)
        finding = _read(answer.status, answer.body)
        if finding.level == "ok" and await _has_an_instances_token(transport):
            return Finding(
                "FAIL",
                "The key is one instance's token, and opens no other; give the gateway's global "
                "key, its AUTHENTICATION_API_KEY.",
            )
        return finding
    except NoAnswer as error:
        return Finding(
            "FAIL",
            f"It cannot be reached ({error}); check that it is running, and its address. "
            "A private certificate authority goes in SSL_CERT_FILE.",
        )


async def _has_an_instances_token(transport: Transport) -> bool:
    """Asks for a made-up instance. The global key gets 404, and an instance's token gets 401.

    Comparing the key with the listed tokens would not do: an instance may have the global key
    as its token.
    """
    return (await transport.call("GET", instances_path(str(uuid4())), QUERY_SECONDS)).status == 401


def _read(status: int, body: bytes) -> Finding:
    answer = parse_or_none(body)
    if status == 200 and isinstance(answer, list):
        connected = sum(dig(it, "connectionStatus") == "open" for it in answer)
        return Finding("ok", f"The key opens {len(answer)} instance(s), {connected} connected.")
    if status in (401, 403):
        return Finding("FAIL", "It refuses the key; give its global key.")
    if dig(answer, "code") == "LICENSE_REQUIRED":
        return Finding("FAIL", "Its licence is not activated; activate it at the gateway.")
    return Finding(
        "FAIL",
        f"The answer (HTTP {status}) is not Evolution API's; check its address, "
        "which must not redirect, and any proxy in between.",
    )
