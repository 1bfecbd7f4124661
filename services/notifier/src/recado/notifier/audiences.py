"""One tenant's sockets, and the share of a notifier's time and memory that they may take."""

from itertools import islice

from recado.contracts.limits import KIB, MIB
from recado.notifier.listeners import Listener
from recado.store.frames import News

LISTENERS_PER_ROUND = 250
BYTES_PER_ROUND = MIB
# Writing a frame takes as long as copying this much.
_FRAME_BYTES = KIB
# What its sockets may have unread in the notifier's memory, all together.
MOST_UNSENT_BYTES = 64 * MIB


class Audience:
    def __init__(self) -> None:
        self.sockets = 0
        # Those that may have frames to come, the longest waiting first.
        self.behind: dict[Listener, None] = {}
        # Those that had something unsent when they were last written to.
        self._backed_up: set[Listener] = set()
        self._room_in_round = 0

    def forget(self, listener: Listener) -> None:
        self.behind.pop(listener, None)
        self._backed_up.discard(listener)

    def begin_round(self) -> tuple[list[Listener], list[Listener]]:
        """The listeners to serve, which are no longer behind, and those that are not reading."""
        self._room_in_round = BYTES_PER_ROUND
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
        """Returns whether the listener has all that there is."""
        if news.first != listener.seq + 1:
            listener.resync(max(news.first - 1, listener.joined_at_seq))
            return False
        for frame in news.frames:
            if self._room_in_round <= 0 or listener.is_full:
                break
            listener.write(frame)
            listener.seq += 1
            self._room_in_round -= _FRAME_BYTES + len(frame)
        if listener.unsent_bytes:
            self._backed_up.add(listener)
        return listener.seq + 1 == news.first + len(news.frames) and not news.more_follow
