"""Campaigns, from recipients or from a file."""

from collections.abc import AsyncGenerator, Mapping

import httpx

from ...contracts.answers import Page
from ...contracts.campaigns import CampaignInput, CampaignRecord, CampaignReport, CampaignRetried
from ..calls import Calls, Moment, escaped, given_or_new

_PATH = "/whatsapp/campaigns"


class CampaignRoutes(Calls):
    async def create_campaign(
        self, campaign: CampaignInput, *, dry_run: bool = False, key: str | None = None
    ) -> CampaignReport:
        query = {"account_id": campaign.account_id, "dry_run": dry_run or None}
        return await self._post_once(_PATH, CampaignReport, campaign, key, **query)

    async def upload_campaign(
        self,
        fields: Mapping[str, str],
        files: Mapping[str, tuple[str, bytes]],
        *,
        dry_run: bool = False,
        key: str | None = None,
        timeout: float = 600,
    ) -> CampaignReport:
        """Posts a campaign's form. `files` has the name and the bytes of `file` and any `media`.

        The answer comes only when the whole list has been read, so it has a `timeout` of its own.
        """
        query = {"account_id": fields.get("account_id") or None, "dry_run": dry_run or None}
        form = {"data": fields, "files": files, "timeout": httpx.Timeout(timeout, connect=10)}
        return await self._request("POST", _PATH, CampaignReport, given_or_new(key), query, **form)

    async def campaigns(
        self, *, account_id: str | None = None, page: int = 1, limit: int = 10
    ) -> Page[CampaignRecord]:
        shape = Page[CampaignRecord]
        return await self.call("GET", _PATH, shape, account_id=account_id, page=page, limit=limit)

    async def campaign(self, id: str) -> CampaignRecord:
        return await self.call("GET", f"{_PATH}/{escaped(id)}", CampaignRecord)

    async def pause_campaign(self, id: str, *, until: Moment | None = None) -> CampaignRecord:
        return await self.call("POST", f"{_PATH}/{escaped(id)}/pause", CampaignRecord, until=until)

    async def resume_campaign(self, id: str) -> CampaignRecord:
        return await self.call("POST", f"{_PATH}/{escaped(id)}/resume", CampaignRecord)

    async def cancel_campaign(self, id: str) -> CampaignRecord:
        return await self.call("POST", f"{_PATH}/{escaped(id)}/cancel", CampaignRecord)

    async def retry_campaign(
        self,
        id: str,
        *,
        include_unconfirmed: bool = False,
        account_id: str | None = None,
        key: str | None = None,
    ) -> CampaignRetried:
        """Sends its failed jobs again. A contact may get an unconfirmed one twice."""
        path = f"{_PATH}/{escaped(id)}/retry"
        query = {"include_unconfirmed": include_unconfirmed or None, "account_id": account_id}
        return await self._post_once(path, CampaignRetried, None, key, **query)

    def download_results(self, id: str) -> AsyncGenerator[bytes]:
        """The campaign's results.csv, in pieces."""
        return self._download(f"{_PATH}/{escaped(id)}/results.csv")

    def download_rejected(self, id: str) -> AsyncGenerator[bytes]:
        """The campaign's rejected.csv, in pieces."""
        return self._download(f"{_PATH}/{escaped(id)}/rejected.csv")
