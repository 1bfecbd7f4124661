"""A small history with no violation, for the checker's tests to change."""

from tests.chaos.history import (
    PROMOTE,
    TAKEN,
    Account,
    Call,
    Copy,
    Delivery,
    Endpoint,
    Event,
    Fault,
    Feed,
    Frame,
    History,
    Message,
    Post,
    Reading,
    Record,
    Rollback,
    Room,
    Stop,
    Wording,
)


class Sample:
    """One account with a least gap of 1 s, and a timeout of 4 s. Each id is its message's tag."""

    def __init__(self):
        self.history = History(4, 7, 0.6, accounts={"a": Account(1)}, rooms={"a": Room()})
        self.room = self.history.rooms["a"]
        self.accept("job", due=10)
        self.send("job", 10)
        edited = self.accept("chat", due=15, type="chat", ticket="t")
        edited.wordings.append(Wording(5, 20, 6, "yes"))
        self.event("MessageEdited", "chat", 5.5, until=20, text="chat v1")
        self.send("chat", 20, version=1)
        self.history.posts.append(Post("*Ana*:\nchat v1", 20.2))
        self.accept("note", due=25, type="note", ticket="t")
        self.end("note", "sent", "MessageSent", 25)
        self.history.posts.append(Post("note v0", 25))
        self.accept("cancelled", due=30)
        self.ask_to_cancel("cancelled", 27.9)
        self.cancel("cancelled", 28, "agent")
        self.accept("offer", due=40, kind="marketing")
        self.send("offer", 40)
        self.accept("reply", due=42, has_priority=True)
        self.send("reply", 42)
        self.history.heard_until = 200
        self.history.endpoints.append(endpoint := Endpoint("t", ["MessageSent"], 2, 3))
        self.history.feeds.append(feed := Feed("t", None, [Reading()]))
        self.endpoint, self.feed = endpoint, feed
        self.hear(self.publish("heard", 10))

    def publish(self, id, at, type="MessageSent", tenant="t"):
        self.history.topic[id] = event = Copy(id, tenant, type, at, "digest")
        return event

    def deliver(self, event, answer=TAKEN, **fields):
        self.endpoint.deliveries.append(Delivery(event, event.at + 0.1, answer, **fields))

    def read(self, event):
        self.feed.readings[-1].events.append(event)

    def hear(self, event):
        self.deliver(event)
        self.read(event)

    def expire_cursor(self, at):
        self.feed.readings[-1].expired = at
        self.feed.readings.append(Reading())

    def accept(self, tag, due, type="job", **fields):
        message = self.acknowledge(tag, due, type, **fields)
        at = message.wordings[0].answered - 0.1
        self.event("MessageScheduled", tag, at, until=max(due, at), text=f"{tag} v0")
        return message

    def accept_after(self, tag, previous, seconds):
        self.accept(tag, due=0, after=(previous, seconds))
        self.event_of(tag, "MessageScheduled").reason = "previous"

    def acknowledge(self, tag, due, type="job", at=1, **fields):
        """Its author is told yes, and nothing else is heard of it."""
        wordings = [Wording(at - 1, due, at, "yes")]
        message = Message(tag, "a", type, wordings, number=tag, id=tag, **fields)
        self.history.messages[tag] = message
        return message

    def ask_to_cancel(self, tag, at):
        message = self.message(tag)
        message.cancel, message.cancel_asked, message.cancel_answered = "yes", at, at + 0.2

    def event(self, type, tag, at, **fields):
        self.history.events.append(event := Event(type, tag, at, **fields))
        return event

    def change(self, type, at, reason=None, id="a"):
        self.history.changes.append(Event(type, id, at, reason))

    def call(self, tag, at, *, version=0, lasts=0.1, **fields):
        fields = {"gateway_id": f"g-{tag}", **fields}
        self.history.calls.append(call := Call("a", f"{tag} v{version}", at, at + lasts, **fields))
        return call

    def claim(self, tag, at):
        self.event("SendStarted", tag, at)

    def end(self, tag, status, event, at, reason=None, **fields):
        self.event(event, tag, at, reason=reason)
        self.history.records.append(Record(tag, tag, status, **fields))
        self.room.latest += 1
        self.room.frames.append(Frame(self.room.latest, tag, status))

    def send(self, tag, at, version=0):
        self.claim(tag, at)
        self.call(tag, at + 0.05, version=version)
        self.end(tag, "sent", "MessageSent", at + 0.2, gateway_id=f"g-{tag}")

    def send_on_cloud(self, times, *, per_second=2, lasts=0.1, number=None):
        """The account has several calls in flight, and these are claimed at those times."""
        self.history.accounts["a"] = Account(0, per_second=per_second)
        for tag, at in times.items():
            message = self.history.messages.get(tag) or self.accept(tag, due=at)
            message.number = number or tag
            self.claim(tag, at)
            self.call(tag, at + 0.01, lasts=lasts, number=message.number)
            self.end(tag, "sent", "MessageSent", at + lasts + 0.02, gateway_id=f"g-{tag}")

    def cancel(self, tag, at, reason):
        self.end(tag, "cancelled", "MessageCancelled", at, reason)

    def refuse(self, tag, at, *, retry_at=None, code="refused"):
        self.claim(tag, at)
        self.call(tag, at + 0.05, received=False, gateway_id=None)
        if retry_at:
            self.event("SendFailed", tag, at + 0.2, reason="gateway_error", until=retry_at)
        else:
            self.end(tag, "failed", "SendFailed", at + 0.2, code)

    def doubt(self, at=60):
        self.accept("doubt", due=at)
        self.claim("doubt", at)
        self.end("doubt", "failed", "SendUnconfirmed", at + 5, unconfirmed=True)

    def fault(self, name, target, began, ended, **fields):
        self.history.faults.append(Fault(name, target, began, ended, **fields))

    def roll_back(self, recovery=5):
        """A standby that has had nothing since 90 is promoted from 100 to 101."""
        self.fault(PROMOTE, "postgres", 90, 110, recovery=recovery, rollback=Rollback(90, 100, 101))

    def resync(self, at):
        self.room.latest = 1_000_000
        self.room.frames.append(Frame(self.room.latest, resynced=at))

    def stop(self, answered, scope=None, **fields):
        self.history.stops.append(Stop("stop", "a", scope or {}, answered - 1, answered, **fields))

    def message(self, tag):
        return self.history.messages[tag]

    def event_of(self, tag, type):
        return next(it for it in self.history.events if (it.id, it.type) == (tag, type))

    def record(self, tag):
        return next(record for record in self.history.records if record.tag == tag)

    def call_of(self, tag):
        return next(call for call in self.history.calls if call.text.startswith(tag))
