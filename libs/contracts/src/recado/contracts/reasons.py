"""Which of its causes a refusal has, where its code covers several. `params` has the figures."""

from typing import Literal

from .lists import ListReason
from .words import ConnectionCause

# With these, the param `field` names the field, query parameter or header at fault.
FieldReason = Literal[
    "required",
    "unknownField",
    "repeatedField",
    "conflictingValues",
    "wrongType",
    "wrongFormat",
    "invalidValue",
    "notAChoice",
    "blank",
    "notText",
    "tooShort",
    "tooLong",
    "tooDeep",
    "belowLeast",
    "aboveMost",
    "needsField",
    "unknownZone",
    "unknownCountry",
    "reservedId",
    "notOnWhatsAppTicket",
    "unsupportedInstance",
]
TimeReason = Literal[
    "notATime",
    "dateAlone",
    "noSuchTime",
    "yearOutOfRange",
    "skippedTime",
    "repeatedTime",
    "beforeSending",
    "noZone",
    "zoneInUse",
]
MediaReason = Literal[
    "malformedUrl",
    "hostNotPublic",
    "notUrlOrBase64",
    "emptyFile",
    "notAudio",
    "mediaTooLarge",
    "unknownMedia",
]
TemplateReason = Literal[
    "noTemplates",
    "unknownTemplate",
    "templateNotApproved",
    "wrongParameters",
    "wrongHeader",
    "wrongButtons",
    "notOneLine",
]
RequestReason = Literal[
    "notJson",
    "cutShort",
    "requestTooLarge",
    "tooManyValues",
    "nothingToChange",
    "missingPermission",
    "contactToken",
    "authorInactive",
    "campaignCancelled",
    "contactErased",
    "webhookOff",
    "ownerOnly",
    "noSecretsKey",
    "endpointOff",
    "beforeRetention",
    "beforeRecovery",
    "noPairing",
    "hasAccounts",
    "otherProvider",
    "otherTenants",
    "unknownPrevious",
    "longSequence",
    "hasNoText",
]
# With these, `retry_after` has the seconds of the Retry-After header.
LimitReason = Literal[
    "requestsPerSecond",
    "requestsAtOnce",
    "storedMedia",
    "textPerDay",
    "openCampaigns",
    "webhookEndpoints",
]
Reason = Literal[
    FieldReason,
    TimeReason,
    MediaReason,
    TemplateReason,
    RequestReason,
    LimitReason,
    ListReason,
    ConnectionCause,
]
Params = dict[str, str | int | float | list[str]]
