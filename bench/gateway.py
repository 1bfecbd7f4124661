"""The instant gateway that all contenders send to, and where every arrival is timed.

It is also the host's webhook endpoint. It shares the machine with them, so it is as cheap as Python
allows.
"""

import asyncio
import json
import sys
import time
from collections.abc import Callable
from datetime import datetime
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
_NO_MESSAGES = _answer(b"200 OK", b'{"messages":{"total":0,"pages":0,"records":[]}}')
_TAKEN = _answer(b"200 OK", b"{}")
_SMALL_FILE_BYTES = 4096


class Desk:
    def __init__(self) -> None:
        self.arrivals: list[tuple[float, bytes]] = []
        self.checks = 0
        self.serial = 0
        self.latency = 0.0
        self.state = _STATES["open"]
        self.files_sent = 0
        self.histories: dict[str, list[dict[str, Any]]] = {}
        self.history_reads = 0
        self.small_files: list[tuple[float, bytes]] = []
        self.deliveries: list[tuple[float, bytes]] = []
        # The seconds by which the answers to some paths are late, and the answers that wait.
        self.delays: dict[bytes, float] = {}
        self.delayed: list[tuple[asyncio.TimerHandle, Callable[[], None]]] = []

    def history_page(self, instance: str, query: bytes) -> bytes:
        rows = self.histories.get(instance)
        if rows is None:
            return _NO_MESSAGES
        self.history_reads += 1
        asked = json.loads(query)
        window = asked["where"]["messageTimestamp"]
        first, last = (datetime.fromisoformat(window[end]).timestamp() for end in ("gte", "lte"))
        rows = [row for row in rows if first <= row["messageTimestamp"] <= last]
        page = {"total": len(rows), "records": rows[: asked["offset"]]}
        return _answer(b"200 OK", json.dumps({"messages": page}).encode())

    def control(self, path: str, body: bytes) -> Any:
        match path.split("/")[2:]:
            case ["reset", latency]:
                self.arrivals, self.checks, self.latency = [], 0, float(latency)
                self.small_files = []
                return {}
            case ["state", state]:
                self.state = _STATES[state]
                return {}
            case ["delivered"]:
                return len(self.deliveries)
            case ["take-deliveries"]:
                taken, self.deliveries = self.deliveries, []
                return [(at, json.loads(body)["time"]) for at, body in taken]
            case ["count"]:
                return len(self.arrivals)
            case ["files-sent"]:
                return self.files_sent
            case ["history", instance]:
                self.histories, self.history_reads = {instance: json.loads(body)}, 0
                return {}
            case ["history-reads"]:
                return self.history_reads
            case ["captions"]:
                return [(at, json.loads(body).get("caption")) for at, body in self.small_files]
            case ["delays"]:
                self.delays = {path.encode(): it for path, it in json.loads(body).items()}
                while self.delayed:
                    timer, answer = self.delayed.pop()
                    timer.cancel()
                    answer()
                return {}
        arrivals = [(at, json.loads(body)["text"]) for at, body in self.arrivals]
        return {"checks": self.checks, "arrivals": arrivals}


class Connection(asyncio.Protocol):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._parser = httptools.HttpRequestParser(self)
        self._url = b""
        self._body: list[bytes] = []
        self._file_bytes = 0

    def connection_made(self, transport: Any) -> None:
        self._write = transport.write
        self._is_closing = transport.is_closing

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_body(self, body: bytes) -> None:
        if self._url.startswith(b"/message/sendMedia/"):
            self._file_bytes += len(body)
            # Keeping and joining a large file would make every other arrival look late.
            if self._file_bytes > _SMALL_FILE_BYTES:
                self._body.clear()
                return
        self._body.append(body)

    def _write_when_due(self, url: bytes, answer: bytes) -> None:
        if url not in self._desk.delays:
            self._write(answer)
            return
        unsent = [answer]

        def write() -> None:
            if unsent and not self._is_closing():
                self._write(unsent.pop())

        timer = asyncio.get_running_loop().call_later(self._desk.delays[url], write)
        self._desk.delayed.append((timer, write))

    def on_message_complete(self) -> None:
        desk, url, body = self._desk, self._url, b"".join(self._body)
        self._url, self._body, self._file_bytes = b"", [], 0
        if url.startswith(b"/instance/connectionState/"):
            desk.checks += 1
            self._write_when_due(url, desk.state)
        elif url.startswith(b"/message/sendText/"):
            desk.arrivals.append((time.time(), body))
            desk.serial += 1
            if desk.latency:
                asyncio.get_running_loop().call_later(
                    desk.latency, self._write, _SENT % desk.serial
                )
            else:
                self._write(_SENT % desk.serial)
        elif url.startswith(b"/message/sendMedia/"):
            desk.files_sent += 1
            desk.serial += 1
            if body:
                desk.small_files.append((time.time(), body))
            self._write_when_due(url, _SENT % desk.serial)
        elif url == b"/endpoint":
            desk.deliveries.append((time.time(), body))
            self._write(_TAKEN)
        elif url == b"/endpoint-that-hangs":
            pass
        elif url.startswith(b"/files/"):
            self._write(_answer(b"200 OK", b"%PDF-1.7\n".ljust(int(url.rpartition(b"/")[2]))))
        elif url.startswith(b"/instance/fetchInstances"):
            row = b'{"name":"%b","integration":"WHATSAPP-BAILEYS"}' % url.partition(b"=")[2]
            self._write(_answer(b"200 OK", b"[%b]" % row))
        elif url.startswith(b"/chat/findMessages/"):
            self._write(desk.history_page(url.rpartition(b"/")[2].decode(), body))
        elif url.startswith(b"/bench/"):
            self._write(_answer(b"200 OK", json.dumps(desk.control(url.decode(), body)).encode()))
        else:
            self._write(_answer(b"404 Not Found", b"{}"))


async def serve(port: int) -> None:
    desk = Desk()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(desk), "127.0.0.1", port, backlog=65_535)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
