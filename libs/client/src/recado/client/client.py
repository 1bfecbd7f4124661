"""The client's options and connections. Its methods are in `routes`, by subject."""

from typing import Self

import httpx

from .events import EventStream
from .routes.accounts import AccountRoutes
from .routes.campaigns import CampaignRoutes
from .routes.contacts import ContactRoutes
from .routes.directory import DirectoryRoutes
from .routes.endpoints import EndpointRoutes
from .routes.feed import FeedRoutes
from .routes.gateways import GatewayRoutes
from .routes.jobs import JobRoutes
from .routes.media import MediaRoutes
from .routes.notifications import NotificationRoutes
from .routes.queue import QueueRoutes
from .routes.scheduled import ScheduledRoutes
from .routes.supervision import SupervisionRoutes
from .tokens import Tokens, TokenSource
from .transport import Transport


class Client(
    ScheduledRoutes,
    JobRoutes,
    MediaRoutes,
    QueueRoutes,
    CampaignRoutes,
    DirectoryRoutes,
    AccountRoutes,
    GatewayRoutes,
    ContactRoutes,
    NotificationRoutes,
    SupervisionRoutes,
    FeedRoutes,
    EndpointRoutes,
):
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
        self._attempts = attempts
        self._tokens = Tokens(token)
        self._http = httpx.AsyncClient(
            base_url=f"{url}/api/v1", timeout=timeout, trust_env=trust_env
        )
        super().__init__(Transport(self._http, self._tokens, attempts), account_id)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.aclose()

    def events(self, after: int | None = None) -> EventStream:
        """The caller's frames from when the stream is entered, or from after that `seq`."""
        return EventStream(self._socket_url, self._tokens, after, self._attempts)
