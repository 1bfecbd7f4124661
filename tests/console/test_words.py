import json
import re
from typing import get_args

import pytest

from recado.contracts import words as contract
from recado.contracts.campaigns import CampaignRecord
from recado.contracts.errors import ErrorCode
from recado.contracts.events import EVENTS, MessageEvent, TicketMessageCreated
from recado.contracts.gateways import Provider
from recado.contracts.lists import RejectedReason, WarningCode
from recado.contracts.queue import JobType
from recado.contracts.reasons import Reason
from recado.contracts.templates import HeaderFormat
from recado.scheduler_api.console.serving import STATIC

WORDS = {path.stem: json.loads(path.read_bytes()) for path in (STATIC / "words").iterdir()}
SCRIPTS = "".join(it.read_text() for it in STATIC.rglob("*.js") if "vendor" not in it.parts)
# Nothing that is typed into the console can cause these, or their code says all there is to say.
WORDED_BY_THEIR_CODE = {
    *(
        "unknownField",
        "repeatedField",
        "conflictingValues",
        "wrongType",
        "notAChoice",
        "needsField",
    ),
    *("reservedId", "notJson", "tooManyValues", "nothingToChange"),
    *("invalidForm", "repeatedPart", "textRequired", "objectRequired", "dryRunDiffers"),
    *("mediaRequired", "nulInValue", "webhookOff", "missingPermission"),
    *("requestsPerSecond", "requestsAtOnce"),
    *get_args(contract.ConnectionCause),
}


@pytest.mark.parametrize("language", ["es", "pt"])
def test_each_language_has_the_same_keys_and_placeholders(language):
    def placeholders(words):
        return {key: set(re.findall(r"(?<!{){(\w+)}", text)) for key, text in words.items()}

    assert placeholders(WORDS[language]) == placeholders(WORDS["en"])
    assert all(WORDS[language].values())


def test_every_code_of_the_contract_has_words():
    history = (MessageEvent, TicketMessageCreated)
    codes = {
        "error.{}": get_args(ErrorCode),
        "status.{}": get_args(contract.JobStatus),
        "cancelReason.{}": get_args(contract.CancelReason),
        "failure.{}": get_args(contract.FailureCode),
        "block.{}": get_args(contract.Block),
        "hold.{}.title": get_args(contract.Hold),
        "hold.{}.text": get_args(contract.Hold),
        "connection.{}": get_args(contract.ConnectionState),
        "kind.{}": contract.KINDS,
        "kind.{}.hint": contract.KINDS,
        "content.{}": [*get_args(JobType), *get_args(contract.MediaType), *get_args(HeaderFormat)],
        "notification.{}.title": get_args(contract.NotificationType),
        "notification.{}.text": get_args(contract.NotificationType),
        "campaignStatus.{}": get_args(CampaignRecord.model_fields["status"].annotation),
        "event.{}": [name for name, shape in EVENTS.items() if issubclass(shape, history)],
        "warning.{}": get_args(WarningCode),
        "reason.{}": set(get_args(Reason)) - WORDED_BY_THEIR_CODE,
        "offReason.{}": get_args(contract.EndpointOffReason),
        "origin.{}": get_args(contract.Origin),
        "optOuts.{}": get_args(contract.OptOutSource),
        "campaignPause.{}": get_args(contract.CampaignPauseReason),
        "provider.{}": get_args(Provider),
        "rejected.{}": get_args(RejectedReason),
    }
    assert all(codes.values())
    needed = {key.format(code) for key, group in codes.items() for code in group}
    assert needed - WORDS["en"].keys() == set()


def test_every_key_that_a_script_names_has_words():
    named = set(re.findall(r'\bt\("([\w.]+)"', SCRIPTS))
    named |= {f"reason.{it}" for it in re.findall(r'\brefus(?:al|e)\("(\w+)"', SCRIPTS)}
    assert named
    assert named - WORDS["en"].keys() == set()


def test_an_endpoint_is_offered_every_type_of_event_once():
    offered = re.findall(r'"(\w+)"', (STATIC / "pages/webhooks/event-types.js").read_text())
    assert sorted(offered) == sorted(EVENTS.keys() - {"WebhookEndpointTested"})
