"""A socket that has joined a room."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from websockets.asyncio.server import ServerConnection, broadcast

from recado.store.frames import Room

BUFFER_BYTES = 128 * 1024


@dataclass(eq=False, slots=True)
class Listener:
    socket: ServerConnection
    room: Room
    # These number the last frame sent to the socket, and the room's last frame when it joined.
    seq: int
    joined_at_seq: int
    stuck_since: float | None = None
    gone: bool = False

    @property
    def unsent_bytes(self) -> int:
        return self.socket.transport.get_write_buffer_size()

    @property
    def is_full(self) -> bool:
        return self.unsent_bytes > BUFFER_BYTES

    def write(self, frame: bytes) -> None:
        broadcast([self.socket], frame, text=True)

    def resync(self, at_least: int) -> None:
        """The client reloads, so it needs no frame from before it joined."""
        self.seq = max(at_least, self.joined_at_seq)
        self.write(b'{"event":"resync","seq":%d}' % self.seq)


async def close(socket: ServerConnection, code: int, reason: str, seconds: float = 2) -> None:
    """Ends even a connection whose client has stopped reading."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await socket.close(code, reason.encode()[:120].decode(errors="ignore"))
    socket.transport.abort()
