"""A business account at the simulated Cloud API, and the gateway that leads to it."""

import secrets

from recado.runtime.auth import KNOWN_PERMISSIONS
from tests.support.tenant import Account, data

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

    async def define(self):
        body = {"provider": "cloud", "url": self.url, "businessAccountId": self.business}
        body |= {"accessToken": self.access_token, "appSecret": self.app_secret}
        saved = data(await self.operator.put(f"/gateways/{self.id}", json=body))
        await self.verify(saved["webhookUrl"], saved["verifyToken"])

    async def account(self):
        """Defines the gateway, and binds the account "main" to the business's number."""
        await self.define()
        binding = {"gateway": self.id, "instance": self.number, "ownerUserId": "agent"}
        data(await self.operator.put("/whatsapp/accounts/main", json=binding))
        return Account("main", self.number, "agent")
