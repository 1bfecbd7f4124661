"""Postgres from the machine's own binaries."""

import asyncio
import os
import pwd
import re
import shutil
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import asyncpg
import psutil

from recado.devstack.errors import StackError
from recado.devstack.process import POLL_SECONDS, Process
from recado.devstack.state import HOST, State

_INSTALLS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)

_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "max_connections": "400",
    "shared_buffers": "512MB",
    "max_wal_size": "4GB",
    "timezone": "UTC",
    # These live in the data folder, so a SIGKILL leaves none behind in the machine's memory.
    "dynamic_shared_memory_type": "mmap",
}

# A restore deadlocks with busy clients, and Postgres would mostly settle that by undoing it.
_LET_THE_RESTORE_WIN = """
    SELECT pg_cancel_backend(client.pid)
    FROM pg_stat_activity restore
    JOIN pg_stat_activity client ON client.pid = ANY (pg_blocking_pids(restore.pid))
    WHERE restore.application_name = 'pg_restore' AND client.wait_event_type = 'Lock'
"""


def find_binaries() -> Path:
    """The folder of the server on the PATH, or else of the newest one installed."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    found = [path.parent for place in _INSTALLS for path in Path("/").glob(f"{place}/initdb")]
    if not found:
        raise StackError(
            "Postgres is not installed: run `sudo apt-get install postgresql` or "
            "`brew install postgresql@17`, or set RECADO_DATABASE_URL."
        )
    return max(found, key=lambda path: [int(number) for number in re.findall(r"\d+", str(path))])


async def postgres_answers(url: str) -> bool:
    try:
        connection = await asyncpg.connect(url, timeout=5, ssl=False)
    except asyncpg.InvalidPasswordError as error:
        raise StackError(
            "The password in the stack's postgres.json does not open its database: "
            "restore that file, or delete the stack's folder to start afresh."
        ) from error
    except (OSError, asyncpg.PostgresError):
        return False
    await connection.close()
    return True


def _unprivileged_user() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


class LocalPostgres:
    """A server whose data is in `directory`/`name`. `process` kills, freezes and restarts it."""

    def __init__(
        self, directory: Path, settings: Mapping[str, str] | None = None, name: str = "postgres"
    ) -> None:
        self._directory = directory.resolve()
        self._binaries = find_binaries()
        self._home = self._directory / name
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        state = State(self._directory / "postgres.json")
        self._password = state.secret("password")
        self.port = state.port(name)
        self.url = f"postgresql://recado:{self._password}@{HOST}:{self.port}/postgres"

        self._home_descriptor = os.open(self._home, os.O_RDONLY)
        self._home_for_server = str(self._home)
        # The caller's PGDATA, PGPORT and the like are meant for some other server.
        self._options: dict[str, Any] = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        if os.geteuid() == 0:
            self._drop_privileges()

        all_settings = {**_SETTINGS, **(settings or {}), "port": self.port}
        self.process = Process(
            name,
            [
                str(self._binaries / "postgres"),
                *("-D", f"{self._home_for_server}/data"),
                *(f"--{name}={value}" for name, value in all_settings.items()),
            ],
            self._directory,
            probe=lambda: postgres_answers(self.url),
            stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave.
            **self._options,
        )

    async def start(self) -> None:
        if not (self._home / "data").exists():
            await self._initialise()
        self._release_dead_servers_lock()
        await self.process.start()

    async def stop(self) -> None:
        await self.process.terminate()
        os.close(self._home_descriptor)

    async def start_as_standby(self, primary: "LocalPostgres") -> None:
        """Discards its own data, copies the primary's, and follows that server from then on."""
        await self.process.kill()
        shutil.rmtree(self._home / "data", ignore_errors=True)
        await primary._run_client(
            "pg_basebackup",
            f"--pgdata={self._home_for_server}/data",
            *("--write-recovery-conf", "--checkpoint=fast", "--no-sync"),
            options=self._options,
        )
        await self.process.start()

    async def dump(self, database: str, path: Path) -> None:
        await self._run_client("pg_dump", f"--dbname={database}", "--format=c", f"--file={path}")

    async def restore(self, database: str, path: Path) -> None:
        """Replaces the database's contents in one transaction, under whoever is connected."""
        replacing = ("--clean", "--if-exists", "--single-transaction")
        target = f"--dbname=dbname={database} options=--deadlock_timeout=1min"
        referee = await asyncpg.connect(self.url, ssl=False)
        restoring = asyncio.create_task(
            self._run_client("pg_restore", target, *replacing, str(path))
        )
        try:
            while not restoring.done():
                await referee.execute(_LET_THE_RESTORE_WIN)
                await asyncio.wait([restoring], timeout=POLL_SECONDS)
            await restoring
        finally:
            restoring.cancel()
            referee.terminate()

    async def _run_client(
        self, program: str, *arguments: str, options: Mapping[str, Any] | None = None
    ) -> None:
        login = {"PGHOST": HOST, "PGPORT": str(self.port), "PGUSER": "recado"}
        environment = {**self._options["env"], **login, "PGPASSWORD": self._password}
        command = [str(self._binaries / program), *arguments]
        all_options: dict[str, Any] = {**(options or {}), "env": environment}
        await Process(program, command, self._directory, **all_options).run()

    def _release_dead_servers_lock(self) -> None:
        """Postgres takes a zombie for a live server, and in a container nothing may reap it."""
        lock = self._home / "data" / "postmaster.pid"
        with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
            holder = psutil.Process(int(lock.read_text().partition("\n")[0]))
            if holder.status() == psutil.STATUS_ZOMBIE:
                lock.unlink()

    def _drop_privileges(self) -> None:
        """Postgres refuses to run as root."""
        user = _unprivileged_user()
        os.chown(self._home, user.pw_uid, user.pw_gid)
        self._options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        if sys.platform == "linux":
            # That user may not be allowed through the folders above this one. An inherited
            # descriptor leads to this one folder, and nobody's permissions have to be widened.
            self._options["pass_fds"] = [self._home_descriptor]
            self._home_for_server = f"/proc/self/fd/{self._home_descriptor}"

    async def _initialise(self) -> None:
        # The cluster is made under another name, so an interrupted start leaves no half-made one.
        draft, password_file = self._home / "draft", self._home / "password"
        shutil.rmtree(draft, ignore_errors=True)
        password_file.write_text(self._password)
        # Postgres's user must read this whatever the umask. The folder keeps other users out.
        password_file.chmod(0o644)
        command = [
            str(self._binaries / "initdb"),
            f"--pgdata={self._home_for_server}/{draft.name}",
            f"--pwfile={self._home_for_server}/{password_file.name}",
            *("--username=recado", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"),
        ]
        await Process("postgres-init", command, self._directory, **self._options).run()
        password_file.unlink()
        draft.rename(self._home / "data")
