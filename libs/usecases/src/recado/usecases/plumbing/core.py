"""What every service that runs use cases is wired with."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from datetime import timedelta
from functools import partial
from typing import Protocol, TypeVar

from pydantic import SecretStr

from recado.contracts.limits import MIB
from recado.domain.policy import SendPolicy
from recado.domain.tenants.quotas import Quotas
from recado.store.bucket import Bucket
from recado.store.database import Database
from recado.store.files import Files
from recado.store.runner import Runner
from recado.store.snapshot import Snapshot, snapshot
from recado.usecases.plumbing.monitoring import log_and_count
from recado.usecases.plumbing.run_twice import run_twice
from recado.usecases.plumbing.tx import Tx

T = TypeVar("T")
UseCase = Callable[[Tx], T]
View = Snapshot[Tx]
# The tests set this variable. It is no setting, since nothing but a test gains by it.
RUN_TWICE = "TEST_RUN_USE_CASES_TWICE"
_AT_A_TIME = 500


class CoreSettings(Protocol):
    database_url: SecretStr
    database_pool_size: int
    media_store: str | None
    max_attempts: int
    retry_base_seconds: float
    send_timeout_seconds: float
    stale_claim_seconds: float
    reply_read_seconds: float
    reply_grace_seconds: float
    notification_quiet_seconds: float
    tenant_media_mib: int
    tenant_text_per_day: int
    tenant_open_campaigns: int
    tenant_write_mib_per_second: float


class Core:
    def __init__(
        self, database: Database, policy: SendPolicy, bucket: Bucket | None = None
    ) -> None:
        self.database = database
        self.policy = policy
        self.files = Files(database, policy.quotas, bucket)
        self.new_tx = partial(Tx, policy)
        self._runner = Runner(database, self.new_tx, log_and_count)
        self._runs_twice = bool(os.environ.get(RUN_TWICE))

    def run(
        self,
        tenant: str,
        use_case: UseCase[T],
        sequence: Hashable | None = None,
        load_ahead: UseCase[None] | None = None,
    ) -> asyncio.Future[T]:
        """Resolves after the commit. Calls with the same `sequence` take effect in order."""
        checked = partial(run_twice, use_case) if self._runs_twice else use_case
        return self._runner.run(tenant, checked, sequence, load_ahead)

    async def run_all(self, tenant: str, use_cases: Sequence[UseCase[object]]) -> None:
        """In order, and only so many at a time that memory stays bounded."""
        for start in range(0, len(use_cases), _AT_A_TIME):
            some = use_cases[start : start + _AT_A_TIME]
            await asyncio.gather(*(self.run(tenant, it, id(use_cases)) for it in some))

    def view(self, tenant: str) -> AbstractAsyncContextManager[View]:
        return snapshot(self.database, tenant, self.new_tx)

    async def query(self, tenant: str, query: Callable[[View], Awaitable[T]]) -> T:
        async with self.view(tenant) as view:
            return await query(view)

    async def read(self, tenant: str, use_case: UseCase[T]) -> T:
        return await self.query(tenant, lambda view: view.read(use_case))


@asynccontextmanager
async def open_core(settings: CoreSettings, name: str) -> AsyncIterator[Core]:
    policy = SendPolicy(
        max_attempts=settings.max_attempts,
        retry_base=timedelta(seconds=settings.retry_base_seconds),
        send_timeout=timedelta(seconds=settings.send_timeout_seconds),
        reply_read=timedelta(seconds=settings.reply_read_seconds),
        stale_claim=timedelta(seconds=settings.stale_claim_seconds),
        reply_grace=timedelta(seconds=settings.reply_grace_seconds),
        notification_quiet=timedelta(seconds=settings.notification_quiet_seconds),
        quotas=Quotas(
            settings.tenant_media_mib * MIB,
            settings.tenant_text_per_day,
            settings.tenant_open_campaigns,
        ),
    )
    url = settings.database_url.get_secret_value()
    async with Database(
        url,
        name=name,
        pool_size=settings.database_pool_size,
        bulk_mib=settings.tenant_write_mib_per_second,
    ) as database:
        yield Core(database, policy, Bucket(settings.media_store) if settings.media_store else None)
