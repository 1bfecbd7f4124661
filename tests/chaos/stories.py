"""What users do. Each story notes what it asks for before it asks, and then what it was told."""

import asyncio
import itertools
import math
import time
import uuid
from datetime import UTC, datetime
from functools import partial
from random import Random
from zoneinfo import ZoneInfo

from tests.chaos.desks import midday_zone
from tests.chaos.faults import order
from tests.chaos.history import ROLLBACKS, Message, Stop, Wording, text_of
from tests.chaos.losses import last_moments, tells_of

DAY = 86_400
REFERENCE_SHARE = 0.5
SHUT_WINDOW = {"from": "02:00", "to": "03:00"}


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def soon(seconds):
    return round(time.time() + seconds, 3)


class Stories:
    """Each takes a desk and a random generator of its own, so a seed fixes all their choices."""

    def __init__(self, history, desks, rest, topics, gateway, reply_read):
        self._desks = desks
        self._reply_read = reply_read
        self._gateway = gateway
        self._history = history
        self._rest = rest
        self._topics = topics
        self._serials = itertools.count(1)
        self.refused = 0

    async def job(self, desk, rng):
        kind = rng.choice((*["individual"] * 2, "urgent", "due_notice", "marketing", "remarketing"))
        message = self._new(desk, "job", soon(rng.choice((0, 0, 1, 3))), kind=kind)
        message.has_priority = not (desk.uses_kafka or message.capped)
        await self._enqueue(desk, rng, message)

    async def probe(self, desk, rng):
        message = self._new(desk, "job", soon(0))
        await self._enqueue(desk, rng, message)
        return message.tag

    async def cancelled_job(self, desk, rng):
        message = self._new(desk, "job", soon(wait := rng.uniform(0, 2)))
        if id := await self._enqueue(desk, rng, message):
            await asyncio.sleep(wait * rng.uniform(0.5, 1.1))
            await self._cancel(desk, rng, message, id, "DELETE", f"/whatsapp/queue/{id}")

    async def edited_job(self, desk, rng):
        message = self._new(desk, "job", soon(rng.uniform(1, 3)))
        if id := await self._enqueue(desk, rng, message):
            await self._edit(desk, rng, message, id, f"/whatsapp/queue/{id}", "message", "send_at")

    async def job_with_file(self, desk, rng):
        message = self._new(desk, "job", soon(0), has_file=True)
        body = {"number": message.number, "caption": text_of(message.tag, 0)}
        body |= {"media_id": desk.media_id}
        await self._create(
            desk, rng, message, "/whatsapp/send-media", "EnqueueMessage", body, type="media"
        )

    async def sequence(self, desk, rng):
        """Three jobs to one contact. Now and then the first is cancelled close to its time."""
        previous = first = self._new(desk, "job", soon(rng.uniform(0, 2)))
        id = await self._enqueue(desk, rng, first)
        for seconds in (rng.choice((0, 0.5)), rng.choice((0.5, 2))):
            if id:
                message = self._new(
                    desk, "job", soon(0), number=first.number, after=(previous.tag, seconds)
                )
                after = {"id": id, "seconds": seconds}
                previous, id = (
                    message,
                    await self._enqueue(desk, rng, message, send_at=None, after=after),
                )
        if first.id and rng.random() < 0.2:
            await _close_to_its_time(first, rng)
            await self._cancel(desk, rng, first, first.id, "DELETE", f"/whatsapp/queue/{first.id}")

    async def expiring_job(self, desk, rng):
        message = self._new(desk, "job", soon(2), kind=rng.choice(("individual", "marketing")))
        message.expires = soon(2 + rng.uniform(0.05, 2))
        await self._enqueue(desk, rng, message, expires_at=iso(message.expires))

    async def series(self, desk, rng):
        """A daily job that began almost a day ago goes now, and again in a few seconds."""
        message = self._new(desk, "job", soon(0), repeats=soon(rng.uniform(2, 8)))
        rule = {"every": "day", "count": 2}
        await self._enqueue(desk, rng, message, send_at=iso(message.repeats - DAY), recurrence=rule)

    async def answered_follow_up(self, desk, rng):
        wait = rng.uniform(0.5, 3)
        message = self._new(desk, "job", soon(wait + self._time_to_hear(desk)), is_follow_up=True)
        if id := await self._enqueue(desk, rng, message, cancel_on_reply=True):
            await asyncio.sleep(wait * rng.uniform(0.5, 1.1))
            scope, told_by = {"number": message.number}, ("MessageCancelled", id)
            stop = self._stop("reply", desk, scope, told_by, cancels="contact_replied")
            await self._write_in(desk, stop, "Thanks")

    async def opt_out(self, desk, rng):
        wait, by_word = rng.uniform(0, 2), rng.random() < 0.5
        due = soon(wait + (self._time_to_hear(desk) if by_word else 0))
        first = self._new(desk, "job", due, kind="marketing")
        await self._enqueue(desk, rng, first)
        await asyncio.sleep(wait * rng.uniform(0.5, 1.1))
        scope = {"number": first.number, "marketing": True}
        told_by = ("ContactOptedOut", first.number)
        stop = self._stop("opt-out", desk, scope, told_by, cancels="opted_out")
        stop.covers_later_messages = True
        if by_word:
            await self._write_in(desk, stop, "Sair")
            await asyncio.sleep(stop.answered - time.time())
        else:
            path = f"/whatsapp/opt-outs/{first.number}"
            stop.answered = (await self._rest.ask(desk, "PUT", path)).at
        for kind in ("remarketing", "due_notice"):
            later = self._new(desk, "job", soon(0), kind=kind, number=first.number)
            await self._enqueue(desk, rng, later)

    async def ticket(self, desk, rng):
        """Chats and notes on one ticket, edited and cancelled close to their time."""
        ticket, number = f"ticket-{next(self._serials)}", self._number()
        body = {"contactId": ticket, "accountId": desk.name, "number": number}
        asked, answer = time.time(), await self._rest.ask(desk, "PUT", f"/tickets/{ticket}", body)
        self._history.tickets[ticket] = (asked, answer.at)

        async def resolve(wait):
            await asyncio.sleep(wait)
            scope, told_by = {"ticket": ticket}, ("TicketChanged", ticket)
            stop = self._stop("resolve", desk, scope, told_by, cancels="ticket_resolved")
            # What is scheduled on a resolved ticket is cancelled at its claim.
            stop.covers_later_messages = True
            resolved = body | {"status": "resolved"}
            stop.answered = (await self._rest.ask(desk, "PUT", f"/tickets/{ticket}", resolved)).at

        steps = [self._scheduled(desk, Random(rng.random()), ticket, number) for _ in range(5)]
        await asyncio.gather(*steps, *([resolve(rng.uniform(1, 4))] if rng.random() < 0.15 else ()))

    async def campaign(self, desk, rng):
        name, due = f"campaign-{next(self._serials)}", soon(rng.choice((0, 1)))
        spread = rng.choice((0, 3))
        rows = [
            self._new(
                desk,
                "job",
                round(due + rng.uniform(0, spread)) if spread else due,
                kind="marketing",
                campaign=name,
            )
            for _ in range(rng.randint(10, 40))
        ]
        recipients = [
            {
                "number": row.number,
                "text": text_of(row.tag, 0),
                "at": iso(row.wordings[0].due + DAY),
            }
            for row in rows
        ]
        body = {"name": name, "message": "{{text}}", "recipients": recipients}
        reminders = {"send_at_column": "at", "send_before_seconds": DAY}
        body |= reminders if spread else {"send_at": iso(due)}
        if rng.random() < REFERENCE_SHARE:
            body["reference_column"] = "text"
            for row in rows:
                row.reference = text_of(row.tag, 0)
        answer = await self._rest.ask(desk, "POST", "/whatsapp/campaigns", body, creates=True)
        for row in rows:
            self._note(row.wordings[0], answer)
        if answer.verdict != "yes":
            return
        id = answer.data["id"]
        if answer.data["accepted"] != len(rows):
            self._history.surprises.append(f"{name} had rows rejected: {answer.data}")
        for row in rows:
            row.id = id
        path, scope = f"/whatsapp/campaigns/{id}", {"campaign": name}
        if rng.random() < 0.2:
            await self._upload_again(desk, rows[0], body)
        await asyncio.sleep(rng.uniform(0, 2))
        if (chance := rng.random()) < 0.15:
            told_by = ("CampaignCancelled", id)
            stop = self._stop("campaign's cancel", desk, scope, told_by, cancels="agent")
            stop.answered = (await self._rest.ask(desk, "POST", f"{path}/cancel")).at
        elif chance < 0.5:
            stop = self._stop("campaign's pause", desk, scope, ("CampaignPaused", id))
            stop.answered = (await self._rest.ask(desk, "POST", f"{path}/pause")).at
            resume = partial(self._rest.ask, desk, "POST", f"{path}/resume")
            await self._lift_later(stop, rng, resume, "CampaignResumed")

    async def pause(self, desk, rng):
        stop = self._stop("pause", desk, {}, ("QueuePaused", desk.name), covers_later_messages=True)
        path = "/whatsapp/queue/pause"
        stop.answered = (await self._either(desk, rng, ("POST", path), ("PauseQueue", {}))).at
        request = ("POST", "/whatsapp/queue/resume")

        async def resume():
            # Only REST answers a resume that finds nothing to lift, as when the pause was lost.
            if self._may_be_lost(stop):
                answer = await self._rest.ask(desk, *request)
            else:
                answer = await self._either(desk, rng, request, ("ResumeQueue", {}))
            while answer.verdict != "yes":
                if (answer := await self._rest.ask(desk, *request)).verdict != "yes":
                    await asyncio.sleep(1)

        await self._lift_later(stop, rng, resume, "QueueResumed")

    async def timed_pause(self, desk, rng):
        stop = self._stop("pause", desk, {}, ("QueuePaused", desk.name), covers_later_messages=True)
        stop.until = stop.lifted = soon(rng.uniform(1, 3))
        end = {"until": iso(stop.until)}
        answer = await self._rest.ask(desk, "POST", "/whatsapp/queue/pause", end)
        stop.answered = answer.at
        await asyncio.sleep(stop.until - time.time())

    async def closed_date(self, desk, rng):
        """It is the whole tenant's, so only its first desk does this."""
        desks = [it for it in self._desks if it.tenant == desk.tenant]
        if desk != desks[0]:
            return
        told_by, scope = ("SettingsChanged", desk.tenant), {"capped": True}
        stops = [
            self._stop("closed date", it, scope, told_by, covers_later_messages=True)
            for it in desks
        ]
        today = datetime.now(ZoneInfo(midday_zone())).date().isoformat()
        answered = (await self._rest.ask(desk, "PATCH", "/settings", {"closedDates": [today]})).at
        reopen = partial(self._rest.ask, desk, "PATCH", "/settings", {"closedDates": []})
        await self._lift_later(stops[0], rng, reopen, "SettingsChanged")
        for stop in stops:
            stop.answered, stop.until, stop.lifted = answered, stops[0].until, stops[0].lifted

    async def shut_window(self, desk, rng):
        scope, told_by = {"capped": True}, ("QueueSettingsChanged", desk.name)
        stop = self._stop("window's close", desk, scope, told_by, covers_later_messages=True)
        path = "/whatsapp/settings"
        stop.answered = (await self._rest.ask(desk, "PATCH", path, {"send_window": SHUT_WINDOW})).at
        reopen = partial(self._rest.ask, desk, "PATCH", path, {"send_window": None})
        await self._lift_later(stop, rng, reopen, "QueueSettingsChanged")

    async def clear(self, desk, rng):
        told_by = ("QueueChanged", desk.name)
        stop = self._stop("clear", desk, {"type": "job"}, told_by, cancels="agent")
        stop.answered = (await self._rest.ask(desk, "POST", "/whatsapp/queue/clear")).at

    async def _scheduled(self, desk, rng, ticket, number):
        type, wait = rng.choice(("chat", "chat", "chat", "note")), rng.uniform(1, 4)
        message = self._new(desk, type, soon(wait), ticket=ticket, number=number)
        body = {"ticketId": ticket, "messageType": type, "body": text_of(message.tag, 0)}
        body["scheduledAt"] = iso(message.wordings[0].due)
        if rng.random() < 0.05:
            message.has_file, body["mediaId"] = True, desk.media_id
        path = "/scheduled-messages"
        id = await self._create(desk, rng, message, f"{path}/create", "ScheduleMessage", body)
        while id and rng.random() < 0.3:
            await self._edit(desk, rng, message, id, f"{path}/update/{id}", "body", "scheduledAt")
        if id and rng.random() < 0.15:
            await _close_to_its_time(message, rng)
            await self._cancel(desk, rng, message, id, "PATCH", f"{path}/cancel/{id}")

    async def _edit(self, desk, rng, message, id, path, text_field, time_field):
        await _close_to_its_time(message, rng)
        message.wordings.append(new := Wording(time.time(), soon(rng.uniform(0.5, 3))))
        edit = {
            text_field: text_of(message.tag, len(message.wordings) - 1),
            time_field: iso(new.due),
        }
        answer = await self._either(
            desk, rng, ("PATCH", path, edit), ("EditMessage", {"id": id, **edit})
        )
        new.answered, new.verdict = answer.at, answer.verdict

    async def _upload_again(self, desk, row, body):
        """A dry run of its first row, which may be taken only once that will never arrive."""
        again = body | {"recipients": body["recipients"][:1], "dry_run": True}
        answer = await self._rest.ask(desk, "POST", "/whatsapp/campaigns", again)
        if answer.data["accepted"]:
            row.taken_again = answer.at

    def _number(self):
        return f"551197{next(self._serials):07d}"

    def _new(self, desk, type, due, *, number=None, **fields):
        tag, wordings = f"m{next(self._serials)}", [Wording(time.time(), due)]
        message = Message(tag, desk.name, type, wordings, number=number or self._number(), **fields)
        self._history.messages[tag] = message
        return message

    def _stop(self, name, desk, scope, told_by, **fields):
        stop = Stop(name, desk.name, scope, time.time(), told_by=told_by, **fields)
        self._history.stops.append(stop)
        return stop

    async def _lift_later(self, stop, rng, lift, event_type):
        """A lift that a rollback took before it reached Kafka is asked for again."""
        await asyncio.sleep(rng.uniform(0.5, 2.5))
        stop.until = time.time()
        await lift()
        stop.lifted = time.time()

        def is_on_topic():
            told_by = (event_type, stop.told_by[1])
            return tells_of(self._history.changes, told_by, stop.until, stop.lifted)

        for fault in self._rollbacks_since(stop.until):
            while not (fault.ended or is_on_topic()):
                await asyncio.sleep(0.2)
            if is_on_topic():
                return
            earliest, latest = last_moments(self._history, fault.rollback)
            if earliest <= stop.lifted <= latest:
                await lift()
                stop.lifted = time.time()

    def _may_be_lost(self, stop):
        is_at_risk = self._rollbacks_since(stop.asked)
        return is_at_risk and not tells_of(self._history.changes, stop.told_by, stop.asked)

    def _rollbacks_since(self, time):
        faults = self._history.faults
        return [it for it in faults if it.name in ROLLBACKS and (it.ended or math.inf) > time]

    def _note(self, creation, answer):
        creation.answered, creation.verdict = answer.at, answer.verdict
        self.refused += answer.verdict != "yes"
        return answer.verdict == "yes"

    async def _enqueue(self, desk, rng, message, **fields):
        body = {
            "number": message.number,
            "message": text_of(message.tag, 0),
            "kind": message.kind,
            "send_at": iso(message.wordings[0].due),
            **fields,
        }
        path = "/whatsapp/send-message"
        return await self._create(desk, rng, message, path, "EnqueueMessage", body)

    async def _create(self, desk, rng, message, path, name, body, **only_in_command):
        """The new message's id, or None if it was refused."""
        if rng.random() < REFERENCE_SHARE:
            body["reference"] = message.reference = f"order of {message.tag}"
        command = (name, {"id": message.tag, **body, **only_in_command})
        answer = await self._either(desk, rng, ("POST", path, body), command, creates=True)
        if not self._note(message.wordings[0], answer):
            return None
        message.id = answer.data.get("id") or answer.data["_id"] if answer.data else message.tag
        return message.id

    async def _cancel(self, desk, rng, message, id, *request):
        message.cancel, message.cancel_asked = "unanswered", time.time()
        answer = await self._either(desk, rng, request, ("CancelMessage", {"id": id}))
        message.cancel, message.cancel_answered = answer.verdict, answer.at

    async def _either(self, desk, rng, request, command, *, creates=False):
        if desk.uses_kafka and rng.random() < 0.5:
            return await self._topics.ask(desk, *command, copies=2 if rng.random() < 0.05 else 1)
        return await self._rest.ask(desk, *request, creates=creates)

    async def _write_in(self, desk, stop, text):
        """A contact writes. The stop counts as answered once recado is bound by it."""
        number = stop.scope["number"]
        if desk.loses_webhooks:
            stop.told_by = None  # The gateway's history keeps it, so no rollback may lose it.
            await order(self._gateway.inbound, desk.name, number, text)
            # The gateway stores it only once the phone is there.
            while (await order(self._gateway.instances))[desk.name].state != "open":
                await asyncio.sleep(0.1)
            stop.answered = time.time() + self._reply_read
            return
        if desk.on_cloud:
            message = {"from": number, "id": f"wamid.{uuid.uuid4().hex}", "type": "text"}
            message |= {"timestamp": str(int(time.time())), "text": {"body": text}}
            stop.answered = (await self._rest.forward_signed(desk.name, message)).at
            return
        key = {"remoteJid": f"{number}@s.whatsapp.net", "fromMe": False, "id": uuid.uuid4().hex}
        data = {
            "key": key,
            "message": {"conversation": text},
            "messageType": "conversation",
            "messageTimestamp": int(time.time()),
        }
        event = {"event": "messages.upsert", "instance": desk.name, "data": data}
        stop.answered = (await self._rest.forward_webhook(event)).at

    def _time_to_hear(self, desk):
        return self._reply_read if desk.loses_webhooks else 0


async def _close_to_its_time(message, rng):
    await asyncio.sleep(max(message.wordings[-1].due - time.time(), 0) * rng.uniform(0.3, 1.1))
