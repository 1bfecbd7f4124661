"""The shapes of the control API that only the Cloud API has."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from recado.devstack.gateway.model import Addressing, Name, Order

Id = Annotated[str, Meta(pattern=r"^[^/]+$")]
Category = Literal["MARKETING", "UTILITY", "AUTHENTICATION"]
TemplateStatus = Literal[
    "APPROVED",
    "PENDING",
    "REJECTED",
    "PAUSED",
    "DISABLED",
    "IN_APPEAL",
    "PENDING_DELETION",
    "DELETED",
    "ARCHIVED",
    "LIMIT_EXCEEDED",
]
TemplateEvent = Literal[TemplateStatus, "FLAGGED", "REINSTATED", "LOCKED"]


class BusinessChange(Order):
    """A field that is left out keeps its value."""

    business_account_id: Id
    access_token: Name | None = None
    app_secret: Name | None = None
    numbers: list[Id] = field(default_factory=list)
    webhook_url: Name | None = None
    verify_token: str | None = None
    subscribed: bool | None = None  # By default, giving a `webhook_url` subscribes the app.


class BusinessView(Struct):
    business_account_id: str
    numbers: dict[str, str]  # This maps a phone number id to the number's digits.
    subscribed: bool
    webhook_url: str | None
    override_url: str | None


class NewTemplate(Order):
    business_account_id: Id
    name: Annotated[str, Meta(pattern=r"^[a-z0-9_]{1,512}$")]
    components: list[dict[str, Any]]
    language: Name = "pt_BR"
    category: Category = "UTILITY"
    status: TemplateStatus = "APPROVED"


class Review(Order):
    business_account_id: Id
    name: Name
    status: TemplateEvent
    language: Name | None = None  # None means every language.
    reason: str = "NONE"
    webhook: bool = True
    hyphenated: bool = False  # The webhook names the language as `pt-BR`, as Meta's may.


class AccountUpdate(Order):
    business_account_id: Id
    event: Name
    details: dict[str, Any] = field(default_factory=dict)


class WindowChange(Order):
    instance: Name
    number: Name
    open: bool


class Preference(Order):
    instance: Name
    number: Name
    value: Literal["stop", "resume"]
    addressing: Addressing = "phone"
    webhook: bool = True
