"""What the routes and the command handler work with."""

from dataclasses import dataclass

from recado.runtime.auth import Authenticator
from recado.runtime.loop_turns import LoopTurns
from recado.scheduler_api.admission import Admission
from recado.scheduler_api.settings import Settings
from recado.scheduler_api.spool import Spool
from recado.usecases.accounts.webhooks import Webhooks
from recado.usecases.gateways.definitions import GatewayAdmin
from recado.usecases.gateways.registry import Gateways
from recado.usecases.gateways.templates import TemplateLists
from recado.usecases.media.intake import MediaIntake
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.host_names import HostNames
from recado.usecases.plumbing.sealing import Sealer


@dataclass(frozen=True)
class Wiring:
    settings: Settings
    core: Core
    gateways: Gateways
    definitions: GatewayAdmin
    templates: TemplateLists
    authenticator: Authenticator
    host_names: HostNames
    sealer: Sealer
    media: MediaIntake
    webhooks: Webhooks
    admission: Admission
    turns: LoopTurns
    spool: Spool
