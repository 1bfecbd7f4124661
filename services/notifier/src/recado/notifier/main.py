"""The notifier's wiring."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from recado.contracts.limits import CLIENT_FRAME_BYTES
from recado.domain.endpoints.tries import Patience
from recado.notifier.rooms import Rooms
from recado.notifier.sessions import Sessions
from recado.notifier.settings import Settings
from recado.notifier.webhooks.deliverer import Deliverer
from recado.notifier.webhooks.posting import Poster
from recado.outbound.client import GuardedClient
from recado.runtime.auth import Authenticator
from recado.runtime.kafka import Consumer, Topics
from recado.runtime.service import Service
from recado.usecases.plumbing.core import open_core
from recado.usecases.plumbing.sealing import Sealer

PATH = "/ws"


async def main(service: Service, settings: Settings) -> None:
    async def answer_http(connection: ServerConnection, request: Request) -> Response | None:
        if probe := await service.probe(request.path):
            status, content_type, body = probe
            response = connection.respond(status, body.decode())
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = content_type
            return response
        if request.path.partition("?")[0] != PATH:
            return connection.respond(HTTPStatus.NOT_FOUND, f"The socket is at {PATH}.\n")
        return None

    async with (
        open_core(settings, service.name) as core,
        GuardedClient(settings.webhook_hosts) as client,
    ):
        database = core.database
        rooms = Rooms(database, settings.tenant_sockets)
        patience = Patience(
            timedelta(seconds=settings.webhook_retry_seconds),
            timedelta(hours=settings.webhook_give_up_hours),
        )
        deliverer = Deliverer(core, Poster(client, Sealer(settings.secrets_key)), patience)

        async def take_events(records: Sequence[Any]) -> None:
            await rooms.take_events(records)
            deliverer.take_events(records)

        topic = Topics(settings.topic_prefix).events
        events = Consumer(
            settings, topic, take_events, group=None, at_least_once=False, max_records=2000
        )
        # Readiness leaves an outage of Kafka out, because frames then only come a little later.
        service.ready_when("postgres", database.ready)
        service.degraded_unless("topic", events.has_topic)
        async with (
            events,
            serve(
                Sessions(database, rooms, Authenticator(settings)).serve,
                settings.host,
                settings.port,
                process_request=answer_http,
                # Compression would take four times the memory of the rest of a socket.
                compression=None,
                max_size=CLIENT_FRAME_BYTES,
                max_queue=4,
                close_timeout=2,
                server_header=None,
                backlog=4096,
            ),
        ):
            service.spawn(rooms.deliver(), "deliver")
            service.every(0.5, "backstop", rooms.poll_next_rooms)
            service.spawn(deliverer.keep_share(), "webhook-share")
            service.spawn(deliverer.deliver(), "webhooks")
            await service.stopping.wait()
            await service.close()
            await asyncio.gather(rooms.close_all(), deliverer.hand_over())
