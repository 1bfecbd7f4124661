"""One socket's life: its first frame, its tokens, and its end."""

import asyncio
import json
import time
from contextlib import suppress

from pydantic import ValidationError
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from recado.contracts.frames import CLOSE_TOO_MANY, CLOSE_TRY_AGAIN, CLOSE_UNAUTHORIZED, Hello
from recado.notifier.listeners import Listener, close
from recado.notifier.rooms import Rooms, TooManySockets
from recado.runtime.auth import Authenticator, Caller, Unauthorized
from recado.runtime.jwks import KeysUnavailable
from recado.store import frames
from recado.store.database import Database, Unavailable

HELLO_SECONDS = 5
# A very long timeout would overflow, so the token's expiry is checked at least this often.
_LONGEST_WAIT_SECONDS = 86_400


class Sessions:
    def __init__(self, database: Database, rooms: Rooms, authenticator: Authenticator) -> None:
        self._database = database
        self._rooms = rooms
        self._authenticator = authenticator

    async def serve(self, socket: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            try:
                await self._serve(socket)
            except Unauthorized as error:
                await close(socket, CLOSE_UNAUTHORIZED, str(error))
            except TooManySockets as error:
                await close(socket, CLOSE_TOO_MANY, str(error))
            except (Unavailable, KeysUnavailable, TimeoutError):
                await close(socket, CLOSE_TRY_AGAIN, "Unavailable; try again.")

    async def _serve(self, socket: ServerConnection) -> None:
        try:
            async with asyncio.timeout(HELLO_SECONDS):
                hello = Hello.model_validate_json(await socket.recv())
        except (TimeoutError, ValidationError):
            raise Unauthorized('Send {"token": "<JWT>", "after": <seq>?} within 5 s.') from None
        caller = await self._admit(hello.token)
        with self._rooms.admitted(caller.tenant):
            await self._listen(socket, caller, hello.after)

    async def _listen(self, socket: ServerConnection, caller: Caller, after: int | None) -> None:
        room = (caller.tenant, caller.user)
        async with asyncio.timeout(HELLO_SECONDS):
            latest = await frames.latest(self._database, room)
        await socket.send(
            json.dumps({"event": "ready", "room": f"user:{caller.user}", "seq": latest})
        )
        listener = Listener(socket, room, latest if after is None else after, latest)
        with self._rooms.joined(listener):
            while (left := caller.expires_at - time.time()) > 0:
                with suppress(TimeoutError, ValidationError):
                    async with asyncio.timeout(min(left, _LONGEST_WAIT_SECONDS)):
                        frame = await socket.recv()
                    caller = await self._admit(Hello.model_validate_json(frame).token)
                    if (caller.tenant, caller.user) != room:
                        raise Unauthorized("The new token is another user's.")
        raise Unauthorized("The token has expired.")

    async def _admit(self, token: str) -> Caller:
        caller = await self._authenticator.caller(token)
        if caller.is_contact or "MESSAGE_READ" not in caller.permissions:
            raise Unauthorized("The token lacks the permission MESSAGE_READ.")
        return caller
