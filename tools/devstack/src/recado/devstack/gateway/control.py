"""Drives a simulated gateway through its control API."""

from datetime import datetime
from typing import Any, Self

import httpx
import msgspec

from recado.devstack.gateway import model
from recado.devstack.gateway.model import Addressing, Call, FaultKind, State, Status


class GatewayControl:
    """An async context manager. An order that the simulator refuses raises ValueError."""

    def __init__(self, url: str) -> None:
        self._http = httpx.AsyncClient(
            base_url=f"{url.rstrip('/')}/sim",
            timeout=30,
            trust_env=False,
            limits=httpx.Limits(keepalive_expiry=2),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def received(self, instance: str | None = None, *, after: int = 0) -> list[Call]:
        """What reached a phone, in order. `after` is the `cursor` of the last call already seen."""
        return await self.calls(instance, after=after, received=True)

    async def calls(
        self, instance: str | None = None, *, after: int = 0, received: bool | None = None
    ) -> list[Call]:
        """Every call to a send route, refused ones too."""
        calls: list[Call] = []
        while True:
            body = await self._get("calls", instance=instance, after=after, received=received)
            page = msgspec.json.decode(body, type=list[Call])
            calls += page
            if len(page) < model.CALLS_PER_PAGE:
                return calls
            after = page[-1].cursor

    async def instances(self) -> dict[str, model.InstanceView]:
        views = msgspec.json.decode(await self._get("instances"), type=list[model.InstanceView])
        return {view.name: view for view in views}

    async def set_state(
        self, instance: str, state: State, *, webhook: bool = True, seconds: float | None = None
    ) -> None:
        await self._post("state", model.StateChange(instance, state, webhook, seconds))

    async def connect(self, instance: str, *, webhook: bool = True) -> None:
        await self.set_state(instance, "open", webhook=webhook)

    async def disconnect(
        self, instance: str, *, webhook: bool = True, seconds: float | None = None
    ) -> None:
        """The link drops, with no `close` event, for `seconds` or until `connect`."""
        await self.set_state(instance, "connecting", webhook=webhook, seconds=seconds)

    async def logout(self, instance: str, *, webhook: bool = True) -> None:
        await self.set_state(instance, "close", webhook=webhook)

    async def fault(
        self,
        kind: FaultKind,
        instance: str | None = None,
        *,
        times: int | None = 1,
        sent: bool = False,
        seconds: float = 1,
        status: int = 502,
        body: Any = None,
        text: str | None = None,
    ) -> None:
        """Spoils the next `times` sends that would have worked, or all of them if None."""
        fault = model.Fault(kind, instance, times, sent, seconds, status, text, body)
        await self._post("faults", fault)

    async def clear_faults(self, instance: str | None = None) -> None:
        await self._post("faults/clear", model.FaultScope(instance))

    async def configure(self, **changes: Any) -> None:
        """Changes fields of `model.Settings`, for all instances."""
        await self._post("settings", changes)

    async def configure_instance(self, instance: str, **changes: Any) -> None:
        """Changes fields of `model.InstanceChange`."""
        await self._post("instances", {"instance": instance, **changes})

    async def outage(self, seconds: float) -> None:
        """Closes the port for a while, for this control API too."""
        await self._post("outage", model.Outage(seconds))

    async def not_on_whatsapp(self, number: str) -> None:
        await self._post("numbers", model.Number(number, exists=False))

    async def true_jid(self, number: str) -> None:
        """WhatsApp knows the number in this form, with or without its extra digit."""
        await self._post("numbers", model.Number(number))

    async def inbound(
        self,
        instance: str,
        number: str,
        text: str,
        *,
        addressing: Addressing = "phone",
        at: datetime | None = None,
        from_me: bool = False,
        group: str | None = None,
        quoted_id: str | None = None,
        message: dict[str, Any] | None = None,
    ) -> str:
        """A contact writes. Returns the message's id."""
        timestamp = int(at.timestamp()) if at else None
        order = model.ContactMessage(
            instance, number, text, addressing, timestamp, from_me, group, quoted_id, message
        )
        return msgspec.json.decode(await self._post("inbound", order), type=model.Reply).gateway_id

    async def receipt(
        self,
        instance: str,
        gateway_id: str,
        status: Status = "DELIVERY_ACK",
        *,
        by_lid: bool = False,
    ) -> None:
        await self._post("receipts", model.ReceiptOrder(instance, gateway_id, status, by_lid))

    async def _get(self, path: str, **query: Any) -> bytes:
        given = {name: value for name, value in query.items() if value is not None}
        return _body(await self._http.get(path, params=given))

    async def _post(self, path: str, order: Any) -> bytes:
        return _body(await self._http.post(path, json=msgspec.to_builtins(order)))


def _body(response: httpx.Response) -> bytes:
    if response.status_code == 400:
        raise ValueError(response.json()["error"])
    return response.raise_for_status().content
