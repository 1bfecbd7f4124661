"""What the services cost while nothing is due."""

import asyncio

import psutil

from bench.figures import Sheet
from bench.rig import Rig
from recado.devstack.stack import SERVICES

SECONDS = 60


async def run(rig: Rig, sheet: Sheet) -> None:
    await rig.use_senders(1)
    pids = {name: rig.pids[name] for name in SERVICES}
    await asyncio.sleep(5)  # Until every new account has had its first check.
    before = rig.cpu(pids)
    await asyncio.sleep(SECONDS)
    used = sum(rig.cpu(pids).values()) - sum(before.values())
    sheet.add("Idle with 2,000 accounts: the five services, % of a core", [100 * used / SECONDS])
    largest = max(psutil.Process(pid).memory_info().rss for pid in pids.values())
    sheet.add("Idle: the largest service, MB", [largest / 1e6])
