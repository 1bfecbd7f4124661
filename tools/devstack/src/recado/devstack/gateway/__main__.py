"""python -m recado.devstack.gateway --port P --key K"""

import argparse
import asyncio
import signal
import sys

import uvloop

from recado.devstack.gateway.server import SimulatedGateway


async def serve(gateway: SimulatedGateway) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with gateway:
        print(f"Simulated gateway at {gateway.url}", flush=True)
        await stop.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description="A simulated Evolution API and Cloud API.")
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    parser.add_argument("--key", required=True, help="the global API key")
    parser.add_argument("--host", default="127.0.0.1", help="/sim has no key: keep this private")
    options = parser.parse_args()
    try:
        uvloop.run(serve(SimulatedGateway(key=options.key, port=options.port, host=options.host)))
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot listen on {options.host}:{options.port}: {error}")


if __name__ == "__main__":
    main()
