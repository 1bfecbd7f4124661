"""Carries out the faults of a plan."""

import asyncio
import time
from collections import defaultdict
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from random import Random
from urllib.parse import urlsplit

import asyncpg
import httpx

from recado.devstack.process import together
from tests.chaos.history import PROMOTE, RESTORE, ROLLBACKS, Fault, Rollback, read_text
from tests.chaos.plans import KILL_BROKER, LIMIT_THE_RATE, SERVERS, SPOILED_SENDS, TARGETS, TIMED

TIMED_SECONDS = 9
# The load goes on for this long after a rollback.
AFTER_ROLLBACK_SECONDS = 15
LONGEST_RECOVERY_SECONDS = 90
TAKE_THE_RELAYS_TURN = "SELECT pg_advisory_lock(1, 1)"


class Faults:
    def __init__(self, stack, gateway, history, plan, desks, send_probes):
        self._stack = stack
        self._gateway = gateway
        self._history = history
        self._plan = plan
        self._desks = desks
        self._send_probes = send_probes
        self._busy = defaultdict(asyncio.Lock)
        self._step = (0, 0, 0, 1)
        self._behind = {PROMOTE: plan.standby_lag, RESTORE: plan.dump_age}
        self._kinds = {
            **{f"kill {name}": partial(self._kill, name) for name in TARGETS},
            **{f"freeze {name}": partial(self._freeze, name) for name in TARGETS},
            KILL_BROKER: self._kill_broker,
            PROMOTE: self._promote,
            RESTORE: self._restore,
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

    async def run(self, rng):
        names, running = self._plan.faults, []
        lengths = [self._length(n) for n in range(len(names))]
        async with asyncio.TaskGroup() as group:
            for n, name in enumerate(names):
                fault = partial(self._kinds[name], name, Random(rng.random()))
                if self._is_timed(n):
                    await asyncio.gather(*running)
                share, width = sum(lengths[:n]) / sum(lengths), lengths[n] / sum(lengths)
                self._step = (share, width, time.monotonic(), lengths[n])
                if self._is_timed(n):
                    await asyncio.sleep(1)
                    await fault(timed=True)
                else:
                    running.append(group.create_task(fault()))
                    await asyncio.sleep(self._plan.spacing)
            self._step = (1, 0, 0, 1)

    def _is_timed(self, n):
        """A timed fault comes alone, so that the time to recover from it means something."""
        name = self._plan.faults[n]
        is_first = self._plan.faults.index(name) == n
        return name in ROLLBACKS or (is_first and name in (*TIMED, KILL_BROKER))

    def _length(self, n):
        if (name := self._plan.faults[n]) in ROLLBACKS:
            return self._behind[name] + AFTER_ROLLBACK_SECONDS
        return TIMED_SECONDS if self._is_timed(n) else self._plan.spacing

    @asynccontextmanager
    async def _noted(self, name, target):
        async with self._busy[target]:
            self._history.faults.append(fault := Fault(name, target, time.time()))
            yield fault
            fault.ended = time.time()

    def _victims(self, target, rng):
        """A name for one replica of a service, the primary or all of Kafka, and its processes."""
        servers = self._stack.infrastructure
        if target == "postgres":
            return target, [servers.postgres]
        if target == "kafka":
            return target, servers.cluster.processes if self._plan.three_brokers else [
                servers.kafka
            ]
        replica = rng.choice(self._stack.replicas[target])
        return replica.name, [replica]

    async def _kill(self, target, name, rng, timed=False):
        victim, processes = self._victims(target, rng)
        async with self._noted(name, victim) as fault:
            await together(*(process.kill() for process in processes))
            if timed and target not in SERVERS:
                fault.recovery = await self._time_to_flow(fault.began)
            else:
                await asyncio.sleep(rng.uniform(0.5, 3))
            await together(*(process.start() for process in processes))
            if timed and target in SERVERS:
                fault.recovery = await self._time_to_flow(time.time())

    async def _freeze(self, target, name, rng):
        """For longer than any lock, lease, Kafka session or claim."""
        victim, processes = self._victims(target, rng)
        async with self._noted(name, victim):
            for process in processes:
                process.freeze()
            try:
                await asyncio.sleep(self._history.stale_claim + rng.uniform(1, 4))
            finally:
                for process in processes:
                    process.thaw()

    async def _kill_broker(self, name, rng, timed=False):
        """It stays away until its partitions have other leaders."""
        cluster = self._stack.infrastructure.cluster
        broker = rng.choice(cluster.processes)
        async with self._noted(name, "kafka") as fault:
            await cluster.wait_in_sync()
            killed_at = time.time()
            await broker.kill()
            if timed:
                fault.recovery = await self._time_to_flow(killed_at)
            await asyncio.sleep(killed_at + rng.uniform(8, 12) - time.time())
            await broker.start()
            await cluster.wait_in_sync()

    async def _promote(self, name, rng, timed):
        pair = self._stack.infrastructure.pair
        async with self._noted(name, "postgres") as fault:
            kept_until = time.time()
            await pair.cut_off_standby()
            await asyncio.sleep(self._plan.standby_lag)
            async with self._events_held_back():
                began = time.time()
                await pair.fail_over()
            await self._recover(fault, Rollback(kept_until, began, time.time()))
            await pair.rebuild_standby()

    async def _restore(self, name, rng, timed):
        postgres, dump = self._stack.infrastructure.primary, self._stack.directory / "dump"
        database = urlsplit(self._stack.database_url).path.removeprefix("/")
        async with self._noted(name, "postgres") as fault:
            kept_until = time.time()
            await postgres.dump(database, dump)
            await asyncio.sleep(self._plan.dump_age)
            async with self._events_held_back():
                began = time.time()
                await postgres.restore(database, dump)
            await self._recover(fault, Rollback(kept_until, began, time.time()))

    @asynccontextmanager
    async def _events_held_back(self):
        """Events reach Kafka so soon that a rollback seldom finds one that has not."""
        with ExitStack() as cleanup:
            if self._plan.events_behind:
                connection = await asyncpg.connect(self._stack.database_url)
                cleanup.callback(connection.terminate)
                await connection.execute(TAKE_THE_RELAYS_TURN)
                await asyncio.sleep(self._plan.events_behind)
            yield

    async def _recover(self, fault, rollback):
        fault.rollback = rollback
        fault.recovery = await self._time_to_flow(rollback.ended)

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
        desks = [it for it in self._desks if it.on_cloud or name != LIMIT_THE_RATE]
        async with self._noted(name, "gateway's sends"):
            for kind, options in ways:
                for desk in rng.sample(desks, 2):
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
