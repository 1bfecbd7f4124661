"""The tenant's settings, users and tickets."""

from ...contracts.answers import Page
from ...contracts.directory import (
    TenantSettings,
    TicketInput,
    TicketMessage,
    TicketRecord,
    UserInput,
    UserRecord,
)
from ..calls import Calls, escaped


class DirectoryRoutes(Calls):
    async def settings(self) -> TenantSettings:
        return await self.call("GET", "/settings", TenantSettings)

    async def change_settings(self, changes: TenantSettings) -> TenantSettings:
        return await self.call("PATCH", "/settings", TenantSettings, changes)

    async def users(self, *, page: int = 1, limit: int = 10) -> Page[UserRecord]:
        return await self.call("GET", "/users", Page[UserRecord], page=page, limit=limit)

    async def put_user(self, id: str, user: UserInput) -> UserRecord:
        return await self.call("PUT", f"/users/{escaped(id)}", UserRecord, user)

    async def tickets(self, *, page: int = 1, limit: int = 10) -> Page[TicketRecord]:
        return await self.call("GET", "/tickets", Page[TicketRecord], page=page, limit=limit)

    async def ticket(self, id: str) -> TicketRecord:
        return await self.call("GET", f"/tickets/{escaped(id)}", TicketRecord)

    async def put_ticket(self, id: str, ticket: TicketInput) -> TicketRecord:
        return await self.call("PUT", f"/tickets/{escaped(id)}", TicketRecord, ticket)

    async def delete_ticket(self, id: str) -> TicketRecord:
        return await self.call("DELETE", f"/tickets/{escaped(id)}", TicketRecord)

    async def ticket_messages(
        self, id: str, *, page: int = 1, limit: int = 10
    ) -> Page[TicketMessage]:
        path = f"/tickets/{escaped(id)}/messages"
        return await self.call("GET", path, Page[TicketMessage], page=page, limit=limit)
