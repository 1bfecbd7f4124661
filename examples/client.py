"""Schedules a chat on the stack of `make dev`, and waits until it has been sent.

Usage: .venv/bin/python examples/client.py [.recado/env.json]
"""

import asyncio
import json
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jwt

from recado.client import Client, Frame
from recado.contracts.frames import ScheduledCancelled, ScheduledFailed, ScheduledSent
from recado.contracts.scheduled import ScheduleInput


async def main(stack: dict[str, str]) -> None:
    async def token() -> str:
        """In production, your identity provider issues this."""
        claims = {"sub": "agent", "tenantId": "demo", "exp": time.time() + 600}
        permissions = ["MESSAGE_CREATE", "MESSAGE_READ"]
        return jwt.encode({**claims, "permissions": permissions}, stack["jwtSecret"])

    async with (
        Client(stack["api"], token, socket_url=stack["notifier"]) as recado,
        recado.events() as events,
    ):
        soon = (datetime.now(UTC) + timedelta(seconds=3)).isoformat()
        chat = ScheduleInput(ticket_id="1", body="Hello from Python", scheduled_at=soon)
        message = await recado.schedule(chat)
        print(f"Scheduled {message.id} for {message.scheduled_at:%X} UTC")

        async for frame in events:
            match frame:
                case Frame(data=ScheduledSent(id=message.id)):
                    print("Sent")
                    return
                case Frame(data=ScheduledFailed(id=message.id) | ScheduledCancelled(id=message.id)):
                    sys.exit(f"Not sent: {frame.data}")


if __name__ == "__main__":
    env_file = Path(sys.argv[1] if len(sys.argv) > 1 else ".recado/env.json")
    if not env_file.exists():
        sys.exit(f"There is no {env_file}: run `make dev` first.")
    asyncio.run(main(json.loads(env_file.read_text())))
