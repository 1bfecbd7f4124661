"""A business account at the simulated Cloud API, and the gateway that leads to it."""

import secrets

from recado.runtime.auth import KNOWN_PERMISSIONS
from tests.support.tenant import Account, data, fresh_number

OPERATOR = KNOWN_PERMISSIONS


def _fresh_id():
    return str(10**14 + secrets.randbelow(10**14))


class Cloud:
    """Gateways belong to the whole installation, so each test's has ids of its own."""

    def __init__(self, tenant, control):
        self._tenant, self._control = tenant, control
        self.operator = tenant.client(permissions=OPERATOR)
        self.id = f"meta-{tenant.id}"
        self.url = f"{tenant.stack.gateway_url}/cloud/v25.0"
        self.business, self.number = _fresh_id(), _fresh_id()
        self.access_token, self.app_secret = secrets.token_hex(), secrets.token_hex()

    async def open(self):
        await self._control.cloud_business(
            self.business,
            access_token=self.access_token,
            app_secret=self.app_secret,
            numbers=[self.number],
        )

    async def verify(self, webhook_url, verify_token):
        """What Meta does once the two are pasted into its dashboard."""
        await self._control.cloud_business(
            self.business, webhook_url=webhook_url, verify_token=verify_token
        )

    async def put(self, **changes):
        body = {"provider": "cloud", "url": self.url, "businessAccountId": self.business}
        body |= {"accessToken": self.access_token, "appSecret": self.app_secret}
        return await self.operator.put(f"/gateways/{self.id}", json=body | changes)

    async def define(self):
        saved = data(await self.put())
        await self.verify(saved["webhookUrl"], saved["verifyToken"])

    async def contact(self):
        """A number whose 24 hours are open, although recado has not heard from it."""
        await self._control.open_window(self.number, number := fresh_number())
        return number

    async def account(self, **settings):
        """Defines the gateway, and binds the account "main" to the business's number."""
        await self.define()
        binding = {"gateway": self.id, "instance": self.number, "ownerUserId": "agent"}
        data(await self.operator.put("/whatsapp/accounts/main", json=binding))
        if settings:
            data(await self._tenant.api.patch("/whatsapp/settings", json=settings))
        return Account("main", self.number, "agent")


def template(name="order_update", *parameters, **fields):
    """One of those that each simulated business account starts with."""
    values = list(parameters or (["Ana", "1042"] if name == "order_update" else ()))
    return {"name": name, "language": "pt_BR", "parameters": values, **fields}


async def send_template(tenant, given=None, *, number=None, **fields):
    request = {"number": number or fresh_number(), "template": given or template(), **fields}
    return await tenant.api.post("/whatsapp/send-template", json=request)
