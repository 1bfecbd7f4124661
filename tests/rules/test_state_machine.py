"""Random histories of the real use cases, held to the promises by a record kept apart from them."""

import json
import os
import sys
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from math import inf
from zoneinfo import ZoneInfo

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from recado.contracts.directory import AccountInput, TenantSettings, TicketInput
from recado.contracts.limits import SEQUENCE_MESSAGES
from recado.contracts.queue import JobEdit, MediaInput, QueueSettings, TextInput
from recado.contracts.scheduled import EditInput, ScheduleInput
from recado.domain import events as ev
from recado.domain import gateway
from recado.domain.accounts import hearing
from recado.domain.accounts.account import jobs_key, recorded_part
from recado.domain.contents import CampaignContent, MessageContent
from recado.domain.media.library import kept_media
from recado.domain.media.uploads import upload_of
from recado.domain.messages import errands
from recado.domain.messages.bulk_cancels import bulk_cancel_reason
from recado.domain.messages.scheduling import Draft, scheduled
from recado.domain.messages.targets import NumberTarget
from recado.domain.messages.timing import Times
from recado.domain.queues.pacing import CLAIM_AHEAD
from recado.domain.queues.sub_queues import sub_queue_of
from recado.domain.refusal import Refusal
from recado.domain.tenants.actor import Actor
from recado.domain.tenants.tenant import Tenant
from recado.gateways.providers import ABILITIES
from recado.store import log
from recado.store.projections import project
from recado.store.tables import (
    ACCOUNTS,
    CAMPAIGN_SUB_QUEUES,
    CAMPAIGNS,
    DAILY_USAGE,
    MEDIA,
    MESSAGES,
    PROJECTIONS,
    SCHEDULED_COUNTS,
    SETTINGS,
    TENANTS,
    counts_of_author,
    counts_of_ticket,
)
from recado.usecases.accounts import bindings, holds, instances, reports
from recado.usecases.accounts.access import account_to_send_on
from recado.usecases.accounts.connection import ConnectionCheck
from recado.usecases.campaigns import campaign_control
from recado.usecases.messages import (
    bulk_cancels,
    claims,
    message_timers,
    outcomes,
    scheduling,
    unanswered,
    unconfirmed,
)
from recado.usecases.messages.sends import Send
from recado.usecases.queues import queue_control
from recado.usecases.queues.offers import OFFER_LEASE, Wait
from recado.usecases.tenants import directory, tenant_settings
from tests.rules.memory import BEGINNING, POLICY, Memory
from tests.support.files import PDF

# A sender may begin its call 5 s after its claim.
LONGEST_CALL = POLICY.send_timeout + timedelta(seconds=5)
MOST_ON_TICKET = 6
OWNERS = {"a": "ana", "b": "bia"}
NUMBERS = ["5511988880001", "5511988880002", "5511988880003"]
PROVIDERS = {"default": "evolution", "second": "evolution", "meta": "cloud"}
# What the sender reports, and whether the contact got the message.
ENDINGS = {
    "accepted": (None, True),
    "unknown but sent": (gateway.Unknown("Timed out."), True),
    "unknown": (gateway.Unknown("Timed out."), False),
    "try later": (gateway.TryLater("500."), False),
    "refused": (gateway.Refused("Bad request."), False),
    "closed": (gateway.Offline("disconnected"), False),
    "unreachable": (gateway.Offline("gateway_unreachable"), False),
    "not called": (gateway.NotCalled(), False),
    "too fast": (gateway.Throttled("account"), False),
    "too fast for the contact": (gateway.Throttled("contact"), False),
}

accounts = st.sampled_from("aaab")
numbers = st.sampled_from(NUMBERS)
tickets = st.sampled_from(["t", "u"])
delays = st.sampled_from([0.01, 0.01, 3, 100, 4000])
connections = st.sampled_from(["open"] * 4 + ["disconnected", "gateway_unreachable"])
endings = st.sampled_from(["try later", *ENDINGS])
# A receipt may say that a message which the gateway took has not left after all.
late_failures = st.sampled_from([gateway.Refused("No."), gateway.Throttled("contact")])
pause_lengths = st.sampled_from([None, 10, 300])
picks = st.integers(0, 4)
rarely = st.sampled_from([False] * 4 + [True])
# The wait before a claim, how its call ends, and whether the sender stalls before recording that.
sender_steps = st.lists(
    st.tuples(st.sampled_from([16, 301, 0.02]), endings, rarely),
    min_size=2,
    max_size=5,
)


def record_of(call):
    sent = call.send.outgoing
    return gateway.GatewayRecord(call.gateway_id, (sent.address,), "text", sent.text, call.at)


@dataclass
class Wish:
    """What a message's author has been promised."""

    author: str
    text: str
    due: datetime
    account: str | None
    ticket: str | None = None
    sends_allowed: int = 1
    called_off: bool = False
    told: str | None = None
    campaign: str | None = None
    # The id of the message that it comes after, and how long after.
    after: tuple[str, timedelta] | None = None
    has_file: bool = False


