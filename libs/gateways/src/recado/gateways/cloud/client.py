"""The client of Meta's WhatsApp Cloud API."""

from recado.domain.gateway import Abilities
from recado.gateways.undefined import Undefined

GRAPH_API = "https://graph.facebook.com/v25.0"


class Cloud(Undefined):
    abilities = Abilities(
        history=False,
        connection_check=False,
        templates=True,
        pairing=False,
        several_calls=True,
        longest_text=4096,
    )

    def __init__(self, url: str, access_token: str, app_secret: str, business_id: str) -> None:
        super().__init__("This release cannot send through the Cloud API yet.")
