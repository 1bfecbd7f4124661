"""The CPU of the sender and Postgres for one send, beside few open campaigns and many."""

import statistics
from collections.abc import Awaitable, Callable

from bench import lists
from bench.figures import spread
from bench.neighbours import crowd, rest
from bench.rig import Account, Rig, each, number, until

SIZES = (10, 2000)
HEADER = ("Sender and Postgres, CPU ms a send", *(f"{n:,} open campaigns" for n in SIZES), "Ratio")
ROUNDS = 3
SENDS = 150
# With a gap, each send has its own transactions, as it has in real use.
GAP_SECONDS = 0.02

Load = Callable[[Rig, Account], Awaitable[object]]


async def _jobs(rig: Rig, account: Account) -> None:
    jobs = ({"number": number(serial), "message": "Hello"} for serial in range(SENDS))
    await each(jobs, lambda job: rig.raw(account, "POST /whatsapp/send-message", json=job), 8)


async def _rows(rig: Rig, account: Account) -> None:
    await lists.start_campaign(rig, account, lists.as_json(SENDS), SENDS)


async def _milliseconds(rig: Rig, account: Account, load: Load) -> float:
    async def all_arrived() -> bool:
        return bool(await rig.gateway("count") >= SENDS)

    await rig.raw(account, "POST /whatsapp/queue/pause")
    await load(rig, account)
    await rig.gateway("reset/0")
    await rig.raw(account, "POST /whatsapp/queue/resume")
    # The count starts with the first send, which leaves out the cost of the resume.
    await until(lambda: rig.gateway("count"), 60, 0.01)
    pids = {name: rig.pids[name] for name in ("whatsapp-sender", "postgres")}
    before, sent = sum(rig.cpu(pids).values()), await rig.gateway("count")
    await until(all_arrived, 120, 0.05)
    return float(1000 * (sum(rig.cpu(pids).values()) - before) / (SENDS - sent))


async def run(rig: Rig) -> list[list[str]]:
    accounts = await rig.accounts(len(SIZES), gap=GAP_SECONDS)
    for account, size in zip(accounts, SIZES, strict=True):
        await crowd.open_campaigns(rig, account, size)
    await rest.settle(rig)
    rows = []
    for title, load in (("Individual jobs", _jobs), ("The rows of a running campaign", _rows)):
        # The accounts take turns, so that a busy moment of the machine does not favour one.
        rounds = [[await _milliseconds(rig, it, load) for it in accounts] for _ in range(ROUNDS)]
        few, many = zip(*rounds, strict=True)
        ratio = statistics.median(many) / statistics.median(few)
        rows.append([title, spread(few), spread(many), f"{ratio:.2f}"])
    return rows