@dataclass
class Call:
    send: Send
    at: datetime
    gateway_id: str
    outcome: gateway.Outcome
    reached_contact: bool
    ended_at: datetime | None = None
    had_receipt: bool = False


def sends_in(found):
    return [found] if isinstance(found, Send) else getattr(found, "sends", [])


def is_on_cloud(call):
    return PROVIDERS[call.send.attempt.place.gateway] == "cloud"


class Recado(RuleBasedStateMachine):
    def __init__(self, seen):
        super().__init__()
        self.seen = seen
        self.live, self.replayed = Memory(), Memory()
        self.now, self.serials = BEGINNING, count(1)
        self.wishes, self.calls, self.read_at = {}, [], {}
        self.least_gap, self.tickets, self.sent_at = {}, {}, {}
        # Until when each paused account and campaign is so.
        self.paused = {}
        self.gateways = {"a": "default", "b": "meta"}
        rules = {"minLeadTimeMinutes": 0, "maxPendingPerTicket": MOST_ON_TICKET}
        patch = TenantSettings(timezone="UTC", scheduledMessages=rules)
        self.run(lambda tx: tenant_settings.change_settings(tx, patch))
        for account in OWNERS:
            self.bind(account)
        for ticket in ("t", "u"):
            self.change_ticket(ticket, "open", NUMBERS[0])
        self.files = {user: self.add_file(user) for user in ("ana", "bia", "caio")}

    def add_file(self, user):
        kept = kept_media(b"key", user, upload_of(PDF), None, "a.pdf")
        self.run(lambda tx: tx.put(MEDIA, kept.media.id, kept))
        return kept.media.id

    @property
    def messages(self):
        return self.live.rows[MESSAGES]

    def run(self, use_case):
        """One transaction. Returns None for a refusal."""
        position = next(self.serials)
        try:
            tx, result = self.live.attempt(use_case, position, self.now)
        except Refusal:
            return None
        self.live.commit(tx)
        for entry in tx.entries:
            self.witness(entry.event)
        for frame in tx.frames:
            self.hear(frame.user, json.loads(frame.data))
        for line in log.read_lines(log.lines_of(tx.entries)):
            again, _ = self.replayed.attempt(
                lambda it, line=line: project(it, line.entry().event), position, line.time
            )
            self.replayed.commit(again)
        return result

    def witness(self, event):
        self.seen[type(event).__name__] += 1
        if isinstance(event, ev.MessageScheduled):
            ticket = event.target.ticket_id
            text = event.content.value.body
            wish = Wish(event.user_id, text, event.scheduled_at, event.account_id, ticket)
            wish.campaign = event.target.campaign_id
            wish.has_file = event.content.value.media is not None
            if event.after:
                wish.after = event.after.id, timedelta(seconds=event.after.seconds)
                wish.due = self.now
            self.wishes[event.id] = wish
            if event.series and event.series.id != event.id:
                assert not self.wishes[event.series.id].called_off, "a cancelled series went on"
        elif isinstance(event, ev.SendStarted):
            wish = self.wishes[event.id]
            assert wish.account or self.now >= wish.due, "early"
            assert not wish.called_off, "sent after a cancel"
            for held in (wish.account, wish.campaign):
                assert self.paused.get(held, self.now) <= self.now, "sent while paused"
            self.seen["campaign row"] += bool(wish.campaign)
            if wish.after:
                self.seen["sent after another"] += 1
                previous, delay = wish.after
                assert self.messages[previous].status == "sent", "sent without its previous one"
                assert self.now + CLAIM_AHEAD >= self.sent_at[previous] + delay, "too soon after it"
        elif isinstance(event, ev.MessageSent):
            self.sent_at[event.id] = self.now
        elif isinstance(event, ev.MessageCancelled) and event.reason == "previous_not_sent":
            self.seen[event.reason] += 1
            assert self.messages[self.wishes[event.id].after[0]].status in ("failed", "cancelled")

    def hear(self, user, frame):
        data = frame["data"]
        item = data.get("item", data)
        if wish := self.wishes.get(item.get("_id") or item.get("id")):
            assert user == wish.author, "another user heard of it"
            wish.told = item.get("status") or frame["event"].rpartition("_")[2]
        elif frame["event"] == "whatsapp_queue_changed":
            for id, wish in self.wishes.items():
                if wish.author == user and not wish.ticket:
                    wish.told = self.messages[id].status

    def pick(self, index, *statuses):
        """One of the latest messages, in one of those states if there is any."""
        ids = [id for id in self.wishes if self.messages[id].status in statuses] or [*self.wishes]
        id = ids[-1 - index % len(ids)]
        return id, self.wishes[id], "scheduled" if self.wishes[id].ticket else "job"

    def call_off(self, covers):
        for wish in filter(covers, self.wishes.values()):
            wish.called_off = True

    def later(self, seconds):
        return (self.now + timedelta(seconds=seconds)).isoformat()

    def end_of(self, lasts):
        return self.now + timedelta(seconds=lasts or 1e9)

    def check(self, account, connection):
        return ConnectionCheck(
            self.place(account), connection, (self.now - BEGINNING).total_seconds()
        )

    def place(self, account):
        return gateway.Instance(self.gateways[account], account)

    def account(self, id):
        return self.live.rows[ACCOUNTS][id]

    # What authors do

    @rule(
        author=st.sampled_from(["ana", "caio"]),
        ticket=tickets,
        delay=delays,
        note=rarely,
        repeats=rarely,
        file=rarely,
    )
    def schedule(self, author, ticket, delay, note, repeats, file=False):
        request = ScheduleInput(
            ticket_id=ticket,
            body=f"text {next(self.serials)}",
            scheduled_at=self.later(delay),
            message_type="note" if note else "chat",
            signature=False,
            media_id=self.files[author] if file else None,
            recurrence={"every": "day", "count": 2} if repeats else None,
        )
        if message := self.run(lambda tx: scheduling.schedule(tx, author, request)):
            assert message.due_at.isoformat() == request.scheduled_at

    @rule(
        account=accounts,
        recipients=st.lists(numbers, min_size=1, max_size=4),
        kind=st.sampled_from(["individual", "due_notice", "marketing", "urgent"]),
        delay=st.none() | delays,
        expires=rarely,
    )
    def enqueue(self, account, recipients, kind, delay, expires):
        for number in recipients:
            request = TextInput(
                number=number,
                message=f"text {next(self.serials)}",
                kind=kind,
                send_at=delay and self.later(delay),
                expires_at=self.later((delay or 0) + 40) if expires else None,
            )
            self.run(
                lambda tx, it=request: scheduling.enqueue(tx, OWNERS[account], account, it, None)
            )

    @precondition(lambda self: self.wishes)
    @rule(
        index=picks,
        steps=st.lists(
            st.tuples(st.just(0) | delays, st.sampled_from(["job", "file", "chat", "note"])),
            min_size=1,
            max_size=3,
        ),
    )
    def add_to_a_sequence(self, index, steps):
        id, wish, _ = self.pick(index, "pending", "processing", "sent")
        author, account = wish.author, "b" if wish.author == "bia" else "a"
        for seconds, form in steps:
            text, after = f"text {next(self.serials)}", {"id": id, "seconds": seconds}
            if form in ("chat", "note"):
                request = ScheduleInput(
                    ticket_id="t", body=text, after=after, message_type=form, signature=False
                )
                add = partial(scheduling.schedule, user=author, request=request)
            else:
                job = {"number": NUMBERS[0], "after": after}
                file = MediaInput(**job, caption=text, media_id=self.files[author])
                request = file if form == "file" else TextInput(**job, message=text)
                add = partial(
                    scheduling.enqueue, user=author, account_id=account, request=request, media=None
                )
            id = added.id if (added := self.run(add)) else id

    @rule(
        account=accounts,
        recipients=st.lists(numbers, min_size=1, max_size=3),
        kind=st.sampled_from(["due_notice", "marketing", "marketing"]),
        delay=st.just(0) | delays,
        apart=st.sampled_from([0, 0, 20]),
    )
    def start_campaign(self, account, recipients, kind, delay, apart):
        id, due = f"campaign-{next(self.serials)}", self.now + timedelta(seconds=delay)
        # Where the rows have their own times, the last in the list is the first to leave.
        times = [due + timedelta(seconds=apart * n) for n in reversed(range(len(recipients)))]

        def start(tx):
            own = account_to_send_on(tx, OWNERS[account], account).ref() | {
                "campaign_id": id,
                "kind": kind,
            }
            rows = []
            for n, number in enumerate(recipients):
                address = f"{number}@s.whatsapp.net"
                content = MessageContent(f"text {id} {n}", (), address, tx.contact(address))
                to = OWNERS[account], account, NumberTarget(kind, id)
                draft = Draft(f"{id}-{n}", *to, content, Times(times[n], None, None), False)
                rows.append(scheduled(draft, tx.next_arrival(), tx.cause))
                tx.emit(rows[-1], in_bulk=True)
            totals = {"accepted": len(recipients), "rejected": 0, "arrival": rows[0].arrival}
            text = tx.new_content(CampaignContent("Offers"))
            tx.emit(ev.CampaignAccepted(text, send_at=due, last_send_at=times[0], **own, **totals))

        self.run(start)

    @precondition(lambda self: self.live.rows[CAMPAIGNS])
    @rule(
        index=picks,
        change=st.sampled_from(["pause", "pause", "resume", "cancel"]),
        lasts=pause_lengths,
    )
    def change_campaign(self, index, change, lasts):
        known = list(self.live.rows[CAMPAIGNS].values())
        campaign = known[-1 - index % len(known)]
        until = [lasts and self.later(lasts)] if change == "pause" else []
        self.run(
            lambda tx: getattr(campaign_control, change)(
                tx, Actor(campaign.author), campaign.id, *until
            )
        )
        self.paused.pop(campaign.id, None)
        if change == "pause" and campaign.counts.open and not campaign.cancelled:
            self.paused[campaign.id] = self.end_of(lasts)
        if change == "cancel":
            self.call_off(lambda wish: wish.campaign == campaign.id)

    @precondition(lambda self: self.wishes)
    @rule(index=picks, delay=st.none() | delays, file=rarely)
    def edit(self, index, delay, file):
        id, wish, origin = self.pick(index, "pending", "processing")
        text, at = f"text {next(self.serials)}", delay and self.later(delay)
        request = JobEdit(message=text, send_at=at)
        if wish.ticket:
            media_id = self.files[wish.author] if file else None
            request = EditInput(body=text, scheduled_at=at, media_id=media_id)
        assert not self.run(lambda tx: scheduling.edit(tx, "stranger", id, request, origin))
        if self.run(lambda tx: scheduling.edit(tx, wish.author, id, request, origin)):
            self.seen[f"edited {origin}"] += 1
            wish.text, wish.has_file = text, file if wish.ticket else wish.has_file
            if delay:
                wish.due, wish.after = self.now + timedelta(seconds=delay), None

    @precondition(lambda self: self.wishes)
    @rule(index=picks)
    def cancel(self, index):
        id, wish, origin = self.pick(index, "pending", "processing")
        assert not self.run(lambda tx: scheduling.cancel(tx, "stranger", id, origin))
        if self.run(lambda tx: scheduling.cancel(tx, wish.author, id, origin)):
            wish.called_off = True

    @precondition(lambda self: any(it.status == "failed" for it in self.messages.values()))
    @rule(index=picks)
    def retry(self, index):
        id, wish, origin = self.pick(index, "failed")
        assert not self.run(lambda tx: scheduling.retry(tx, "stranger", id, origin))
        open_on_ticket = self.live.rows[SCHEDULED_COUNTS].get(counts_of_ticket(wish.ticket))
        if self.run(lambda tx: scheduling.retry(tx, wish.author, id, origin)):
            wish.sends_allowed += 1
            wish.called_off = False
        elif wish.campaign:
            assert self.live.rows[CAMPAIGNS][wish.campaign].cancelled
        else:
            assert open_on_ticket.open == MOST_ON_TICKET

    # What owners and the host do

    @rule(account=accounts)
    def clear(self, account):
        if self.run(lambda tx: queue_control.clear(tx, OWNERS[account], account)) is not None:
            self.call_off(lambda wish: wish.account == account and not wish.ticket)

    @rule(account=accounts, pause=rarely, connection=connections, lasts=pause_lengths)
    def pause_or_resume(self, account, pause, connection, lasts=None):
        owner, check = Actor(OWNERS[account]), self.check(account, connection)
        until = lasts and self.later(lasts)
        if pause and self.run(lambda tx: holds.pause(tx, owner, account, until)):
            self.paused[account] = self.end_of(lasts)
        elif not pause and self.run(lambda tx: holds.resume(tx, owner, account, check)):
            self.paused.pop(account, None)

    @rule(
        account=accounts,
        least=st.sampled_from([0, 0, 2, 50]),
        spread=st.sampled_from([0, 10]),
        keeps_trying=rarely,
        limit=st.sampled_from([None, "window", "cap"]),
        rate=st.sampled_from([1, 20, 80]),
    )
    def change_pace(self, account, least, spread, keeps_trying, limit, rate):
        patch = QueueSettings(
            whatsapp_delay_min=least,
            whatsapp_delay_max=least + spread,
            whatsapp_pause_on_disconnect=not keeps_trying,
            send_window={"from": "13:00", "to": "18:00"} if limit == "window" else None,
            daily_cap=1 if limit == "cap" else None,
            messages_per_second=rate,
        )
        owner = Actor(OWNERS[account])
        if self.run(lambda tx: queue_control.change_settings(tx, owner, account, patch)):
            self.least_gap[account] = least

    @rule(zone=st.sampled_from(["UTC", "Europe/Madrid", "America/Sao_Paulo"]))
    def change_zone(self, zone):
        self.run(lambda tx: tenant_settings.change_settings(tx, TenantSettings(timezone=zone)))

    @rule(days=st.sampled_from([(), (), (0,), (1,), (0, 1)]))
    def close_dates(self, days):
        patch = TenantSettings(closed_dates=[self.now.date() + timedelta(it) for it in days])
        self.run(lambda tx: tenant_settings.change_settings(tx, patch))

    @rule(ticket=tickets, status=st.sampled_from(["open", "resolved", "gone"]), number=numbers)
    def change_ticket(self, ticket, status, number):
        if status == "gone":
            changed = self.run(lambda tx: directory.delete_ticket(tx, ticket))
        else:
            request = TicketInput(contact_id="c", status=status, account_id="a", number=number)
            changed = self.run(lambda tx: directory.put_ticket(tx, ticket, request))
        if changed:
            was, old_number = self.tickets.get(ticket, (status, number))
            if status not in ("open", was):
                self.call_off(lambda wish: wish.ticket == ticket)
            elif number != old_number:
                self.call_off(lambda wish: wish.ticket == ticket and wish.account)
            self.tickets[ticket] = (status, number)

    def bind(self, account):
        place = self.place(account)
        request = AccountInput(instance=account, gateway=place.gateway, ownerUserId=OWNERS[account])
        abilities = ABILITIES[PROVIDERS[place.gateway]]
        prepared = bindings.Prepared(abilities, instances.Inspection(place, answered=True))
        assert self.run(lambda tx: bindings.put_account(tx, account, request, prepared))
        self.least_gap[account] = self.account(account).settings.whatsapp_delay_min

    @rule(account=accounts, to=st.sampled_from(["meta", *PROVIDERS]))
    def move(self, account, to):
        self.gateways[account] = to
        self.bind(account)

    @rule(account=accounts, remove=rarely)
    def bind_or_remove(self, account, remove):
        if not remove:
            self.bind(account)
        elif self.run(lambda tx: bindings.delete_account(tx, account)):
            self.call_off(lambda wish: wish.account == account)
            self.paused.pop(account, None)
            del self.least_gap[account]

    # What the services do

    @rule(seconds=st.sampled_from([0.02, 1, 16, 61, 301, 301, 4000, 90_000]))
    def dispatch_after(self, seconds):
        self.now += timedelta(seconds=seconds)
        for id, message in list(self.messages.items()):
            if message.timer_at and message.timer_at <= self.now:
                self.run(lambda tx, id=id: message_timers.attend_to(tx, id))
        for id, account in list(self.live.rows[ACCOUNTS].items()):
            if account.timer_at and account.timer_at <= self.now:
                self.run(lambda tx, id=id: holds.reconcile(tx, id))
            if self.paused.get(id, self.now) <= self.now:
                self.seen["pause ended"] += self.paused.pop(id, None) is not None
                assert "manual" not in self.account(id).holds or account.removed, "still paused"
        for id in self.live.rows[CAMPAIGNS].keys() & self.paused:
            self.run(lambda tx, id=id: campaign_control.end_pause(tx, id))
            assert self.live.rows[CAMPAIGNS][id].paused == (self.paused[id] > self.now)

    @precondition(lambda self: self.live.rows[TENANTS].get("", Tenant()).bulk_cancels)
    @rule()
    def work_off_a_bulk_cancel(self):
        self.run(bulk_cancels.advance_latest)

    @rule(account=accounts, connection=connections)
    def check_connection(self, account, connection):
        self.run(lambda tx: holds.record_check(tx, account, self.check(account, connection)))

    @rule(account=accounts, connection=connections, steps=sender_steps)
    def serve(self, account, connection, steps):
        for seconds, ending, stalls in steps:
            self.now += timedelta(seconds=seconds)
            for call in self.claim(account, connection, ending)[stalls:]:
                self.record(call)

    @rule(account=accounts, number=numbers, steps=sender_steps)
    def serve_a_backlog(self, account, number, steps):
        self.enqueue(account, [number] * 2 + NUMBERS, "individual", None, False)
        self.schedule("ana", "t", 0.01, False, False)
        self.serve(account, "open", steps)

    @rule(account=accounts, ending=endings, meanwhile=st.sampled_from(["clear", "retry", "send"]))
    def outlive_a_claim(self, account, ending, meanwhile):
        self.enqueue(account, NUMBERS[:1], "individual", None, False)
        self.now += timedelta(seconds=61)
        for call in self.claim(account, "open", ending)[:1]:
            self.now += POLICY.claim_lasts(has_file=call.send.message.has_file)
            self.claim(account, "open", ending)
            if meanwhile == "clear":
                self.clear(account)
            elif self.messages[call.send.message.id].status == "failed":
                self.retry(0)
            if meanwhile == "send":
                self.serve(account, "open", [(61, "accepted", True)])
            self.record(call)

    def claim(self, account, connection, ending):
        claim_id, check = f"claim-{next(self.serials)}", self.check(account, connection)
        found = self.run(lambda tx: claims.claim(tx, account, check, claim_id))
        if isinstance(found, errands.ReadReplies):
            self.read_replies(account)
            found = self.run(lambda tx: claims.claim(tx, account, check, claim_id))
        earlier = [it for it in self.calls if it.send.attempt.account_id == account]
        if isinstance(found, unanswered.LookUp):
            # Only account "a" has a history at the gateway.
            its = [it for it in earlier if it.gateway_id == found.attempt.claim_id]
            shown = [record_of(it) for it in its if it.reached_contact and account == "a"]
            self.run(lambda tx: unanswered.conclude(tx, found.attempt, shown))
        for call in earlier:
            if not call.ended_at and not self.account(account).claim_of(call.gateway_id):
                self.judge_ending_by_another(call)
        if not (sends := sends_in(found)):
            return []
        again = sends_in(self.run(lambda tx: claims.claim(tx, account, check, claim_id)))
        assert [(it.attempt, it.outgoing) for it in again] == [
            (it.attempt, it.outgoing) for it in sends
        ]
        calls, (outcome, reached) = [], ENDINGS[ending]
        for send in sends:
            self.judge(send, earlier + calls)
            id = send.attempt.claim_id
            calls.append(Call(send, self.now, id, outcome or gateway.Accepted(id), reached))
        self.calls += calls
        return calls

    def judge_ending_by_another(self, call):
        is_proven = self.messages[call.send.message.id].status == "sent"
        self.seen["proven" if is_proven else "stale"] += 1
        assert is_proven or self.now >= call.at + LONGEST_CALL, "given up during its call"
        call.ended_at = self.now

    def read_replies(self, account):
        def record(tx):
            known = tx.account(account).hearing
            read = hearing.Read(tx.now, None, known.recent_send, found=True)
            tx.put_hearing(account, hearing.after_read(known, read, connected=True))

        self.run(record)
        self.read_at[account] = self.now

    def judge(self, send, earlier):
        wish = self.wishes[send.message.id]
        assert send.outgoing.text == wish.text, "old text"
        if wish.ticket:
            assert send.outgoing.address.startswith(self.tickets[wish.ticket][1]), "misdirected"
        account = self.account(wish.account)
        begins_at = BEGINNING + timedelta(seconds=send.may_begin_at + 1e-6)
        assert begins_at >= wish.due, "early"
        assert send.outgoing.form == ("document" if wish.has_file else "text"), "another file"
        self.seen["file"] += wish.has_file
        if send.message.kind in ("due_notice", "marketing"):
            rules = self.live.rows[SETTINGS][""]
            day = begins_at.astimezone(ZoneInfo(rules.timezone)).date()
            assert day not in rules.closed_dates, "on a closed date"
        if send.message.kind == "urgent":
            self.seen["urgent"] += 1
        elif not account.makes_several_calls:
            its = [it for it in self.messages.values() if it.account_id == account.id]
            due = [it for it in its if it.status == "pending" and it.ready_at <= self.now]
            assert all(it.kind != "urgent" for it in due), "before an urgent one"
        if send.message.kind == "marketing" and account.abilities.history:
            assert self.now - self.read_at[wish.account] <= POLICY.reply_read, "unheard"
        under_way = [it.send.outgoing.address for it in earlier if not it.ended_at]
        self.seen["several calls"] += bool(under_way)
        assert send.outgoing.address not in under_way, "two calls at once for a contact"
        assert not under_way or account.makes_several_calls, "two claims at once"
        assert len(under_way) < 5 * account.settings.messages_per_second, "too many at once"
        if earlier and earlier[-1].send.attempt.place == send.attempt.place and send.per_second:
            last = earlier[-1].send
            assert send.may_begin_at - last.may_begin_at >= 1 / (last.per_second or inf), "too fast"
        called = [it for it in earlier if not isinstance(it.outcome, gateway.NotCalled)]
        ends = [it.ended_at for it in called if it.ended_at]
        gap = timedelta(seconds=self.least_gap[wish.account])
        assert not ends or self.now >= max(ends) + gap, "a burst"
        its_own = [it.outcome for it in earlier if it.send.message.id == send.message.id]
        maybe_sent = sum(isinstance(it, gateway.Accepted | gateway.Unknown) for it in its_own)
        assert maybe_sent < wish.sends_allowed, "twice"

    def record(self, call):
        call.ended_at = call.ended_at or self.now
        self.run(lambda tx: outcomes.record(tx, call.send.attempt, call.outcome))

    @precondition(lambda self: self.calls)
    @rule(index=picks)
    def record_late_or_again(self, index):
        call = self.calls[-1 - index % len(self.calls)]
        self.record(call)
        before = dict(self.messages)
        self.record(call)
        assert self.messages == before

    @precondition(lambda self: any(it.reached_contact for it in self.calls))
    @rule(index=picks)
    def hear_of_a_send_from_the_gateway(self, index):
        reached = [it for it in self.calls if it.reached_contact]
        call = reached[-1 - index % len(reached)]
        account = call.send.attempt.account_id
        if is_on_cloud(call):
            self.hear_receipt(call, None)
        else:
            self.run(lambda tx: unconfirmed.take_record(tx, account, record_of(call)))

    @precondition(lambda self: any(map(is_on_cloud, self.calls)))
    @rule(index=picks, failure=late_failures)
    def hear_that_a_send_failed_after_all(self, index, failure):
        taken = [it for it in self.calls if is_on_cloud(it) and it.reached_contact]
        if taken := [it for it in taken if not it.had_receipt]:
            self.hear_receipt(taken[-1 - index % len(taken)], failure)

    @rule(failure=late_failures)
    def send_and_hear_that_it_failed(self, failure):
        self.serve_a_backlog("b", NUMBERS[0], [(16, "accepted", False)])
        self.hear_that_a_send_failed_after_all(0, failure)

    def hear_receipt(self, call, failure):
        attempt, id = call.send.attempt, call.gateway_id
        if not is_on_cloud(call) or self.place(attempt.account_id) != attempt.place:
            return
        before = self.messages[attempt.message_id]
        status = "error" if failure else "delivered"
        receipt = gateway.Receipt(id, status, claim_id=id, failure=failure)
        if not self.hear_from(attempt.account_id, receipt):
            return
        after, call.had_receipt = self.messages[attempt.message_id], True
        if before.unconfirmed_claim_id == id:
            self.seen["settled by its claim"] += 1
            assert not after.unconfirmed, "the receipt named its claim"
        if failure:
            self.seen["failed late"] += before.status == "sent"
            call.outcome, call.reached_contact = failure, False
            call.ended_at = call.ended_at or self.now

    def hear_from(self, id, receipt):
        account = self.account(id)
        if account.removed or account.abilities.history:
            return False
        report = receipt or gateway.Receipt("another system's", "sent")
        self.run(lambda tx: reports.take_report(tx, account, report))
        return True

    # What always holds

    @invariant()
    def an_accounts_claims_are_its_messages_under_way(self):
        under_way = [it for it in self.messages.values() if it.status == "processing"]
        held = [(id, it) for id in self.live.rows[ACCOUNTS] for it in self.account(id).claims]
        assert sorted((it.account_id, it.id, it.claim_id) for it in under_way) == sorted(
            (id, it.message_id, it.id) for id, it in held
        )

    @invariant()
    def what_follows_an_unsent_message_awaits_it(self):
        under_way = self.live.rows[TENANTS].get("", Tenant()).bulk_cancels
        for it in self.messages.values():
            if it.after and it.status == "pending" and not bulk_cancel_reason(it, under_way):
                status = self.messages[it.after.id].status
                assert status in (("pending", "processing") if it.awaits_previous else ("sent",))

    @invariant()
    def an_urgent_one_waits_for_no_other(self):
        waiting = (it for it in self.messages.values() if it.kind == "urgent")
        assert all(it.deferred_for in (None, "pair_limit") for it in waiting)

    @invariant()
    def only_what_reached_the_contact_is_called_sent(self):
        reached = {it.send.message.id for it in self.calls if it.reached_contact}
        sent = {id for id, it in self.messages.items() if it.status == "sent" and it.account_id}
        assert sent <= reached

    @invariant()
    def totals_equal_a_recount(self):
        recount = Counter()
        for it in self.messages.values():
            if not it.is_job:
                recount[counts_of_author(it.author), it.status] += 1
                recount[counts_of_ticket(it.target.ticket_id), it.status] += 1
            else:
                recount[(it.account_id, jobs_key(it.kind, it.author)), it.status] += 1
        totals = dict(self.live.rows[SCHEDULED_COUNTS])
        for id, account in self.live.rows[ACCOUNTS].items():
            totals |= {(id, key): counts for key, counts in account.jobs.items()}
        statuses = ("pending", "processing", "sent", "failed", "cancelled")
        assert recount == Counter({(k, s): it.of(s) for k, it in totals.items() for s in statuses})

    @invariant()
    def usage_equals_a_recount(self):
        sends = (it for it in self.messages.values() if it.status in ("sent", "failed"))
        recount, totals = Counter(), Counter()
        for it in (it for it in sends if it.account_id):
            reached = {it.status: True, "delivered": it.delivered_at, "read": it.read_at}
            recount.update((it.account_id, name) for name, has in reached.items() if has)
        for id, usage in self.live.rows[DAILY_USAGE].items():
            for name in ("sent", "failed", "delivered", "read"):
                assert getattr(usage, name) >= 0
                totals[id.partition("/")[2], name] += getattr(usage, name)
        assert totals == recount

    @invariant()
    def sub_queues_count_and_bound_their_messages(self):
        for id, account in self.live.rows[ACCOUNTS].items():
            waiting = [
                it for it in self.messages.values() if (it.account_id, it.status) == (id, "pending")
            ]
            apart = [
                it.sub_queue
                for it in self.live.rows[CAMPAIGN_SUB_QUEUES].values()
                if it.account_id == id and it.sub_queue.waiting
            ]
            by_key, recount = {it.key: it for it in (*account.sub_queues, *apart)}, Counter()
            for it in waiting:
                paused = bool(it.campaign_id) and self.live.rows[CAMPAIGNS][it.campaign_id].paused
                own = sub_queue_of(it, paused=paused)
                for key in {own.key, own.key_in_account}:
                    recount[key] += 1
                    assert by_key[key].bound <= (it.ready_at, it.arrival)
                    assert it.ready_at <= by_key[key].last
                    assert by_key[key].paused == paused
            assert {key: it.waiting for key, it in by_key.items()} == recount
            for it in apart:
                assert by_key[it.key_in_account].bound <= it.bound

    @invariant()
    def no_account_could_send_before_its_wake_up(self):
        for id, account in self.live.rows[ACCOUNTS].items():
            far = self.now + timedelta(days=30)
            # A sender that stays with an account has the lease, and may claim a moment ahead.
            just_before = (
                min(account.offer_at or far, account.paused_until or far)
                - OFFER_LEASE
                - CLAIM_AHEAD
                - timedelta(milliseconds=1)
            )
            # A connection that returns wakes the account by itself.
            if just_before >= self.now and account.connection in ("open", "unknown"):
                for at in (self.now, just_before):
                    check = ConnectionCheck(
                        self.place(id), "open", (at - BEGINNING).total_seconds()
                    )
                    _, found = self.live.attempt(
                        lambda tx, id=id, check=check: claims.claim(tx, id, check, "probe"), 0, at
                    )
                    assert isinstance(found, Wait), f"{id} sleeps until {account.offer_at}"

    @invariant()
    def the_log_rebuilds_the_same_state(self):
        for table in PROJECTIONS:
            live, replayed = self.live.rows[table], self.replayed.rows[table]
            if table is ACCOUNTS:
                live, replayed = ([*map(recorded_part, it.values())] for it in (live, replayed))
            if table is CAMPAIGN_SUB_QUEUES:
                live, replayed = (
                    [it.recorded_part for it in rows.values()] for rows in (live, replayed)
                )
            assert live == replayed

    def teardown(self):
        """Nothing is lost: on a good day each message ends, and its author is told how."""
        if sys.exception():
            return
        for _ in range(20 + 2 * len(self.wishes)):
            while self.run(bulk_cancels.advance_latest):
                pass
            if not any(it.is_open for it in self.messages.values()):
                break
            self.dispatch_after(7 * 3600)
            self.close_dates(())
            for campaign in list(self.live.rows[CAMPAIGNS].values()):
                self.paused.pop(campaign.id, None)
                self.run(
                    lambda tx, it=campaign: campaign_control.resume(tx, Actor(it.author), it.id)
                )
            for account in self.least_gap:
                self.hear_from(account, None)
                self.change_pace(account, 0, 0, False, None, 20)
                self.pause_or_resume(account, False, "open")
            for id, account in list(self.live.rows[ACCOUNTS].items()):
                offered = account.offer_at and account.offer_at <= self.now
                for call in self.claim(id, "open", "accepted") if offered else ():
                    self.record(call)
                    self.hear_receipt(call, None)
        for id, wish in self.wishes.items():
            assert self.messages[id].status in ("sent", "cancelled", "failed"), "lost"
            assert wish.told == self.messages[id].status, "its author was not told"


