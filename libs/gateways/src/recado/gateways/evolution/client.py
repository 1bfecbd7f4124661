"""The client of Evolution API."""

import time
from contextlib import suppress

import stamina

from recado.domain.contacts.numbers import GROUP_SUFFIX, USER_SUFFIX
from recado.domain.gateway import (
    USUAL_ABILITIES,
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
from recado.gateways import loose_json
from recado.gateways.evolution import responses
from recado.gateways.evolution.examining import examine_key
from recado.gateways.evolution.history import StoredMessages
from recado.gateways.evolution.pairing import PhonePairing
from recado.gateways.evolution.queries import SUPPORTED_INTEGRATION, ask, instances_path, path_of
from recado.gateways.evolution.registration import InstanceWebhook
from recado.gateways.evolution.sending import SendBody, build_send
from recado.gateways.evolution.webhooks import Events
from recado.gateways.interface import Finding, Gateway, WaitTurn
from recado.gateways.loose_json import dig
from recado.gateways.transport import NoAnswer, Transport

_CHECK_SECONDS = 4.0
_check_again = stamina.AsyncRetryingCaller(
    attempts=3, wait_initial=0.05, wait_exp_base=5, wait_jitter=0.01
)


class Evolution(Gateway):
    abilities = USUAL_ABILITIES
    events = Events()

    def __init__(self, url: str, key: str) -> None:
        self._transport = Transport(url, {"apikey": key})
        self.history = StoredMessages(self._transport)
        self.webhook = InstanceWebhook(self._transport)
        self.pairing = PhonePairing(self._transport)

    async def close(self) -> None:
        await self._transport.close()

    async def connection(self, instance: str) -> SeenConnection:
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
        wait_turn: WaitTurn | None = None,
    ) -> Outcome:
        if outgoing.template is not None or outgoing.address.endswith(USER_SUFFIX):
            return Refused("This gateway sends no templates, and knows no user ids.", "unsupported")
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
        to_group = outgoing.address.endswith(GROUP_SUFFIX)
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
        rows, _ = await ask(self._transport, instances_path(instance))
        for row in loose_json.items(rows):
            if dig(row, "name") == instance:
                kind = loose_json.identifier(dig(row, "integration"))
                return None if kind == SUPPORTED_INTEGRATION else kind
        raise GatewayFailed("it does not list the instance")

    async def examine(self) -> list[Finding]:
        return [await examine_key(self._transport)]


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
