"""The texts, media, audio and templates on an account's queue."""

from collections.abc import AsyncGenerator
from typing import Literal

from ...contracts.answers import HistoryEntry, Page, Results
from ...contracts.queue import AudioInput, Job, JobEdit, JobInput, MediaInput, TemplateInput
from ...contracts.templates import TemplateRecord
from ...contracts.words import JobStatus, Kind
from ..calls import Calls, escaped

_ROUTES = {MediaInput: "media", AudioInput: "audio", TemplateInput: "template"}


class JobRoutes(Calls):
    async def send(self, job: JobInput, *, key: str | None = None) -> Job:
        route = next((name for kind, name in _ROUTES.items() if isinstance(job, kind)), "message")
        path = f"/whatsapp/send-{route}"
        return await self._post_once(path, Job, job, key, account_id=job.account_id)

    async def templates(
        self, *, account_id: str | None = None, ticket_id: str | None = None
    ) -> list[TemplateRecord]:
        """Those of an account, or of a ticket's account."""
        path, shape = "/whatsapp/templates", Results[TemplateRecord]
        listed = await self.call("GET", path, shape, account_id=account_id, ticket_id=ticket_id)
        return listed.results

    async def job(self, id: str) -> Job:
        return await self.call("GET", f"/whatsapp/queue/{escaped(id)}", Job)

    async def jobs(
        self,
        *,
        status: JobStatus | Literal["waiting", "open"] | None = None,
        number: str | None = None,
        kind: Kind | None = None,
        campaign_id: str | None = None,
        search: str | None = None,
        account_id: str | None = None,
        page: int = 1,
        limit: int = 10,
    ) -> Page[Job]:
        """Give a whole `number` in any form, or some of its digits as `search`."""
        return await self.call(
            "GET",
            "/whatsapp/queue",
            Page[Job],
            status=status,
            number=number,
            kind=kind,
            campaign_id=campaign_id,
            search=search,
            account_id=account_id,
            page=page,
            limit=limit,
        )

    async def edit_job(self, id: str, changes: JobEdit) -> Job:
        return await self.call("PATCH", f"/whatsapp/queue/{escaped(id)}", Job, changes)

    async def cancel_job(self, id: str, *, series: bool = False) -> Job:
        """With `series`, it ends the series even if this occurrence has already left."""
        path = f"/whatsapp/queue/{escaped(id)}"
        return await self.call("DELETE", path, Job, series=series or None)

    async def retry_job(
        self, id: str, *, account_id: str | None = None, key: str | None = None
    ) -> Job:
        """Sends a failed job again. If it is `unconfirmed`, the contact may get it twice."""
        path = f"/whatsapp/queue/{escaped(id)}/retry"
        return await self._post_once(path, Job, None, key, account_id=account_id)

    async def job_history(self, id: str) -> list[HistoryEntry]:
        path = f"/whatsapp/queue/{escaped(id)}/history"
        return (await self.call("GET", path, Results[HistoryEntry])).results

    def download_media(self, id: str) -> AsyncGenerator[bytes]:
        """The file that was uploaded with a job, in pieces."""
        return self._download(f"/whatsapp/queue/{escaped(id)}/media")
