"""One endpoint as a notifier serves it: how far it has read, what is under way, and its health.

It makes no call and no query. The deliverer does those, and tells it of each result.
"""

from collections import deque
from datetime import datetime

from prometheus_client import Counter

from recado.contracts.endpoints import Delivery
from recado.contracts.limits import KIB
from recado.contracts.words import EndpointOffReason
from recado.domain import events as ev
from recado.domain.endpoints import tries
from recado.domain.endpoints.endpoint import Endpoint
from recado.domain.endpoints.tries import Health, Patience
from recado.notifier.webhooks.posting import Attempt
from recado.store import feed, log
from recado.store.deliveries import ATTEMPTS_KEPT, Progress, Retry, Share
from recado.store.feed import Ask, Event, Page, Place

DELIVERIES = Counter("recado_deliveries", "Attempts at webhook endpoints.", ["result"])
_DELIVERED, _FAILED, _GIVEN_UP = map(DELIVERIES.labels, ("delivered", "failed", "given_up"))

_BYTES_UNDER_WAY = 512 * KIB
_SAMPLE = log.NAMES[ev.WebhookEndpointTested]


def _types_of(endpoint: Endpoint) -> frozenset[str] | None:
    """None for all. It takes a sample whichever types it has chosen."""
    chosen = endpoint.settings.events
    return None if chosen is None else frozenset((*chosen, _SAMPLE))


