"""Records the time before which every command has been applied, or is lost.

That frees the messages whose backlog was in a topic that has been deleted or replaced.
"""

from contextlib import suppress
from datetime import datetime

from recado.runtime.kafka import Consumer
from recado.scheduler_api.command_progress import source_of
from recado.store.backlog import record_caught_up, swap_topic_id
from recado.store.database import Database, Unavailable


class CommandCatchUp:
    def __init__(self, database: Database, consumer: Consumer) -> None:
        self._database = database
        self._consumer = consumer
        # A time, and where each partition ended then. It is kept until it is reached, because the
        # present ends of a busy topic never are.
        self._goal: tuple[datetime, dict[str, int]] | None = None
        self._topic_id: str | None = None

    async def record(self) -> None:
        with suppress(Unavailable):
            await self._record_topic()
            now = await self._database.now()
            if (ends := await self._consumer.ends()) is None:
                return
            at, earlier = self._goal or (now, {})
            present = {source_of(self._consumer, part): end for part, end in ends.items()}
            # A topic that was made again may end before the goal.
            goal = {source: min(end, earlier.get(source, end)) for source, end in present.items()}
            is_reached = await record_caught_up(self._database, at, goal)
            self._goal = None if is_reached else (at, goal)

    async def _record_topic(self) -> None:
        """The consumer reports a topic that is replaced while it runs, but not before it starts."""
        watch = self._consumer.watch
        if (id := watch.id) is None or id == self._topic_id:
            return
        if await swap_topic_id(self._database, id) not in (None, id) and self._topic_id is None:
            watch.report_replaced()
        self._topic_id = id
