"""The hosts that hear events over HTTP: they register endpoints, and poll the feed."""

import asyncio
import time
from random import Random
from urllib.parse import urlencode

from tests.chaos.callers import copy_of
from tests.chaos.history import Endpoint, Feed, Reading
from tests.chaos.receiver import Receiver
from tests.chaos.stories import iso

ENDINGS = ["MessageSent", "MessageCancelled", "SendFailed", "SendUnconfirmed"]
# Each is a tenant and its types. A larger run has more tenants, and no more of these.
ENDPOINTS = (("tenant-0", None), ("tenant-0", ENDINGS), ("tenant-1", ENDINGS), ("tenant-2", None))
FEEDS = (("tenant-0", None), ("tenant-1", ENDINGS))
POLL_SECONDS = 0.5
# An event's time may be earlier than its commit by a whole freeze.
OVERLAP_SECONDS = 30


async def open_endpoints(enter, rest, history, admins, rng):
    """Returns their receivers. It comes before the faults, since a creation has no safe repeat."""
    receivers = []
    for tenant, types in ENDPOINTS:
        receivers.append(receiver := await enter(Receiver(Random(rng.random()))))
        body, asked = {"url": receiver.url, "events": types}, time.time()
        answer = await rest.ask(admins[tenant], "POST", "/webhook-endpoints", body)
        history.endpoints.append(endpoint := Endpoint(tenant, types, asked, answer.at))
        receiver.serve(endpoint, answer.data["secret"])
    return receivers


async def poll_feed(rest, history, admin, types, rng):
    """Reads as the manual says, in pages of several sizes."""
    history.feeds.append(feed := Feed(admin.tenant, types, [Reading()]))
    chosen, place, last = {"type": ",".join(types)} if types else {}, {}, None
    while True:
        query = urlencode(chosen | place | {"limit": rng.choice((7, 100, 1000))})
        answer = await rest.ask(admin, "GET", f"/events?{query}")
        if answer.verdict == "yes":
            copies, meta = list(map(copy_of, answer.data["results"])), answer.data["meta"]
            feed.readings[-1].events += copies
            place, last = {"after": meta["next"]}, copies[-1] if copies else last
            await asyncio.sleep(0 if meta["more"] else POLL_SECONDS)
        elif answer.code == "cursorExpired" and "after" in place:
            feed.readings[-1].expired = answer.at
            feed.readings.append(Reading())
            place = {"from": iso(last.at - OVERLAP_SECONDS)} if last else {}
        else:
            history.surprises.append(f"GET /events?{query}: {answer.code}")
            return