class Outlet:
    def __init__(self, share: Share, patience: Patience) -> None:
        self.key = share.key
        self.is_served = True
        self.is_behind = False
        self.has_due_retry = False
        self.rests_until: datetime | None = None
        # The endpoint as it was when it failed for good, until that has been recorded.
        self.to_turn_off: tuple[Endpoint, EndpointOffReason] | None = None
        self._patience = patience
        self._health = Health(share.failing_since)
        self._endpoint: Endpoint | None = None
        self._read_to = self._saved_to = feed.START
        # The size of each event under way, and whether this is its first attempt.
        self._under_way: dict[Place, tuple[int, bool]] = {}
        self._retries: dict[Place, tuple[Retry, datetime | None]] = {}
        self._attempts = {it: deque[Delivery](maxlen=ATTEMPTS_KEPT) for it in (True, False)}
        self._hurries = False

    @property
    def is_idle(self) -> bool:
        return not (self._under_way or self.to_turn_off or self._has_unsaved)

    def follow(self, share: Share) -> None:
        """This finds new events while Kafka is away."""
        self.is_served = True
        self._saved_to = max(self._saved_to, share.place or feed.START)
        self._read_to = max(self._read_to, self._saved_to)
        self.is_behind |= self._read_to.commit <= share.last_position
        self.has_due_retry |= share.has_due_retry

    def room(self, now: datetime) -> int:
        """How many more calls it may start, if it has any to make."""
        is_resting = self.rests_until is not None and now < self.rests_until
        is_full = sum(size for size, _ in self._under_way.values()) >= _BYTES_UNDER_WAY
        has_work = self.is_served and (self.is_behind or self.has_due_retry)
        if not has_work or is_resting or is_full or self.to_turn_off:
            return 0
        return max(self._health.at_once - len(self._under_way), 0)

    def begin_round(self, room: int) -> int:
        """Returns how many retries it takes. They get half of the room where new events wait."""
        retries = ((room + 1) // 2 if self.is_behind else room) if self.has_due_retry else 0
        # News that comes during the round sets these again.
        self.is_behind = self.has_due_retry = False
        return retries

    def take_settings(self, endpoint: Endpoint) -> None:
        """Any change may have mended it, so its failures are forgotten."""
        self._endpoint = endpoint
        self._read_to = max(self._read_to, feed.place_after(endpoint.created_position))
        if (since := self._health.failing_since) and since < endpoint.changed_at:
            self._health, self._hurries = Health(), True

    def ask(self, endpoint: Endpoint, most: int) -> Ask:
        return Ask(self.key[0], self._read_to, most, _BYTES_UNDER_WAY, _types_of(endpoint))

    def take_page(self, page: Page) -> list[Event]:
        """Returns the events to deliver. Each must `begin` before anything is awaited."""
        self._read_to = max(self._read_to, page.next)
        self.is_behind |= page.more and not page.is_blocked
        own = (it for it in page.events if it.type != _SAMPLE or it.subject == self.key[1])
        # After a restart, an event may be read again while its retry is under way.
        return [it for it in own if it.place not in self._under_way]

    def take_retry(self, endpoint: Endpoint, retry: Retry, page: Page) -> Event | None:
        """None for one that retention has deleted, or that the endpoint no longer takes."""
        if page.is_blocked or retry.place in self._under_way:
            return None
        types = _types_of(endpoint)
        for event in page.events:
            if event.place == retry.place and (types is None or event.type in types):
                return event
        self._retries[retry.place] = retry, None
        return None

    def begin(self, event: Event, retry: Retry | None, now: datetime) -> None:
        self._under_way[event.place] = len(event.body), retry is None
        if self._health.is_down:
            self.rests_until = now + tries.rest_while_down(self._health, self._patience, now)

    def end(
        self, called: Endpoint, event: Event, retry: Retry | None, attempt: Attempt, now: datetime
    ) -> Delivery:
        del self._under_way[event.place]
        succeeded, endpoint = tries.is_success(attempt.status), self._endpoint or called
        # An answer from an address that has been replaced says nothing of the new one.
        if called.changed_at == endpoint.changed_at:
            self._judge(endpoint, attempt, now)
        tried = Retry(event.place, 1, attempt.began_at)
        if retry is not None:
            tried = Retry(event.place, retry.attempts + 1, retry.first_at)
            # While retries fail, the next ones wait for the beat, which bounds their cost.
            self.has_due_retry |= succeeded
        again_at = None
        if not succeeded:
            since = max(tried.first_at, endpoint.changed_at)
            again_at = tries.next_attempt_at(tried.attempts, since, self._patience, now)
            if self.to_turn_off:
                again_at = now  # It is kept for when the endpoint is turned on again.
        if retry is not None or again_at is not None:
            self._retries[event.place] = tried, again_at
        (_DELIVERED if succeeded else _FAILED if again_at else _GIVEN_UP).inc()
        delivery = Delivery(
            event_id=event.id,
            event_type=event.type,
            attempt=tried.attempts,
            time=attempt.began_at,
            succeeded=succeeded,
            status=attempt.status,
            error=attempt.error,
            duration_ms=round(attempt.seconds * 1000),
            next_attempt_at=None if self.to_turn_off else again_at,
        )
        self._attempts[succeeded].append(delivery)
        return delivery

    def _judge(self, endpoint: Endpoint, attempt: Attempt, now: datetime) -> None:
        was_down, status = self._health.is_down, attempt.status
        self._health = tries.after_answer(self._health, status, attempt.began_at)
        if was_down and not self._health.is_down:
            self.rests_until, self._hurries = None, True
        if reason := tries.reason_to_turn_off(self._health, status, self._patience, now):
            self.to_turn_off = endpoint, reason

    @property
    def _done_to(self) -> Place:
        first_tries = (place for place, (_, is_first) in self._under_way.items() if is_first)
        return min(first_tries, default=self._read_to)

    @property
    def _has_unsaved(self) -> bool:
        news = self._retries or self._hurries or any(self._attempts.values())
        return bool(news) or self._done_to > self._saved_to

    def take_unsaved(self) -> Progress | None:
        """The caller must save it, or give it back."""
        if not self._has_unsaved:
            return None
        attempts = [*self._attempts[True], *self._attempts[False]]
        since, hurries = self._health.failing_since, self._hurries
        progress = Progress(self._done_to, since, self._retries, attempts, hurries)
        self._retries, self._hurries = {}, False
        for kept in self._attempts.values():
            kept.clear()
        return progress

    def saved(self, progress: Progress) -> None:
        self._saved_to = max(self._saved_to, progress.place)

    def give_back(self, progress: Progress) -> None:
        self._retries = progress.retries | self._retries
        self._hurries |= progress.hurries
        for attempt in progress.attempts:
            self._attempts[attempt.succeeded].append(attempt)
