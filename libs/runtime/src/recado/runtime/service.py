"""A service's life: start, probes, background tasks and a clean stop."""

import asyncio
import errno
import gc
import json
import resource
import signal
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from datetime import UTC, datetime
from typing import Any

import prometheus_client
import structlog
import uvloop
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from starlette.types import ASGIApp, Receive, Scope, Send

from recado.runtime import asgi
from recado.runtime.logs import configure_logs
from recado.runtime.settings import ServiceSettings, SettingsError
from recado.runtime.tracing import tracing
from recado.runtime.version import VERSION

log = structlog.get_logger()

READY_TIMEOUT_SECONDS = 2.0
CANCEL_TIMEOUT_SECONDS = 5.0
MOST_OPEN_FILES = 1 << 20

RUNNING = prometheus_client.Gauge("recado_running", "1 in each replica.", ["component"])
BUILD = prometheus_client.Gauge("recado_build_info", "1 in each replica.", ["component", "version"])

Check = Callable[[], Awaitable[bool]]


class Service:
    def __init__(self, name: str, settings: ServiceSettings) -> None:
        self.name = name
        self.stopping = asyncio.Event()
        self.failed = False
        self._settings = settings
        self._checks: dict[str, Check] = {}
        self._optional: set[str] = set()
        self._has_callers = True
        self._has_been_ready = False
        self._tasks: set[asyncio.Task[object]] = set()
        self._scheduler = AsyncIOScheduler(timezone=UTC)

    def ready_when(self, name: str, check: Check) -> None:
        """The service is not ready until every check passes.

        A service with callers then stays ready until it stops. An outage hits all its replicas at
        once, and with none ready its callers would get no answer instead of the promised 503.
        """
        self._checks[name] = check

    def degraded_unless(self, name: str, check: Check) -> None:
        """For what a service with callers can do without, even as it starts."""
        self._checks[name] = check
        self._optional.add(name)

    def spawn(self, coro: Coroutine[Any, Any, object], name: str) -> asyncio.Task[object]:
        """Run `coro` until it returns or the service ends. If it raises, the service fails."""
        task = asyncio.create_task(coro, name=name)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)
        return task

    def every(self, seconds: float, name: str, task: Callable[[], Awaitable[None]]) -> None:
        """Run `task` at once and then every `seconds`, skipping a run while the last goes on."""

        async def one_pass() -> None:
            try:
                await task()
            except Exception:
                log.exception("periodic_task_failed", task=name)

        async def job() -> None:
            # The pass is spawned so that `close` waits for its end, which APScheduler cannot.
            if not self.stopping.is_set():
                await asyncio.wait([self.spawn(one_pass(), name)])

        self._scheduler.add_job(
            job,
            "interval",
            seconds=seconds,
            name=name,
            next_run_time=datetime.now(UTC),
            max_instances=1,
            misfire_grace_time=None,  # By default, a stall of one second would skip the run.
        )
        if not self._scheduler.running:
            self._scheduler.start()

    def _task_ended(self, task: asyncio.Task[object]) -> None:
        if task not in self._tasks and task.cancelled():
            return
        self._tasks.discard(task)
        # A cancellation that `close` did not ask for has leaked out of a library, and is a failure.
        if error := asyncio.CancelledError() if task.cancelled() else task.exception():
            log.error("background_task_died", task=task.get_name(), exc_info=error)
            self.failed = True
            self.stopping.set()

    async def close(self) -> None:
        """Cancel the background and periodic tasks."""
        self.stopping.set()
        self._scheduler.remove_all_jobs()
        tasks, self._tasks = self._tasks, set()
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=CANCEL_TIMEOUT_SECONDS)

    async def probe(self, path: str) -> tuple[int, str, bytes] | None:
        """The status, content type and body for a probe's path, and None for any other."""
        match path.partition("?")[0]:
            case "/healthz":
                return 200, "application/json", b'{"status": "ok"}'
            case "/readyz":
                return await self._readiness()
            case "/metrics":
                metrics = prometheus_client.generate_latest()
                return 200, prometheus_client.CONTENT_TYPE_PLAIN_0_0_4, metrics
        return None

    async def _readiness(self) -> tuple[int, str, bytes]:
        if self.stopping.is_set():
            return 503, "application/json", b'{"status": "stopping"}'
        # The probes can be up before the checks are given, and a rolling upgrade must still wait.
        if not (checks := dict(self._checks)):
            return 503, "application/json", b'{"status": "starting"}'
        passed = await asyncio.gather(*map(_passes, checks.values()))
        waiting = [name for name, ok in zip(checks, passed, strict=True) if not ok]
        self._has_been_ready |= self._optional.issuperset(waiting)
        if waiting:
            stays_ready = self._has_callers and self._has_been_ready
            code, status = (200, "degraded") if stays_ready else (503, "unready")
            body = json.dumps({"status": status, "waitingFor": waiting})
            return code, "application/json", body.encode()
        return 200, "application/json", b'{"status": "ready"}'

    def serve_probes(self) -> AbstractAsyncContextManager[None]:
        """Serve only the probes. With no callers, the service's readiness follows its checks."""
        self._has_callers = False
        return self.serve_asgi(asgi.not_found)

    def serve_asgi(self, app: ASGIApp) -> AbstractAsyncContextManager[None]:
        """Serve `app` behind the probes. Leaving the block finishes the requests under way."""

        async def probes_first(scope: Scope, receive: Receive, send: Send) -> None:
            if answer := await self.probe(scope["path"]):
                await asgi.respond(send, *answer)
            else:
                await app(scope, receive, send)

        settings = self._settings
        return asgi.serve(
            probes_first, settings.host, settings.port, settings.request_timeout_seconds
        )


async def _passes(check: Check) -> bool:
    try:
        async with asyncio.timeout(READY_TIMEOUT_SECONDS):
            return await check()
    except Exception:
        return False


def run_service(
    name: str, settings: ServiceSettings, main: Callable[[Service], Awaitable[None]]
) -> None:
    """Run `main` as this process. Exits with status 1 if it or a background task fails."""
    configure_logs(name, settings.log_level)
    _allow_many_sockets()
    with tracing(name, settings.otlp_endpoint):
        _calm_garbage_collector()
        failed = uvloop.run(_run(name, settings, main))
    if failed:
        raise SystemExit(1)


async def _run(
    name: str, settings: ServiceSettings, main: Callable[[Service], Awaitable[None]]
) -> bool:
    service = Service(name, settings)
    RUNNING.labels(name).set(1)
    BUILD.labels(name, VERSION).set(1)
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, service.stopping.set)
    log.info("service_starting", host=settings.host, port=settings.port)
    try:
        await main(service)
    except Exception as error:
        service.failed = True
        _report(error, settings)
    await service.close()
    if not service.failed:
        log.info("service_stopped")
    return service.failed


def _report(error: Exception, settings: ServiceSettings) -> None:
    code = error.errno if isinstance(error, OSError) else None
    if code == errno.EADDRINUSE:
        log.error(f"Port {settings.port} is in use; stop what holds it, or set RECADO_PORT.")
    elif code == errno.EADDRNOTAVAIL:
        log.error(f"{settings.host} is not an address of this machine; change RECADO_HOST.")
    elif isinstance(error, SettingsError):
        log.error(str(error))
    else:
        log.error("service_failed", exc_info=error)


def _allow_many_sockets() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # macOS allows less than it reports.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _calm_garbage_collector() -> None:
    # Modules live for ever, and reference counts free a batch, so the collector need scan neither.
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
