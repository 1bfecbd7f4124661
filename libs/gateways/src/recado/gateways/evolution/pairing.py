"""Makes an instance, and gets the codes that pair a phone with it."""

import asyncio
import re
from contextlib import suppress
from typing import Any

import msgspec

from recado.domain.gateway import GatewayFailed
from recado.gateways import loose_json
from recado.gateways.evolution import responses
from recado.gateways.evolution.queries import (
    QUERY_SECONDS,
    SUPPORTED_INTEGRATION,
    ask,
    instances_path,
    path_of,
)
from recado.gateways.interface import Codes, Pairing
from recado.gateways.loose_json import dig
from recado.gateways.transport import Answer, NoAnswer, Transport

_CODES_SECONDS = 9.0
_POLL_SECONDS = 0.25
# The console shows this as a picture, so it must not be an address or an SVG.
_PICTURE = re.compile(r"data:image/png;base64,[A-Za-z0-9+/=]{1,100000}")
_LONGEST_CODE = 16


class PhonePairing(Pairing):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def create(self, instance: str) -> None:
        # With `qrcode` the instance would start without the phone's number, and take none later.
        order = {"instanceName": instance, "integration": SUPPORTED_INTEGRATION, "qrcode": False}
        answer = await self._call("POST", "instance/create", msgspec.json.encode(order))
        body = loose_json.parse_or_none(answer.body)
        is_made = answer.status in (200, 201) and dig(body, "instance") is not None
        if not (is_made or responses.is_name_in_use(answer.status, body)):
            raise GatewayFailed(f"HTTP {answer.status}")

    async def codes(self, instance: str, digits: str | None) -> Codes:
        codes = Codes("gateway_unreachable")
        with suppress(NoAnswer, TimeoutError):
            async with asyncio.timeout(_CODES_SECONDS):
                path = path_of("instance/connectionState", instance)
                answer = await self._transport.call("GET", path, QUERY_SECONDS)
                codes = Codes(responses.read_connection(answer.status, answer.body))
                # From `close` the instance starts with our number, and its code is just late.
                state = dig(loose_json.parse_or_none(answer.body), "instance", "state")
                may_restart = state == "connecting"
                while codes.connection == "disconnected":
                    codes = await self._connect(instance, digits)
                    if codes.connection == "open" or (codes.pairing_code if digits else codes.qr):
                        break
                    if codes.qr and may_restart:
                        may_restart = False
                        if not await self._stop_offering(instance):
                            return Codes("disconnected")
                    await asyncio.sleep(_POLL_SECONDS)
        return codes

    async def _connect(self, instance: str, digits: str | None) -> Codes:
        query = f"?number={digits}" if digits else ""
        found, _ = await ask(self._transport, path_of("instance/connect", instance) + query)
        if dig(found, "error"):
            raise GatewayFailed("it could not start pairing")
        if dig(found, "instance", "state") == "open":
            return Codes("open")
        code = loose_json.identifier(dig(found, "pairingCode"), _LONGEST_CODE)
        return Codes("disconnected", _picture(dig(found, "base64")), code)

    async def _stop_offering(self, instance: str) -> bool:
        """Logs out an instance that waits for a scan, because only a closed one takes a number.

        A paired instance whose link has dropped still gives the QR that once paired it, and a
        logout would unpair its phone. Its stored status stays `open`, which tells the two apart.
        """
        rows, _ = await ask(self._transport, instances_path(instance))
        own = (row for row in loose_json.items(rows) if dig(row, "name") == instance)
        if dig(next(own, None), "connectionStatus") != "connecting":
            return False
        answer = await self._call("DELETE", path_of("instance/logout", instance))
        if answer.status not in (200, 400):  # A 400 says that it has closed meanwhile.
            raise GatewayFailed(f"HTTP {answer.status}")
        return True

    async def _call(self, method: str, path: str, body: bytes | None = None) -> Answer:
        try:
            return await self._transport.call(method, path, QUERY_SECONDS, body)
        except NoAnswer as error:
            raise GatewayFailed("no answer") from error


def _picture(value: Any) -> str | None:
    return value if isinstance(value, str) and _PICTURE.fullmatch(value) else None
