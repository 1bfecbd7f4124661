"""The client of Meta's WhatsApp Cloud API."""

import asyncio
import hmac
import time
from contextlib import suppress

import msgspec
import stamina

from recado.domain.gateway import (
    Abilities,
    FileGone,
    FileToSend,
    NotCalled,
    Offline,
    Outcome,
    Outgoing,
    Refused,
    SeenConnection,
    Throttled,
    TryLater,
    Unknown,
)
from recado.gateways.cloud import answers, bodies, health
from recado.gateways.cloud.errors import CannotSend
from recado.gateways.cloud.examining import examine_business
from recado.gateways.cloud.graph import Graph, QuestionFailed, path_of
from recado.gateways.cloud.own_numbers import OwnNumbers
from recado.gateways.cloud.templates import KeptTemplates
from recado.gateways.cloud.uploads import Uploaded, Uploads
from recado.gateways.cloud.webhooks import Events
from recado.gateways.interface import Finding, Gateway, WaitTurn
from recado.gateways.transport import NoAnswer

GRAPH_API = "https://graph.facebook.com/v25.0"

_CHECK_SECONDS = 4.0
_check = stamina.AsyncRetryingCaller(
    attempts=4, wait_initial=0.02, wait_exp_base=4, wait_jitter=0.01
)
# A call that began with less time than this would often end with an unknown outcome.
_LEAST_CALL_SECONDS = 5.0
# Meta has no code of its own for a media id that it no longer knows. It gives one of these.
_PERHAPS_A_LOST_FILE = (100, 131009, 131053)


class Cloud(Gateway):
    abilities = Abilities(
        history=False,
        connection_check=False,
        templates=True,
        pairing=False,
        several_calls=True,
        longest_text=bodies.LONGEST_TEXT,
        longest_caption=bodies.LONGEST_CAPTION,
    )
    events: Events
    templates: KeptTemplates

    def __init__(self, url: str, access_token: str, app_secret: str, business_id: str) -> None:
        self._graph = Graph(url, access_token)
        self._business_id = business_id
        self._proof = hmac.digest(app_secret.encode(), access_token.encode(), "sha256").hex()
        self._numbers = OwnNumbers(self._graph, business_id)
        self._uploads = Uploads(self._graph)
        self.events = Events(app_secret)
        self.templates = KeptTemplates(self._graph, business_id)

    async def close(self) -> None:
        await self.templates.close()
        await self._graph.close()

    async def connection(self, instance: str) -> SeenConnection:
        with suppress(NoAnswer, TimeoutError):
            async with asyncio.timeout(_CHECK_SECONDS):
                path, fields = path_of(instance), health.NUMBER_FIELDS
                reply = await _check(NoAnswer, self._graph.get, path, fields=fields)
                seen = health.read_connection(reply)
                return await self._numbers.check(instance) if seen == "open" else seen
        return "gateway_unreachable"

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
        if fault := bodies.fault_of(outgoing):
            return fault
        now = time.monotonic()
        end_by = now + timeout
        start_by = min(start_by, end_by - min(_LEAST_CALL_SECONDS, timeout / 2))
        if now > start_by:
            return NotCalled()
        try:
            async with asyncio.timeout(timeout):
                message, uploaded = await self._build(instance, outgoing, upload, start_by, end_by)
            body = msgspec.json.encode(message)
        except CannotSend as error:
            # A server that refuses the token may hang up on an upload before it can say so.
            if isinstance(error.outcome, TryLater):
                return await self._turned_away(instance, error.outcome.error, end_by)
            return error.outcome
        except QuestionFailed as error:
            return await self._without_templates(instance, error, end_by)
        except FileGone:
            return NotCalled()
        except TimeoutError:
            return TryLater("The gateway took too long over the message's file or template.")
        except ValueError:
            return Refused("The message has invalid characters.")
        if not await _has_turn(wait_turn, start_by, end_by):
            return NotCalled()
        return await self._call(instance, body, uploaded, end_by)

    async def examine(self) -> list[Finding]:
        return await examine_business(self._graph, self._business_id, self._proof)

    async def _build(
        self,
        instance: str,
        outgoing: Outgoing,
        upload: FileToSend | None,
        start_by: float,
        end_by: float,
    ) -> tuple[bodies.Json, Uploaded | None]:
        if outgoing.template is not None:
            fitted = await self.templates.fit(outgoing.template, outgoing.no_marketing)
            if outgoing.no_marketing and fitted.template.is_marketing:
                raise CannotSend(Refused("The contact has opted out of marketing.", "opted_out"))
            return bodies.template_message(outgoing, fitted), None
        if outgoing.form == "text":
            return bodies.text_message(outgoing), None
        if upload is None or outgoing.form == "template":
            raise CannotSend(Refused("The message lacks its file or its template."))
        uploaded = await self._uploads.of(instance, outgoing, upload, start_by, end_by)
        return bodies.file_message(outgoing, uploaded), uploaded

    async def _call(
        self, instance: str, body: bytes, uploaded: Uploaded | None, end_by: float
    ) -> Outcome:
        try:
            path = path_of(instance, "messages")
            reply = await self._graph.post(path, body, end_by - time.monotonic())
        except NoAnswer as error:
            if error.never_connected:
                return Offline("gateway_unreachable")
            if error.timed_out:
                return Unknown("The gateway did not answer in time.")
            return Unknown("The connection to the gateway broke before it answered.", end_by)
        if reply.is_from_another_server:
            error_text = f"A proxy before the gateway turned it away ({reply})."
            return await self._turned_away(instance, error_text, end_by)
        outcome = answers.read_send(reply, end_by)
        if uploaded and isinstance(outcome, Refused) and reply.code in _PERHAPS_A_LOST_FILE:
            self._uploads.forget(uploaded)
            if uploaded.is_reused:
                return TryLater(f"WhatsApp refused it, perhaps for an expired upload ({reply}).")
        return outcome

    async def _without_templates(
        self, instance: str, error: QuestionFailed, end_by: float
    ) -> Outcome:
        if error.reply and isinstance(refusal := error.reply.refusal, Throttled):
            return refusal
        error_text = f"The gateway's templates could not be read ({error})."
        return await self._turned_away(instance, error_text, end_by)

    async def _turned_away(self, instance: str, error: str, end_by: float) -> Outcome:
        """Checks the connection, so that one message's trouble does not hold the whole queue."""
        with suppress(TimeoutError):
            async with asyncio.timeout(end_by - time.monotonic()):
                if (connection := await self.connection(instance)) != "open":
                    return Offline(connection)
        return TryLater(error)


async def _has_turn(wait_turn: WaitTurn | None, start_by: float, end_by: float) -> bool:
    if wait_turn is not None and time.monotonic() <= start_by:
        with suppress(TimeoutError):
            async with asyncio.timeout(end_by - time.monotonic()):
                await wait_turn()
    return time.monotonic() <= start_by
