"""Drives a simulated gateway through its control API."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Self

import httpx
import msgspec

from recado.devstack.gateway import model
from recado.devstack.gateway.cloud import orders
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

    async def scan(self, instance: str, *, webhook: bool = True) -> None:
        """The phone scans the QR code that the instance shows, or types its pairing code."""
        await self._post("scan", model.Scan(instance, webhook))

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
        code: int | None = None,
        later: bool = False,
    ) -> None:
        """Spoils the next `times` sends that would have worked, or all of them if None."""
        fault = model.Fault(kind, instance, times, sent, seconds, status, text, body, code, later)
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
        button: str | None = None,
    ) -> str:
        """A contact writes. Returns the message's id."""
        timestamp = int(at.timestamp()) if at else None
        order = model.ContactMessage(
            instance,
            number,
            text,
            addressing,
            timestamp,
            from_me,
            group,
            quoted_id,
            message,
            button,
        )
        return msgspec.json.decode(await self._post("inbound", order), type=model.Reply).gateway_id

    async def receipt(
        self,
        instance: str,
        gateway_id: str,
        status: Status = "DELIVERY_ACK",
        *,
        by_lid: bool = False,
        code: int | None = None,
    ) -> None:
        await self._post("receipts", model.ReceiptOrder(instance, gateway_id, status, by_lid, code))

    async def cloud_business(
        self,
        business_account_id: str,
        *,
        access_token: str | None = None,
        app_secret: str | None = None,
        numbers: Sequence[str] = (),
        webhook_url: str | None = None,
        verify_token: str | None = None,
        subscribed: bool | None = None,
    ) -> orders.BusinessView:
        """Makes or changes a business account. What is left out stays, and `numbers` are added."""
        order = orders.BusinessChange(
            business_account_id,
            access_token,
            app_secret,
            list(numbers),
            webhook_url,
            verify_token,
            subscribed,
        )
        body = await self._post("cloud/businesses", order)
        return msgspec.json.decode(body, type=orders.BusinessView)

    async def add_template(
        self,
        business_account_id: str,
        name: str,
        components: str | list[dict[str, Any]],
        *,
        language: str = "pt_BR",
        category: orders.Category = "UTILITY",
        status: orders.TemplateStatus = "APPROVED",
    ) -> None:
        """Adds or replaces a template. `components` is a body's text, or a list as Meta's."""
        if isinstance(components, str):
            components = [{"type": "BODY", "text": components}]
        order = orders.NewTemplate(
            business_account_id, name, components, language, category, status
        )
        await self._post("cloud/templates", order)

    async def set_template_status(
        self,
        business_account_id: str,
        name: str,
        status: orders.TemplateEvent,
        *,
        language: str | None = None,
        reason: str = "NONE",
        webhook: bool = True,
        hyphenated: bool = False,
    ) -> None:
        """Changes the template in one language, or in all of them."""
        order = orders.Review(
            business_account_id, name, status, language, reason, webhook, hyphenated
        )
        await self._post("cloud/template-status", order)

    async def account_update(self, business_account_id: str, event: str, **details: Any) -> None:
        order = orders.AccountUpdate(business_account_id, event, details)
        await self._post("cloud/account-update", order)

    async def open_window(self, instance: str, number: str) -> None:
        """Opens a contact's 24 hours, with no webhook."""
        await self._post("cloud/window", orders.WindowChange(instance, number, open=True))

    async def close_window(self, instance: str, number: str) -> None:
        await self._post("cloud/window", orders.WindowChange(instance, number, open=False))

    async def user_preferences(
        self,
        instance: str,
        number: str,
        value: Literal["stop", "resume"],
        *,
        addressing: Addressing = "phone",
        webhook: bool = True,
    ) -> None:
        """A contact stops or resumes marketing messages."""
        order = orders.Preference(instance, number, value, addressing, webhook)
        await self._post("cloud/preferences", order)

    async def _get(self, path: str, **query: Any) -> bytes:
        given = {name: value for name, value in query.items() if value is not None}
        return _body(await self._http.get(path, params=given))

    async def _post(self, path: str, order: Any) -> bytes:
        return _body(await self._http.post(path, json=msgspec.to_builtins(order)))


def _body(response: httpx.Response) -> bytes:
    if response.status_code == 400:
        raise ValueError(response.json()["error"])
    return response.raise_for_status().content
