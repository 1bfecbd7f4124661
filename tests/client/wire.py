"""A TCP relay in front of a service, which can lose what a network loses."""

import asyncio
from contextlib import asynccontextmanager, suppress


class Wire:
    def __init__(self, service):
        self._service = service
        self._writers = []
        self.address = None
        self.connections = 0
        self.answers_to_lose = 0
        self.is_down = False
        self.answer_bytes_left = None
        self.asked = bytearray()

    def cut(self):
        for writer in self._writers:
            writer.transport.abort()

    async def serve(self, from_client, to_client):
        self.connections += 1
        self._writers.append(to_client)
        if self.is_down:
            return self.cut()
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._service.port)
        self._writers.append(to_server)
        await asyncio.gather(
            self._copy(from_client, to_server, answers=False),
            self._copy(from_server, to_client, answers=True),
        )
        return None

    async def _copy(self, reader, writer, answers):
        with suppress(ConnectionError):
            while chunk := await reader.read(65_536):
                if answers and self.answers_to_lose:
                    self.answers_to_lose -= 1
                    break
                if not answers:
                    self.asked += chunk
                elif self.answer_bytes_left is not None:
                    if len(chunk) > self.answer_bytes_left:
                        writer.write(chunk[: self.answer_bytes_left])
                        break
                    self.answer_bytes_left -= len(chunk)
                writer.write(chunk)
        writer.close()


@asynccontextmanager
async def wire_to(service):
    wire = Wire(service)
    async with await asyncio.start_server(wire.serve, "127.0.0.1") as server:
        wire.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield wire
        finally:
            wire.cut()
