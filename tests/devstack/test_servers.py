import asyncio
import os
import sys
from urllib.parse import urlsplit

import asyncpg
import psutil
import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import NewTopic

from recado.devstack import kafka_jars, reaper
from recado.devstack.errors import StackError
from recado.devstack.infrastructure import Infrastructure
from recado.devstack.kafka import kafka_admin
from recado.devstack.postgres import LocalPostgres
from recado.devstack.process import Process, kill_leftovers, together
from tests.support.waiting import eventually

SLEEP = [sys.executable, "-c", "import time; time.sleep(120)"]

OWNER_OF_A_POSTGRES = """
import asyncio, pathlib, sys
from recado.devstack.postgres import LocalPostgres

async def main():
    postgres = LocalPostgres(pathlib.Path(sys.argv[1]))
    await postgres.start()
    postgres.process.freeze()
    print(postgres.process.pid, flush=True)
    await asyncio.sleep(120)

asyncio.run(main())
"""


async def query(url, statement):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval(statement)
    finally:
        await connection.close()


async def test_killed_servers_return_at_the_same_addresses_with_their_data(tmp_path):
    settings = {"work_mem": "7MB"}
    async with Infrastructure(tmp_path, own_processes=True, postgres_settings=settings) as servers:
        url, where = servers.database_url, {"bootstrap_servers": servers.kafka_servers}
        await query(url, "CREATE TABLE kept AS SELECT 'olá 🙂' AS word")
        async with kafka_admin(servers.kafka_servers) as admin:
            await admin.create_topics([NewTopic("kept", 1, 1)])
        async with AIOKafkaProducer(**where, enable_idempotence=True) as producer:
            await producer.send_and_wait("kept", b"record")
        backends = reaper.family(servers.postgres.pid)

        await together(servers.postgres.kill(), servers.kafka.kill())
        assert len(backends) > 1
        assert not any(map(reaper.is_alive, backends))
        await together(servers.postgres.start(), servers.kafka.start())

        assert await query(url, "SELECT word FROM kept") == "olá 🙂"
        assert await query(url, "SHOW work_mem") == "7MB"
        assert await query(url, "SHOW fsync") == "on"
        async with AIOKafkaConsumer("kept", **where, auto_offset_reset="earliest") as consumer:
            assert (await consumer.getone()).value == b"record"
        with pytest.raises(asyncpg.InvalidPasswordError):
            await query(url.replace(urlsplit(url).password, "wrong"), "SELECT 1")


async def test_a_server_does_not_outlive_its_killed_owner_and_its_folder_works_again(tmp_path):
    folder = tmp_path / "with a space é"
    owner = await asyncio.create_subprocess_exec(
        sys.executable, "-c", OWNER_OF_A_POSTGRES, folder, stdout=asyncio.subprocess.PIPE
    )
    family = reaper.family(int(await owner.stdout.readline()))
    assert len(family) > 1
    owner.kill()
    await owner.wait()
    await eventually(lambda: not any(map(reaper.is_alive, family)))

    postgres = LocalPostgres(folder)
    try:
        await postgres.start()
        assert await query(postgres.url, "SELECT 1") == 1
    finally:
        await postgres.stop()


async def test_leftovers_are_killed_but_not_a_stranger_that_has_reused_a_pid(tmp_path):
    leftover, stranger = Process("leftover", SLEEP, tmp_path), Process("stranger", SLEEP, tmp_path)
    await together(leftover.start(), stranger.start())
    stranger.log_path.with_suffix(".pid").write_text(f"{stranger.pid} 1000.0")

    await kill_leftovers(tmp_path)

    assert (leftover.running, stranger.running) == (False, True)
    await stranger.kill()


async def test_a_process_is_restarted_when_it_dies_but_not_when_it_is_stopped(tmp_path):
    process, restarts = Process("sleeper", SLEEP, tmp_path), []
    await process.start()
    watcher = asyncio.create_task(process.keep_alive(restarts.append))
    psutil.Process(process.pid).kill()
    await eventually(lambda: restarts == [process] and process.running)

    process.freeze()
    assert await process.terminate() == -15
    assert not process.died
    watcher.cancel()


async def test_a_failed_start_quotes_the_log(tmp_path):
    postgres = LocalPostgres(tmp_path, {"no_such_setting": "1"})
    with pytest.raises(StackError, match=r"(?s)postgres exited .*no_such_setting"):
        await postgres.start()
    await postgres.stop()


def test_missing_maven_is_named_with_the_way_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(StackError, match=r"^Maven is needed .*apt-get install maven.*$"):
        kafka_jars.fetch_jars()
