"""The closed sets of values that several shapes share."""

from typing import Literal, get_args

Origin = Literal["scheduled", "job"]
Status = Literal["pending", "processing", "sent", "cancelled", "failed"]
JobStatus = Literal[Status, "paused"]
Kind = Literal["individual", "marketing", "remarketing", "due_notice", "urgent"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MediaType = Literal["image", "video", "document"]
SendType = Literal["user", "agent"]
MessageType = Literal["chat", "note"]

CancelReason = Literal[
    "agent",
    "supervisor",
    "owner_inactive",
    "ticket_resolved",
    "ticket_deleted",
    "feature_disabled",
    "recipient_changed",
    "account_removed",
    "expired",
    "contact_replied",
    "opted_out",
    "contact_erased",
    "previous_not_sent",
]

Hold = Literal[
    "recovering",
    "operator",
    "manual",
    "failing",
    "disabled",
    "unsupported_instance",
    "disconnected",
    "gateway_unreachable",
]
HOLDS_BY_PRECEDENCE: tuple[Hold, ...] = get_args(Hold)
Pause = Literal[Hold, "campaign_paused"]
# Why one message has stepped aside, so that others can go on.
Deferral = Literal["retry", "fetching_media", "earlier_message", "pair_limit"]
Block = Literal[
    "previous",
    Pause,
    "replies_unheard",
    "window",
    "cap",
    "awaiting_replies",
    Deferral,
    "unknown_outcome",
    "rate_limited",
    "awaiting_commands",
]

ConnectionState = Literal["unknown", "open", "closed", "unreachable"]
# Why a connection is not open. The first makes it `closed`, and the others `unreachable`.
ConnectionCause = Literal[
    "disconnected",
    "gateway_unreachable",
    "key_refused",
    "unlicensed",
    "not_a_gateway",
    "instance_not_found",
    "gateway_undefined",
    "not_set_up",
    "restricted",
]
FailureCode = Literal[
    "not_on_whatsapp",
    "refused",
    "media_unavailable",
    "empty_audio",
    "gateway_error",
    "unknown_outcome",
    "not_called",
    "window_closed",
    "template_unavailable",
    "template_mismatch",
    "marketing_limit",
    "opted_out",
    "rate_limited",
    "unsupported",
    ConnectionCause,
]
# Why a message is paused, or why its last attempt failed.
MessageErrorCode = Literal[FailureCode, Pause]
HeardBy = Literal["history", "webhook", "host"]
# Whose webhook an instance has: `off` while recado registers none, `pending` until it has looked.
WebhookState = Literal["off", "pending", "recado", "other"]
AccountNotificationType = Literal[
    "whatsapp_disconnected",
    "whatsapp_reconnected",
    "whatsapp_failing",
    "gateway_unreachable",
    "unsupported_instance",
    "replies_unheard",
    "scheduled_message_failed",
]
UserNotificationType = Literal[
    "message_cancelled", "campaign_cancelled", "campaign_paused", "webhook_endpoint_off"
]
NotificationType = Literal[AccountNotificationType, UserNotificationType]
# What a contact has sent. `button` is a tap on a button or on a list's row.
IncomingType = Literal[
    "text", "button", MediaType, "audio", "sticker", "location", "contact", "other"
]
# `gone` is an answer of 410, and `failing` three days without a success.
EndpointOffReason = Literal["manual", "gone", "failing"]
# `whatsapp` is the contact's own choice in WhatsApp's settings.
OptOutSource = Literal["keyword", "manual", "whatsapp"]
# Why recado has paused a campaign by itself.
CampaignPauseReason = Literal["template_unavailable"]
