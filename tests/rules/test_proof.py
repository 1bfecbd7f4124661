from datetime import UTC, datetime, timedelta

import pytest

from recado.domain.contents import Content, Media, MessageContent
from recado.domain.events import SentFile
from recado.domain.gateway import GatewayRecord
from recado.domain.messages.message import Message
from recado.domain.messages.proof import look_alikes
from recado.domain.messages.targets import NumberTarget
from recado.domain.policy import SendPolicy

CLAIMED = datetime(2030, 1, 7, 12, tzinfo=UTC)
CONTACT = "12025550101@s.whatsapp.net"


def is_proof(form, *, after, **file):
    media = None if form == "text" else Media(type=form, file_name="invoice.pdf")
    content = Content(1, MessageContent(address=CONTACT, media=media))
    message = Message(
        *("1", "ana", content, NumberTarget(), CLAIMED, 1, CLAIMED, CLAIMED, (1,)),
        form=form,
        sent_file=media and SentFile(sha256="aa", size=1),
    )
    seen = GatewayRecord("3EB0", (CONTACT,), form, "", CLAIMED + timedelta(seconds=after), **file)
    return look_alikes(message, CLAIMED, [seen], SendPolicy()) == [seen]


@pytest.mark.parametrize(("after", "expected"), [(-1, False), (0, True), (300, True), (301, False)])
def test_proof_is_bounded_in_time(after, expected):
    assert is_proof("text", after=after) == expected


def test_a_document_must_have_the_same_name_and_bytes():
    assert is_proof("document", after=100, file_name="invoice.pdf", file_sha256="aa")
    assert not is_proof("document", after=1, file_name="menu.docx")
    assert not is_proof("document", after=1, file_name="invoice.pdf", file_sha256="bb")


def test_a_file_that_cannot_be_compared_must_be_from_within_the_calls_timeout():
    assert is_proof("image", after=90)
    assert not is_proof("image", after=100)
