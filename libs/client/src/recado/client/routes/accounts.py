"""WhatsApp accounts, and whose they are."""

from ...contracts.answers import Page, Results
from ...contracts.directory import AccountInput, AccountRecord, AccountWebhook, TransferInput
from ...contracts.gateways import Pairing, PairInput
from ..calls import Calls, escaped

_PATH = "/whatsapp/accounts"


class AccountRoutes(Calls):
    async def accounts(self) -> list[AccountRecord]:
        """Those that the caller owns or is a member of."""
        return (await self.call("GET", _PATH, Results[AccountRecord])).results

    async def all_accounts(self, *, page: int = 1, limit: int = 10) -> Page[AccountRecord]:
        return await self.call("GET", _PATH, Page[AccountRecord], all=True, page=page, limit=limit)

    async def put_account(self, id: str, account: AccountInput) -> AccountRecord:
        return await self.call("PUT", f"{_PATH}/{escaped(id)}", AccountRecord, account)

    async def transfer_account(self, id: str, owner_user_id: str) -> AccountRecord:
        body = TransferInput(owner_user_id=owner_user_id)
        return await self.call("POST", f"{_PATH}/{escaped(id)}/transfer", AccountRecord, body)

    async def pair_account(self, id: str, *, number: str | None = None) -> Pairing:
        """With the phone's own `number`, the answer has a pairing code too."""
        body = PairInput(number=number)
        return await self.call("POST", f"{_PATH}/{escaped(id)}/pair", Pairing, body)

    async def delete_account(self, id: str) -> AccountRecord:
        return await self.call("DELETE", f"{_PATH}/{escaped(id)}", AccountRecord)

    async def account_webhook(self, id: str) -> AccountWebhook:
        """For a system that has the instance's webhook and forwards its events to recado."""
        return await self.call("GET", f"{_PATH}/{escaped(id)}/webhook", AccountWebhook)
