"""The gateway's HTTP client, as a part of a process."""

import subprocess
import sys

# The loop holds up the library's thread inside Python, as a busy machine does.
HELD_UP = r"""
import asyncio, atexit, threading

ending, steps = threading.Event(), []

@atexit.register  # Registered first, so it runs last.
def report():
    print(*steps)
    ending.set()

from recado.evolution.transport import Transport

class Loop(asyncio.SelectorEventLoop):
    def call_soon_threadsafe(self, *arguments, **options):
        steps.append("entered")
        handle = super().call_soon_threadsafe(*arguments, **options)
        ending.wait(0.5)
        steps.append("left")
        return handle

async def answer(reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
    writer.close()

async def main():
    server = await asyncio.start_server(answer, "127.0.0.1")
    transport = Transport("http://%s:%d" % server.sockets[0].getsockname(), "key")
    await transport.call("GET", "", 30)
    await transport.close()

Loop().run_until_complete(main())
"""


def test_the_librarys_thread_has_left_python_before_the_process_ends():
    done = subprocess.run([sys.executable, "-c", HELD_UP], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "entered left\n", "")
