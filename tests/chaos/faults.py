"""Everything that goes wrong in a run, and when."""

import asyncio
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from functools import partial
from random import Random

import httpx

from recado.devstack.service import SERVICES
from tests.chaos.history import Fault, read_text

SERVERS = ("postgres", "kafka")
# These come first and alone, so that the time to recover from each means something.
TIMED = ("kill whatsapp-sender", "kill dispatcher", "kill postgres", "kill kafka")
TIMED_SECONDS = 9
LONGEST_RECOVERY_SECONDS = 90
# What the gateway does to the next sends of a few accounts: the simulator's fault and its options.
SPOILED_SENDS = {
    "hang": [("hang", {"sent": True}), ("hang", {})],
    "reset after accepting": [("reset", {"sent": True, "times": 3}), ("empty", {})],
    "answer 5xx": [("server_error", {"times": 4}), ("proxy", {"sent": True}), ("proxy", {})],
    "send late": [("slow", {"seconds": 5}), ("late", {"seconds": 5}), ("slow", {"seconds": 0.5})],
    "cut a call that goes on": [("cut", {"seconds": 2}), ("proxy_gives_up", {"seconds": 1.5})],
    "keep no row": [("database_error", {}), ("timed_out", {"sent": True})],
    "refuse by receipt": [("error_receipt", {})],
}


class Faults:
    def __init__(self, stack, gateway, history, desks, send_probes):
        self._stack = stack
        self._gateway = gateway
        self._history = history
        self._desks = desks
        self._send_probes = send_probes
        self._busy = defaultdict(asyncio.Lock)
        self._stale_claim = float(stack.environment["RECADO_STALE_CLAIM_SECONDS"])
        self._step = (0, 0, 0, 1)
        self.kinds = {
            **{f"kill {name}": partial(self._kill, name) for name in (*SERVICES, *SERVERS)},
            **{f"freeze {name}": partial(self._freeze, name) for name in (*SERVICES, *SERVERS)},
            **{name: partial(self._spoil, ways) for name, ways in SPOILED_SENDS.items()},
            "refuse the key": partial(self._set, "refuse_key", [True], False),
            "take the gateway down": partial(self._set, "down", ["reset", "proxy", "hang"], None),
            "lose or repeat webhooks": partial(self._set, "webhook_copies", [0, 0, 2], 1),
            "close the gateway's port": self._close_port,
            "flap": self._flap,
            "say open while sends fail": self._say_open,
        }

    def progress(self):
        """How much of the plan has passed, from 0 to 1."""
        share, width, began, length = self._step
        return share + width * min((time.monotonic() - began) / length, 1)

    def plan(self, rng, count):
        """Each kind once, and then any; a server's outage stops everything, so they are rarer."""
        rest = [name for name in self.kinds if name not in TIMED]
        rng.shuffle(rest)
        weights = [0.4 if name.endswith(SERVERS) else 1 for name in self.kinds]
        return [*TIMED, *rest, *rng.choices(list(self.kinds), weights, k=count)][:count]

    async def run(self, rng, count, spacing):
        plan = self.plan(rng, count)
        lengths = [TIMED_SECONDS if n < len(TIMED) else spacing for n in range(count)]
        async with asyncio.TaskGroup() as running:
            for n, name in enumerate(plan):
                share, width = sum(lengths[:n]) / sum(lengths), lengths[n] / sum(lengths)
                self._step = (share, width, time.monotonic(), lengths[n])
                own_rng = Random(rng.random())
                if n < len(TIMED):
                    await asyncio.sleep(1)
                    await self.kinds[name](name, own_rng, timed=True)
                else:
                    running.create_task(self.kinds[name](name, own_rng))
                    await asyncio.sleep(spacing)
            self._step = (1, 0, 0, 1)

    @asynccontextmanager
    async def _noted(self, name, target):
        async with self._busy[target]:
            self._history.faults.append(fault := Fault(name, target, time.time()))
            yield fault
            fault.ended = time.time()

    def _process(self, name, rng):
        if name in SERVERS:
            return self._stack.infrastructure.processes[name]
        return rng.choice(self._stack.replicas[name])

    async def _kill(self, target, name, rng, timed=False):
        process = self._process(target, rng)
        async with self._noted(name, process.name) as fault:
            await process.kill()
            if timed and target not in SERVERS:
                fault.recovery = await self._time_to_flow(fault.began)
            else:
                await asyncio.sleep(rng.uniform(0.5, 3))
            await process.start()
            if timed and target in SERVERS:
                fault.recovery = await self._time_to_flow(time.time())

    async def _freeze(self, target, name, rng):
        """For longer than any lock, lease, Kafka session or claim."""
        process = self._process(target, rng)
        async with self._noted(name, process.name):
            process.freeze()
            try:
                await asyncio.sleep(self._stale_claim + rng.uniform(1, 4))
            finally:
                process.thaw()

    async def _time_to_flow(self, since):
        """Until a new job on each idle account has reached the gateway."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_RECOVERY_SECONDS):
                began = []
                for desk, tag in await self._send_probes():
                    while not (call := await self._call_with(desk, tag)):
                        await asyncio.sleep(0.2)
                    began.append(call.began_at)
                return max(began) - since
        self._history.surprises.append(f"nothing flowed for {LONGEST_RECOVERY_SECONDS} s")
        return None

    async def _call_with(self, desk, tag):
        calls = await self._gateway.received(desk.name)
        return next((call for call in calls if read_text(call.text)[0] == tag), None)

    async def _spoil(self, ways, name, rng):
        async with self._noted(name, "gateway's sends"):
            for kind, options in ways:
                for desk in rng.sample(self._desks, 2):
                    await order(self._gateway.fault, kind, desk.name, **options)

    async def _set(self, setting, values, normal, name, rng):
        async with self._noted(name, f"gateway's {setting}"):
            await order(self._gateway.configure, **{setting: rng.choice(values)})
            await asyncio.sleep(rng.uniform(1, 3) * (4 if setting == "webhook_copies" else 1))
            await order(self._gateway.configure, **{setting: normal})

    async def _close_port(self, name, rng):
        async with self._noted(name, "gateway's port"):
            await order(self._gateway.outage, seconds := rng.uniform(1, 2))
            await asyncio.sleep(seconds)

    async def _flap(self, name, rng):
        desk = rng.choice(self._desks)
        async with self._noted(name, desk.name):
            for state in ("connecting", "open", "close", "open") * 2:
                await order(self._gateway.set_state, desk.name, state, webhook=rng.random() < 0.7)
                await asyncio.sleep(rng.uniform(0.1, 0.8))

    async def _say_open(self, name, rng):
        desk = rng.choice(self._desks)
        async with self._noted(name, desk.name):
            await order(self._gateway.set_state, desk.name, "stale_open")
            await asyncio.sleep(rng.uniform(2, 5))
            await order(self._gateway.connect, desk.name)


async def order(control, *arguments, **options):
    """Gives the simulator an order, waiting while another fault has its port closed."""
    async with asyncio.timeout(60):
        while True:
            with suppress(httpx.TransportError):
                return await control(*arguments, **options)
            await asyncio.sleep(0.2)
