"""A second demo agent, whose account is on the simulated Cloud API."""

from contextlib import suppress
from datetime import timedelta

from recado.client import Client, RecadoError
from recado.contracts import directory
from recado.contracts.gateways import GatewayInput
from recado.devstack import demo
from recado.devstack.gateway.control import GatewayControl
from recado.devstack.stack import Stack
from recado.runtime.auth import KNOWN_PERMISSIONS

# A user who owned both accounts would have to name one in every request.
USER = "cloud-agent"
TICKET = "3"
_GATEWAY, _BUSINESS, _NUMBER_ID = "demo-cloud", "900000000000001", "100000000000001"
_CREDENTIALS = {"access_token": "demo-token", "app_secret": "demo-secret"}


def is_possible(stack: Stack) -> bool:
    """It needs the simulator, the key that seals its credentials, and a webhook."""
    needed = {"RECADO_SECRETS_KEY", "RECADO_WEBHOOK_URL"}
    return stack.gateway_process is not None and needed <= stack.environment.keys()


def token(stack: Stack) -> str:
    lifetime = timedelta(days=30)
    return stack.token(demo.TENANT, USER, KNOWN_PERMISSIONS, name="Cloud Agent", lifetime=lifetime)


async def seed(stack: Stack) -> None:
    """The simulator keeps nothing, so this runs each time that it starts."""
    done = demo.marker(stack, "demo-cloud")
    async with demo.client(stack, token(stack)) as recado:
        if not done.exists():
            await _open_business(stack, recado)
            await _bind_account(recado)
            done.touch()
        elif await _is_still_simulated(recado):
            await _open_business(stack, recado)


async def _is_still_simulated(recado: Client) -> bool:
    """The user may have deleted the gateway, or pointed it at Meta."""
    with suppress(RecadoError):
        return (await recado.gateway(_GATEWAY)).business_account_id == _BUSINESS
    return False


async def _open_business(stack: Stack, recado: Client) -> None:
    url = f"{stack.gateway_url}/cloud/v25.0"
    where = {"provider": "cloud", "url": url, "business_account_id": _BUSINESS}
    saved = await recado.put_gateway(_GATEWAY, GatewayInput.model_validate(where | _CREDENTIALS))
    async with GatewayControl(stack.gateway_url) as simulator:
        await simulator.cloud_business(
            _BUSINESS,
            access_token=_CREDENTIALS["access_token"],
            app_secret=_CREDENTIALS["app_secret"],
            numbers=[_NUMBER_ID],
            webhook_url=f"{stack.monitor_url}{saved.webhook_path}",
            verify_token=saved.verify_token,
        )


async def _bind_account(recado: Client) -> None:
    user = directory.UserInput(username=USER, first_name="Cloud", last_name="Agent")
    await recado.put_user(USER, user)
    account = directory.AccountInput(gateway=_GATEWAY, instance=_NUMBER_ID, owner_user_id=USER)
    await recado.put_account("cloud", account)
    ticket = directory.TicketInput(contact_id="contact-3", account_id="cloud", number=demo.NUMBER)
    await recado.put_ticket(TICKET, ticket)
