import asyncio
import random

FIRST_SECONDS = 0.25
LONGEST_SECONDS = 10.0


async def pause_after(failures: int, at_least: float = 0) -> None:
    """With jitter, so that the clients of a restarted service do not all return at once."""
    longest = min(FIRST_SECONDS * 2 ** min(failures, 16), LONGEST_SECONDS)
    await asyncio.sleep(at_least + random.uniform(longest / 2, longest))
