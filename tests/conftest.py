"""Fixtures on real Postgres and real Kafka. Each starts only when a test asks for it."""

from contextlib import AsyncExitStack, aclosing

import pytest

pytest.register_assert_rewrite("tests.support")

from recado.devstack.gateway.control import GatewayControl  # noqa: E402
from recado.devstack.infrastructure import Infrastructure  # noqa: E402
from recado.usecases.plumbing.core import RUN_TWICE  # noqa: E402
from tests.support.cloud import Cloud  # noqa: E402
from tests.support.stacks import logs_since_mark, mark_logs, quick_stack  # noqa: E402
from tests.support.tenant import Tenant  # noqa: E402

_deaths = []


@pytest.fixture(scope="session")
async def infrastructure(tmp_path_factory):
    """One Postgres and one Kafka for the whole run: `database_url` and `kafka_servers`."""
    async with Infrastructure(tmp_path_factory.mktemp("infrastructure")) as running:
        yield running


@pytest.fixture
async def database_url(infrastructure):
    """An empty database of the test's own."""
    async with infrastructure.temporary_database() as url:
        yield url


@pytest.fixture(scope="session")
async def stack(infrastructure, tmp_path_factory):
    """All the services, shared by the tests. To kill or reconfigure one, use `make_stack`."""
    directory = tmp_path_factory.mktemp("stack")
    # Here each use case is run twice and compared. Private stacks run as production does.
    options = {"restart": True, "on_restart": _deaths.append, "environment": {RUN_TWICE: "1"}}
    async with quick_stack(directory, infrastructure, **options) as it:
        yield it


@pytest.fixture
async def gateway(stack):
    """Controls the shared stack's simulated gateway. Faults end with the test."""
    async with GatewayControl(stack.gateway_url) as control:
        yield control
        await control.clear_faults()


@pytest.fixture
async def make_stack(infrastructure, tmp_path_factory):
    """Starts a private stack, with `Stack`'s options. `own_servers` lets it kill Kafka, say."""
    async with AsyncExitStack() as cleanup:

        async def make(*, own_servers=False, **options):
            directory = tmp_path_factory.mktemp("private-stack")
            servers = None if own_servers else infrastructure
            return await cleanup.enter_async_context(quick_stack(directory, servers, **options))

        yield make


@pytest.fixture
async def make_tenant():
    """Makes a fresh tenant on a stack: in São Paulo and Brazil, with no lead time."""
    async with AsyncExitStack() as cleanup:

        async def make(stack, *, id=None, configured=True):
            tenant = await cleanup.enter_async_context(aclosing(Tenant(stack, id)))
            if stack.environment.get(RUN_TWICE):
                cleanup.push_async_callback(tenant.unbind_accounts)
            if configured:
                await tenant.configure(
                    timezone="America/Sao_Paulo",
                    defaultCountry="BR",
                    scheduledMessages={"minLeadTimeMinutes": 0},
                )
            return tenant

        yield make


@pytest.fixture
async def tenant(stack, make_tenant):
    return await make_tenant(stack)


@pytest.fixture
async def cloud(tenant, gateway):
    """A business account at the simulated Cloud API, which recado does not know of yet."""
    business = Cloud(tenant, gateway)
    await business.open()
    return business


@pytest.fixture(autouse=True)
def _no_shared_service_dies():
    """The shared stack restarts what crashes, which spares later tests but must not hide it."""
    yield
    died = {process.name: process.log_tail(40) for process in _deaths}
    _deaths.clear()
    if died:
        pytest.fail("\n".join(f"{name} died:\n{log}" for name, log in died.items()), pytrace=False)


def pytest_collection_modifyitems(items):
    """The long files start first, and the quick pure ones fill the workers' gaps at the end."""
    order = {"chaos": -1, "rules": 1, "sheets": 1}
    items.sort(key=lambda item: order.get(item.path.parent.name, 0))


def pytest_runtest_setup():
    mark_logs()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        report.sections += logs_since_mark()
    return report
