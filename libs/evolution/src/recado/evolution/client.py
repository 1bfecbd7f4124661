"""The client of Evolution API."""

import time
from contextlib import suppress
from typing import Self
from urllib.parse import quote

import stamina

from recado.domain.gateway import (
    FileGone,
    FileToSend,
    GatewayFailed,
    NotCalled,
    Offline,
    Outcome,
    Outgoing,
    Refused,
    SeenConnection,
    TryLater,
    Unknown,
)
from recado.evolution import responses, shapes
from recado.evolution.history import History
from recado.evolution.queries import QUERY_SECONDS, ask, path_of
from recado.evolution.registration import Registration
from recado.evolution.sending import SendBody, build_send
from recado.evolution.shapes import dig
from recado.evolution.transport import NoAnswer, Transport

_CHECK_SECONDS = 4.0
_check_again = stamina.AsyncRetryingCaller(
    attempts=3, wait_initial=0.05, wait_exp_base=5, wait_jitter=0.01
)
# The gateway's other kinds of instance answer 201 to messages that fail at Meta or go nowhere.
_SUPPORTED_INTEGRATION = "WHATSAPP-BAILEYS"


class Gateway:
    """An async context manager. Nothing connects until the first call."""

    def __init__(self, url: str, key: str) -> None:
        self._transport = Transport(url, key)
        self.history = History(self._transport)
        self.webhook = Registration(self._transport)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._transport.close()

    async def connection(self, instance: str) -> SeenConnection:
        """What the gateway says of the instance, within about 4 seconds. Never raises."""
        give_up_at = time.monotonic() + _CHECK_SECONDS
        # Every send is checked, so the first try does without stamina, which costs 16 µs a call.
        with suppress(NoAnswer):
            return await self._ask_connection(instance, give_up_at)

        def is_worth_another(error: BaseException) -> bool:
            return isinstance(error, NoAnswer) and time.monotonic() < give_up_at

        with suppress(NoAnswer):
            return await _check_again(is_worth_another, self._ask_connection, instance, give_up_at)
        return "gateway_unreachable"

    async def _ask_connection(self, instance: str, give_up_at: float) -> SeenConnection:
        path = path_of("instance/connectionState", instance)
        answer = await self._transport.call("GET", path, give_up_at - time.monotonic())
        return responses.read_connection(answer.status, answer.body)

    async def send(
        self,
        instance: str,
        outgoing: Outgoing,
        *,
        upload: FileToSend | None,
        start_by: float,
        timeout: float,
    ) -> Outcome:
        """Makes at most one call, and begins none after `start_by` (monotonic). Never raises."""
        try:
            route, body = await build_send(outgoing, upload)
        except FileGone:
            return NotCalled()
        except ValueError:
            return Refused("The message has invalid characters.")
        now = time.monotonic()
        if now > start_by:
            return NotCalled()
        try:
            path = path_of(route, instance)
            answer = await self._transport.call("POST", path, timeout, body.content())
        except NoAnswer as error:
            return _interrupted(body, error, now + timeout)
        finally:
            body.withdraw()
        to_group = outgoing.address.endswith("@g.us")
        outcome = responses.read_send(
            answer.status, answer.body, to_group=to_group, timeout_at=now + timeout
        )
        if isinstance(outcome, Offline) and outcome.code != "disconnected":
            return await self._turned_away(instance, answer.status)
        return outcome

    async def _turned_away(self, instance: str, status: int) -> Outcome:
        """Checks the connection, so that a proxy that refuses one text does not hold the queue."""
        connection = await self.connection(instance)
        if connection != "open":
            return Offline(connection)
        return TryLater(f"The gateway, or a proxy before it, turned it away (HTTP {status}).")

    async def unsupported_kind(self, instance: str) -> str | None:
        """The instance's kind, if recado cannot send through it. Raises `GatewayFailed`."""
        rows, _ = await ask(self._transport, _instances_path(instance))
        for row in shapes.items(rows):
            if dig(row, "name") == instance:
                kind = shapes.identifier(dig(row, "integration"))
                return None if kind == _SUPPORTED_INTEGRATION else kind
        raise GatewayFailed("it does not list the instance")

    async def list_instances(self, named: str | None = None) -> tuple[int, bytes]:
        """Only this route checks the key before the instance. Raises `ConnectionError`."""
        answer = await self._transport.call("GET", _instances_path(named), QUERY_SECONDS)
        return answer.status, answer.body


def _instances_path(named: str | None) -> str:
    query = "" if named is None else f"?instanceName={quote(named, safe='')}"
    return f"instance/fetchInstances{query}"


def _interrupted(body: SendBody, error: NoAnswer, timeout_at: float) -> Outcome:
    if error.never_connected:
        return Offline("gateway_unreachable")
    if body.lost_its_file:
        return NotCalled()
    if not body.finished:
        return TryLater("The upload to the gateway was cut short.")
    if error.timed_out:
        return Unknown("The gateway did not answer in time.")
    return Unknown("The connection to the gateway broke before it answered.", timeout_at)
