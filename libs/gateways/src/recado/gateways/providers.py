"""The adapter of each provider, and the address of its webhook. Nothing else imports an adapter."""

from recado.contracts.gateways import DEFAULT_GATEWAY, GatewayInput, Provider
from recado.domain.gateway import Abilities
from recado.gateways.cloud import webhooks as cloud_webhooks
from recado.gateways.cloud.client import GRAPH_API, Cloud
from recado.gateways.events import InstanceEvents, SignedEvents
from recado.gateways.evolution import webhooks as evolution_webhooks
from recado.gateways.evolution.client import Evolution
from recado.gateways.interface import Gateway

# The provider of the gateway that the operator's variables define.
DEFAULT_PROVIDER: Provider = "evolution"
WEBHOOKS = "/webhooks"
DEFAULT_WEBHOOK_PATH = f"{WEBHOOKS}/{DEFAULT_PROVIDER}"
ABILITIES: dict[Provider, Abilities] = {"evolution": Evolution.abilities, "cloud": Cloud.abilities}
EVENTS: dict[Provider, type[InstanceEvents | SignedEvents]] = {
    "evolution": evolution_webhooks.Events,
    "cloud": cloud_webhooks.Events,
}


def open_gateway(it: GatewayInput) -> Gateway:
    """Raises `NoCertificates`."""
    match it.provider:
        case "evolution":
            return Evolution(url_of(it), it.key or "")
        case "cloud":
            token, secret = it.access_token or "", it.app_secret or ""
            return Cloud(url_of(it), token, secret, it.business_account_id or "")


def url_of(it: GatewayInput) -> str:
    return it.url or GRAPH_API


def webhook_path(provider: Provider, gateway_id: str) -> str:
    if (provider, gateway_id) == (DEFAULT_PROVIDER, DEFAULT_GATEWAY):
        return DEFAULT_WEBHOOK_PATH
    return f"{WEBHOOKS}/{provider}/{gateway_id}"


def webhook_url(default_url: str | None, provider: Provider, gateway_id: str) -> str | None:
    """`default_url` is the default gateway's, which a proxy may have given another path."""
    if default_url is None or webhook_path(provider, gateway_id) == DEFAULT_WEBHOOK_PATH:
        return default_url
    address, mark, query = default_url.partition("?")
    if provider == DEFAULT_PROVIDER:
        return f"{address.rstrip('/')}/{gateway_id}{mark}{query}"
    if not address.endswith(DEFAULT_WEBHOOK_PATH):
        return None
    return address.removesuffix(DEFAULT_WEBHOOK_PATH) + webhook_path(provider, gateway_id)
