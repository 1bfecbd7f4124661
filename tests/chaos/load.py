"""Starts stories at a steady rate, so that the messages last as long as the faults."""

import asyncio
from random import Random

# With their weights. They make about 2.5 messages each.
MESSAGE_STORIES = {
    "job": 48,
    "edited_job": 4,
    "job_with_file": 3,
    "sequence": 4,
    "ticket": 15,
    "cancelled_job": 7,
    "expiring_job": 5,
    "series": 3,
    "answered_follow_up": 5,
    "opt_out": 3,
    "campaign": 3,
}
OWNER_STORIES = {"pause": 8, "timed_pause": 4, "shut_window": 6, "closed_date": 4, "clear": 1}
MOST_STORIES = 1500
TICK_SECONDS = 0.02


async def run_load(stories, history, desks, rng, *, messages, progress):
    """Ends when that many messages are accepted. `progress()` goes from 0 to 1 with the faults."""
    room, over = asyncio.Semaphore(MOST_STORIES), asyncio.Event()

    async def tell(story, desk, rng):
        try:
            await story(desk, rng)
        finally:
            room.release()

    async def own(desk, rng):
        """One story at a time, or one's resume would lift another's pause."""
        while not over.is_set():
            await asyncio.sleep(rng.uniform(1, 3))
            # The last stories are waited for only while events come, so owners must fall silent.
            if rng.random() < 0.25 and made() < messages:
                await getattr(stories, _draw(rng, OWNER_STORIES))(desk, rng)

    def made():
        return len(history.messages) - stories.refused

    owners = [(desk, Random(rng.random())) for desk in desks]
    async with asyncio.TaskGroup() as owning:
        for desk, own_rng in owners:
            owning.create_task(own(desk, own_rng))
        # Refusals that come in after the last story has begun are made up for.
        while made() < messages:
            async with asyncio.TaskGroup() as telling:
                while made() < messages:
                    if made() >= messages * progress():
                        await asyncio.sleep(TICK_SECONDS)
                        continue
                    await room.acquire()
                    story = getattr(stories, _draw(rng, MESSAGE_STORIES))
                    telling.create_task(tell(story, rng.choice(desks), Random(rng.random())))
                    await asyncio.sleep(0.001)
        over.set()


def _draw(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]
