"""A contact's opt-out and personal data."""

from collections.abc import AsyncGenerator

from ...contracts.answers import Page
from ...contracts.contacts import ContactExport, Erased
from ...contracts.queue import OptOutRecord
from ..calls import Calls, escaped


class ContactRoutes(Calls):
    async def opt_outs(
        self,
        *,
        number: str | None = None,
        search: str | None = None,
        page: int = 1,
        limit: int = 10,
    ) -> Page[OptOutRecord]:
        """Give a whole `number` in any form, or some of its digits as `search`."""
        path, shape = "/whatsapp/opt-outs", Page[OptOutRecord]
        return await self.call(
            "GET", path, shape, number=number, search=search, page=page, limit=limit
        )

    async def put_opt_out(self, number: str) -> OptOutRecord:
        return await self.call("PUT", f"/whatsapp/opt-outs/{escaped(number)}", OptOutRecord)

    async def delete_opt_out(self, number: str) -> OptOutRecord:
        return await self.call("DELETE", f"/whatsapp/opt-outs/{escaped(number)}", OptOutRecord)

    async def export_contact(self, number: str) -> ContactExport:
        return await self.call("GET", f"/contacts/{escaped(number)}/export", ContactExport)

    def download_export(self, number: str) -> AsyncGenerator[bytes]:
        """The export's JSON in pieces, for one whose files are too large to hold in memory."""
        return self._download(f"/contacts/{escaped(number)}/export")

    async def erase_contact(self, number: str) -> int:
        """Erases the contact for good, and says how many messages they had."""
        return (await self.call("DELETE", f"/contacts/{escaped(number)}", Erased)).erased
