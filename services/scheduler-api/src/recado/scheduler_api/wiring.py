"""What the routes and the command handler work with."""

import asyncio
from dataclasses import dataclass, field

from recado.evolution.client import Gateway
from recado.runtime.auth import Authenticator
from recado.scheduler_api.settings import Settings
from recado.usecases.core import Core
from recado.usecases.media import MediaDesk
from recado.usecases.webhooks import Webhooks

# Each holds a connection and up to a few hundred MB while it is taken in.
CAMPAIGNS_AT_ONCE = 2


@dataclass(frozen=True)
class Wiring:
    settings: Settings
    core: Core
    gateway: Gateway
    authenticator: Authenticator
    media: MediaDesk
    webhooks: Webhooks
    campaign_slots: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(CAMPAIGNS_AT_ONCE)
    )
