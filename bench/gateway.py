"""The instant gateway that all contenders send to, and where every arrival is timed.

It shares the machine with them, so it is as cheap as Python allows.
"""

import asyncio
import json
import sys
import time
from typing import Any

import httptools
import uvloop


def _answer(status: bytes, body: bytes) -> bytes:
    head = b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


_STATES = {
    state: _answer(
        b"200 OK", b'{"instance":{"instanceName":"bench","state":"%b"}}' % state.encode()
    )
    for state in ("open", "close")
}
_SENT = _answer(
    b"201 Created",
    b'{"key":{"remoteJid":"5511900000000@s.whatsapp.net","fromMe":true,"id":"3EB0%s"},'
    b'"status":"PENDING","messageType":"conversation","source":"web"}' % (b"#" * 18),
).replace(b"#" * 18, b"%018X")


class Desk:
    def __init__(self) -> None:
        self.arrivals: list[tuple[float, bytes]] = []
        self.checks = 0
        self.serial = 0
        self.latency = 0.0
        self.state = _STATES["open"]

    def control(self, path: str) -> Any:
        match path.split("/")[2:]:
            case ["reset", latency]:
                self.arrivals, self.checks, self.latency = [], 0, float(latency)
                return {}
            case ["state", state]:
                self.state = _STATES[state]
                return {}
            case ["count"]:
                return len(self.arrivals)
        arrivals = [(at, json.loads(body)["text"]) for at, body in self.arrivals]
        return {"checks": self.checks, "arrivals": arrivals}


class Connection(asyncio.Protocol):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._parser = httptools.HttpRequestParser(self)
        self._url = self._body = b""

    def connection_made(self, transport: Any) -> None:
        self._write = transport.write

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        desk, url, body = self._desk, self._url, self._body
        self._url = self._body = b""
        if url.startswith(b"/instance/connectionState/"):
            desk.checks += 1
            self._write(desk.state)
        elif url.startswith(b"/message/sendText/"):
            desk.arrivals.append((time.time(), body))
            desk.serial += 1
            if desk.latency:
                asyncio.get_running_loop().call_later(
                    desk.latency, self._write, _SENT % desk.serial
                )
            else:
                self._write(_SENT % desk.serial)
        elif url.startswith(b"/instance/fetchInstances"):
            row = b'{"name":"%b","integration":"WHATSAPP-BAILEYS"}' % url.partition(b"=")[2]
            self._write(_answer(b"200 OK", b"[%b]" % row))
        elif url.startswith(b"/chat/findMessages/"):
            self._write(_answer(b"200 OK", b'{"messages":{"total":0,"pages":0,"records":[]}}'))
        elif url.startswith(b"/bench/"):
            self._write(_answer(b"200 OK", json.dumps(desk.control(url.decode())).encode()))
        else:
            self._write(_answer(b"404 Not Found", b"{}"))


async def serve(port: int) -> None:
    desk = Desk()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(desk), "127.0.0.1", port, backlog=65_535)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
