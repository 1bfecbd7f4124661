"""One tenant's sockets, and the share of a notifier's time and memory that they may take."""

from itertools import islice

from recado.contracts.limits import KIB, MIB
from recado.notifier.listeners import Listener
from recado.store.frames import News

LISTENERS_PER_ROUND = 250
BYTES_PER_ROUND = MIB
# Each frame counts for this many bytes beyond its length, for the time that a write takes.
_FRAME_BYTES = KIB
# One tenant's sockets together may have this much unsent in the notifier's memory.
MOST_UNSENT_BYTES = 64 * MIB


class Audience:
    def __init__(self) -> None:
        self.sockets = 0
        # These listeners may have frames to come. The one that has waited longest is first.
        self.behind: dict[Listener, None] = {}
        # These listeners had unsent bytes after the last write to them.
        self._backed_up: set[Listener] = set()
        self._bytes_left_in_round = 0

    def forget(self, listener: Listener) -> None:
        self.behind.pop(listener, None)
        self._backed_up.discard(listener)

    def begin_round(self) -> tuple[list[Listener], list[Listener]]:
        """Returns the listeners to serve, taken out of `behind`, and those that are not reading."""
        self._bytes_left_in_round = BYTES_PER_ROUND
        self._backed_up = {it for it in self._backed_up if it.unsent_bytes}
        if sum(it.unsent_bytes for it in self._backed_up) > MOST_UNSENT_BYTES:
            return [], list(self._backed_up)
        stuck = {it for it in self._backed_up if it.is_full and it in self.behind}
        served = list(islice((it for it in self.behind if it not in stuck), LISTENERS_PER_ROUND))
        for listener in served:
            listener.stuck_since = None
            del self.behind[listener]
        return served, list(stuck)

    def send(self, listener: Listener, news: News) -> bool:
        """Returns whether the listener now has every frame of its room."""
        if news.first != listener.seq + 1:
            listener.resync(news.first - 1)
            return False
        for frame in news.frames:
            if self._bytes_left_in_round <= 0 or listener.is_full:
                break
            listener.write(frame)
            listener.seq += 1
            self._bytes_left_in_round -= _FRAME_BYTES + len(frame)
        if listener.unsent_bytes:
            self._backed_up.add(listener)
        return listener.seq + 1 == news.first + len(news.frames) and not news.more_follow
