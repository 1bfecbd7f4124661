"""What the host application tells recado: settings, users, tickets and accounts."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, PlainSerializer, StrictBool, StrictInt, model_validator
from pydantic_core import PydanticCustomError

from .answers import PageMeta, Results
from .calendar import Day
from .fields import (
    IGNORES_OTHER_FIELDS,
    Camel,
    CamelRequest,
    Id,
    Label,
    Name,
    Number,
    Text,
    whole_if_it_is,
)
from .gateways import DEFAULT_GATEWAY, Abilities, GatewayId
from .limits import ACCOUNT_MEMBERS, CLOSED_DATES
from .words import ConnectionCause, ConnectionState, HeardBy, Hold, SendType, WebhookState

Policy = Literal["cancel", "send"]
TicketStatus = Literal["open", "resolved"]
PendingLimit = Annotated[StrictInt, Field(ge=0, le=10_000_000)]
Days = Annotated[float, Field(gt=0, le=36_500, strict=True), PlainSerializer(whole_if_it_is)]
OPT_OUT_KEYWORDS = (
    *("STOP", "SAIR", "PARAR", "BAJA"),
    *("PARE", "CANCELAR", "DESCADASTRAR", "UNSUBSCRIBE"),
)


class SchedulingSettings(Camel):
    model_config = ConfigDict(extra="forbid")

    enabled: StrictBool = True
    allow_notes: StrictBool = True
    min_lead_time_minutes: Annotated[StrictInt, Field(ge=0, le=5_000_000)] = 1
    max_horizon_days: Annotated[StrictInt, Field(ge=1, le=36_500)] = 90
    max_pending_per_ticket: PendingLimit = 10
    max_pending_per_agent: PendingLimit = 100
    on_ticket_resolved: Policy = "cancel"
    on_owner_inactive: Policy = "cancel"
    cancelled_system_message: Text | None = None


class TenantSettings(Camel):
    """As a PATCH body, only the fields that are present change."""

    model_config = ConfigDict(extra="forbid")

    timezone: Label | None = Field(default=None, examples=["America/Sao_Paulo"])
    default_country: Label | None = Field(default=None, examples=["BR"])
    opt_out_keywords: Annotated[tuple[Name, ...], Field(max_length=100)] = OPT_OUT_KEYWORDS
    closed_dates: Annotated[tuple[Day, ...], Field(max_length=CLOSED_DATES)] = Field(
        default=(), description="Local days on which the kinds that windows govern are not sent."
    )
    scheduled_messages: SchedulingSettings = Field(default_factory=SchedulingSettings)
    retention_days: Days | None = Field(
        default=None, description="What ended longer ago is deleted. Null: as the operator has set."
    )
    receive_messages: StrictBool = Field(
        default=False, description="What contacts write is stored, and given as `MessageReceived`."
    )


class UserInput(CamelRequest):
    model_config = IGNORES_OTHER_FIELDS

    username: Name
    first_name: Label | None = None
    last_name: Label | None = None
    send_type: SendType = "agent"
    active: StrictBool = True


class UserRecord(UserInput):
    id: str


class TicketInput(CamelRequest):
    model_config = IGNORES_OTHER_FIELDS

    contact_id: Id
    status: TicketStatus = "open"
    account_id: Id | None = None
    number: Number | None = None

    @model_validator(mode="after")
    def _account_needs_number(self) -> Self:
        if self.account_id is not None and self.number is None:
            raise PydanticCustomError(
                "required", "is required on a ticket with an accountId", {"field": "number"}
            )
        return self


class TicketMessage(Camel):
    id: str = Field(alias="_id")
    type: Literal["chat", "note", "system"]
    body: str | None
    author_user_id: str | None
    parent_id: str | None
    created_at: datetime
    gateway_message_id: str | None = None
    media_id: str | None = None
    file_name: str | None = None
    erased: bool = False


class TicketRecord(Camel):
    id: str
    contact_id: str | None
    status: TicketStatus
    account_id: str | None
    number: str | None
    last_message: TicketMessage | None
    erased: bool = False


class AccountInput(CamelRequest):
    gateway: GatewayId = DEFAULT_GATEWAY
    instance: Id = Field(description="Its name at the gateway, or its phone number id.")
    create: StrictBool = Field(default=False, description="Makes the instance if there is none.")
    owner_user_id: Id
    member_user_ids: Annotated[list[Id], Field(max_length=ACCOUNT_MEMBERS)] | None = Field(
        default=None, description="Others who may send on it. Left out, they stay as they are."
    )

    @model_validator(mode="after")
    def _instance_fits_in_a_path(self) -> Self:
        if self.instance in (".", ".."):
            raise PydanticCustomError(
                "reservedId", "must be a name, not a step in a path", {"field": "instance"}
            )
        return self


class TransferInput(CamelRequest):
    owner_user_id: Id


class AccountRecord(Camel):
    id: str
    gateway: str
    instance: str
    abilities: Abilities
    owner_user_id: str
    member_user_ids: list[str]
    connection: ConnectionState
    connection_cause: ConnectionCause | None
    pause_reason: Hold | None
    webhook: WebhookState
    replies_heard_by: HeardBy | None


class AccountList(Results[AccountRecord]):
    meta: PageMeta | None = Field(
        default=None, description="Only with `all=true`.", exclude_if=lambda it: it is None
    )


class AccountWebhook(Camel):
    """What a system that forwards the account's events from the gateway needs."""

    url: str | None
    secret: str