def test_no_history_breaks_a_promise(monkeypatch):
    monkeypatch.setattr(bulk_cancels, "CHUNK", 2)  # So that bulk cancels are often left half done.
    seen = Counter()
    run_state_machine_as_test(
        lambda: Recado(seen),
        settings=settings(
            max_examples=120 * int(os.environ.get("THOROUGHNESS", "1")),
            stateful_step_count=60,
            derandomize=True,
            # Shrinking a history takes longer than a test may.
            phases=[Phase.generate],
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    rare = ("SendAborted", "MessageRetried", "MessageDeferred", "CancelRequested")
    rare += ("stale", "proven", "several calls", "settled by its claim", "failed late")
    rare += ("sent after another", "previous_not_sent", "urgent", "file", "pause ended")
    rare += ("edited job", "edited scheduled")
    assert not [
        name for name in (*rare, "campaign row", "MessageSent", "MessageEdited") if not seen[name]
    ]


def test_a_sequence_keeps_its_spacing_across_a_days_disconnection():
    it = Recado(Counter())
    it.check_connection("a", "disconnected")
    it.enqueue("a", NUMBERS[:1], "individual", None, False)
    it.add_to_a_sequence(0, [(3600, "job"), (7200, "job")])
    it.dispatch_after(86_400)
    it.serve("a", "open", [(600, "accepted", False)] * 30)
    assert [(call.at - it.calls[0].at).total_seconds() for call in it.calls] == [0, 3600, 10_800]


def test_a_sequence_has_a_limit():
    it = Recado(Counter())
    it.enqueue("a", NUMBERS[:1], "individual", None, False)
    it.add_to_a_sequence(0, [(60, "job")] * (SEQUENCE_MESSAGES + 1))
    assert len(it.messages) == 1 + SEQUENCE_MESSAGES
