"""A method for each route that callers need."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx
from pydantic import BaseModel, ValidationError

from recado.client.errors import RecadoError
from recado.client.events import EventStream
from recado.client.tokens import Tokens, TokenSource
from recado.client.transport import Transport
from recado.contracts.answers import Data, Page, Results
from recado.contracts.campaigns import CampaignInput, CampaignRecord, CampaignReport
from recado.contracts.directory import (
    AccountInput,
    AccountRecord,
    TenantSettings,
    TicketInput,
    TicketMessage,
    TicketRecord,
    UserInput,
    UserRecord,
)
from recado.contracts.queue import (
    AudioInput,
    Cleared,
    Job,
    JobInput,
    MediaInput,
    QueueSettings,
    QueueStats,
)
from recado.contracts.scheduled import EditInput, ScheduledMessage, ScheduleInput
from recado.contracts.words import JobStatus, Status

T = TypeVar("T", bound=BaseModel)
_Query = dict[str, str | int | None]


class Client:
    """Use it with `async with`. `token` is a JWT, or an async function that fetches one.

    An owner of several accounts picks one with `account_id`. `socket_url` is by default /ws on
    the API's host. Without `trust_env`, requests ignore the environment's proxy settings.
    """

    def __init__(
        self,
        url: str,
        token: TokenSource,
        *,
        socket_url: str | None = None,
        account_id: str | None = None,
        attempts: int = 6,
        timeout: float = 60,
        trust_env: bool = True,
    ) -> None:
        if attempts < 1:
            raise ValueError("attempts must be at least 1.")
        if not url.startswith(("http://", "https://")):
            raise ValueError("url must begin with http:// or https://.")
        url = url.rstrip("/").removesuffix("/api/v1")
        self._socket_url = socket_url or f"ws{url.removeprefix('http')}/ws"
        self._account_id = account_id
        self._attempts = attempts
        self._tokens = Tokens(token)
        self._http = httpx.AsyncClient(
            base_url=f"{url}/api/v1", timeout=timeout, trust_env=trust_env
        )
        self._transport = Transport(self._http, self._tokens, attempts)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.aclose()

    def events(self, after: int | None = None) -> EventStream:
        """The caller's frames from when the stream is entered, or from after that `seq`."""
        return EventStream(self._socket_url, self._tokens, after, self._attempts)

    async def call(
        self,
        method: str,
        path: str,
        shape: type[T],
        body: BaseModel | None = None,
        *,
        key: str | None = None,
        **query: str | int | None,
    ) -> T:
        """Any JSON route under /api/v1. Give `key` only to one that takes an Idempotency-Key."""
        json = body and body.model_dump(mode="json", exclude_unset=True)
        return await self._request(method, path, shape, key, query, json=json)

    async def _request(
        self, method: str, path: str, shape: type[T], key: str | None, query: _Query, **parts: Any
    ) -> T:
        if path.startswith("/whatsapp/"):
            query.setdefault("account_id", self._account_id)
        params = {name: value for name, value in query.items() if value is not None}
        answer = await self._transport.request(method, path, key, params=params, **parts)
        envelope: Any = Data.__class_getitem__(shape)
        try:
            data: T = envelope.model_validate_json(answer).data
        except ValidationError as error:
            reason = "The answer is not as recado's; check the address and the client's version."
            raise RecadoError(reason) from error
        return data

    async def _create(
        self, path: str, shape: type[T], body: BaseModel | None, key: str | None
    ) -> T:
        return await self.call("POST", path, shape, body, key=uuid4().hex if key is None else key)

    # Scheduled messages

    async def schedule(self, message: ScheduleInput, *, key: str | None = None) -> ScheduledMessage:
        return await self._create("/scheduled-messages/create", ScheduledMessage, message, key)

    async def edit(self, id: str, changes: EditInput) -> ScheduledMessage:
        path = f"/scheduled-messages/update/{_escaped(id)}"
        return await self.call("PATCH", path, ScheduledMessage, changes)

    async def cancel(self, id: str) -> ScheduledMessage:
        path = f"/scheduled-messages/cancel/{_escaped(id)}"
        return await self.call("PATCH", path, ScheduledMessage)

    async def retry(self, id: str, *, key: str | None = None) -> ScheduledMessage:
        """Sends a failed message again. If it is `unconfirmed`, the contact may get it twice."""
        path = f"/scheduled-messages/retry/{_escaped(id)}"
        return await self._create(path, ScheduledMessage, None, key)

    async def scheduled(
        self, *, status: Status | None = None, page: int = 1, limit: int = 10
    ) -> Page[ScheduledMessage]:
        path, shape = "/scheduled-messages/mine", Page[ScheduledMessage]
        return await self.call("GET", path, shape, status=status, page=page, limit=limit)

    async def scheduled_on(self, ticket_id: str) -> list[ScheduledMessage]:
        path = f"/scheduled-messages/by-ticket/{_escaped(ticket_id)}"
        return (await self.call("GET", path, Results[ScheduledMessage])).results

    # The WhatsApp queue

    async def send(self, job: JobInput, *, key: str | None = None) -> Job:
        route = "message"
        if isinstance(job, MediaInput | AudioInput):
            route = "media" if isinstance(job, MediaInput) else "audio"
        return await self._create(f"/whatsapp/send-{route}", Job, job, key)

    async def job(self, id: str) -> Job:
        return await self.call("GET", f"/whatsapp/queue/{_escaped(id)}", Job)

    async def jobs(
        self, *, status: JobStatus | None = None, page: int = 1, limit: int = 10
    ) -> Page[Job]:
        path = "/whatsapp/queue"
        return await self.call("GET", path, Page[Job], status=status, page=page, limit=limit)

    async def cancel_job(self, id: str) -> Job:
        return await self.call("DELETE", f"/whatsapp/queue/{_escaped(id)}", Job)

    async def retry_job(self, id: str, *, key: str | None = None) -> Job:
        """Sends a failed job again. If it is `unconfirmed`, the contact may get it twice."""
        return await self._create(f"/whatsapp/queue/{_escaped(id)}/retry", Job, None, key)

    async def stats(self) -> QueueStats:
        return await self.call("GET", "/whatsapp/queue/stats", QueueStats)

    async def pause(self) -> QueueStats:
        return await self.call("POST", "/whatsapp/queue/pause", QueueStats)

    async def resume(self) -> QueueStats:
        return await self.call("POST", "/whatsapp/queue/resume", QueueStats)

    async def clear(self) -> int:
        return (await self.call("POST", "/whatsapp/queue/clear", Cleared)).cleared

    async def change_queue_settings(self, changes: QueueSettings) -> QueueSettings:
        return await self.call("PATCH", "/whatsapp/settings", QueueSettings, changes)

    async def create_campaign(
        self, campaign: CampaignInput, *, key: str | None = None
    ) -> CampaignReport:
        return await self._create("/whatsapp/campaigns", CampaignReport, campaign, key)

    async def upload_campaign(
        self,
        fields: Mapping[str, str],
        files: Mapping[str, tuple[str, bytes]],
        *,
        key: str | None = None,
        timeout: float = 600,
    ) -> CampaignReport:
        """Posts a campaign's form. `files` has the name and the bytes of `file` and any `media`.

        The answer comes only when the whole list has been read, so it has a `timeout` of its own.
        """
        key = uuid4().hex if key is None else key
        form = {"data": fields, "files": files, "timeout": httpx.Timeout(timeout, connect=10)}
        return await self._request("POST", "/whatsapp/campaigns", CampaignReport, key, {}, **form)

    async def campaigns(self, *, page: int = 1, limit: int = 10) -> Page[CampaignRecord]:
        path = "/whatsapp/campaigns"
        return await self.call("GET", path, Page[CampaignRecord], page=page, limit=limit)

    async def campaign(self, id: str) -> CampaignRecord:
        return await self.call("GET", f"/whatsapp/campaigns/{_escaped(id)}", CampaignRecord)

    async def cancel_campaign(self, id: str) -> CampaignRecord:
        return await self.call("POST", f"/whatsapp/campaigns/{_escaped(id)}/cancel", CampaignRecord)

    # The directory

    async def settings(self) -> TenantSettings:
        return await self.call("GET", "/settings", TenantSettings)

    async def change_settings(self, changes: TenantSettings) -> TenantSettings:
        return await self.call("PATCH", "/settings", TenantSettings, changes)

    async def put_user(self, id: str, user: UserInput) -> UserRecord:
        return await self.call("PUT", f"/users/{_escaped(id)}", UserRecord, user)

    async def put_ticket(self, id: str, ticket: TicketInput) -> TicketRecord:
        return await self.call("PUT", f"/tickets/{_escaped(id)}", TicketRecord, ticket)

    async def delete_ticket(self, id: str) -> TicketRecord:
        return await self.call("DELETE", f"/tickets/{_escaped(id)}", TicketRecord)

    async def ticket_messages(
        self, id: str, *, page: int = 1, limit: int = 10
    ) -> Page[TicketMessage]:
        path = f"/tickets/{_escaped(id)}/messages"
        return await self.call("GET", path, Page[TicketMessage], page=page, limit=limit)

    async def put_account(self, id: str, account: AccountInput) -> AccountRecord:
        return await self.call("PUT", f"/whatsapp/accounts/{_escaped(id)}", AccountRecord, account)


def _escaped(id: str) -> str:
    # An id of dots would otherwise be read as a step in the path.
    return quote(id, safe="").replace(".", "%2E")
