"""What a message's file is, judged by its first bytes, and how it is handed to the gateway."""

from datetime import datetime

import filetype

from recado.domain.contents import Media
from recado.domain.events import SentFile
from recado.domain.media.filenames import document_name
from recado.domain.messages.message import Message
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.stored import Stored

HEAD_BYTES = 8192
# Browsers and phones record sound in these as well as in the audio types.
_RECORDING_CONTAINERS = (
    "video/mp4",
    "video/webm",
    "video/3gpp",
    "video/x-matroska",
    "video/x-ms-wmv",
)
_AUDIO_UNKNOWN_TO_FILETYPE = (b"#!AMR", b"caff")


class Download(Stored, frozen=True):
    """What fetching a media URL gave: a file, or the sentence that says why not."""

    keep_until: datetime
    campaign_id: str | None = None
    file: SentFile | None = None
    error: str | None = None


def download_id(message: Message) -> str:
    """The rows of a campaign share one download for each time that it recurs."""
    if message.campaign_id is None:
        return f"m/{message.id}"
    return f"c/{message.campaign_id}/{message.series.occurrence if message.series else 1}"


def type_of(head: bytes) -> str | None:
    mime_type: str | None = filetype.guess_mime(head[:HEAD_BYTES])
    return mime_type


def is_audio(head: bytes) -> bool:
    mime_type = type_of(head)
    if mime_type is not None:
        return mime_type in _RECORDING_CONTAINERS or (
            mime_type.startswith("audio/") and mime_type != "audio/midi"
        )
    # An MP3 needs no header: its first frame begins with eleven set bits. FF FE is UTF-16 text.
    is_mpeg_frame = b"\xff\xe0" <= head[:2] < b"\xff\xfe"
    return is_mpeg_frame or head.startswith(_AUDIO_UNKNOWN_TO_FILETYPE)


def not_audio(field: str) -> Refusal:
    complaint = "the file is not audio. Give a recording, such as Ogg, MP3, M4A or WAV."
    return wrong_field(field, complaint, "notAudio")


def mime_type_of(media: Media, file: SentFile) -> str | None:
    return media.mime_type or file.found_type


def name_of(media: Media, file: SentFile) -> str | None:
    """Only a document has one. The caller's word and the URL win over what the bytes say."""
    if media.type != "document":
        return None
    return document_name(media.file_name, media.mime_type, media.url, file.found_type)


def fault_of_fetched(media: Media, head: bytes, served_as: str) -> str | None:
    """Why what a URL gave cannot be the file that was meant, if it cannot."""
    if not head:
        return "it is empty"
    if media.type == "audio" and not is_audio(head):
        return "it is not audio"
    # A link that has expired or needs a login often answers 200 with a page that says so.
    is_page = served_as == "text/html" and head.lstrip().lower().startswith(
        (b"<!doctype", b"<html")
    )
    name = document_name(media.file_name, media.mime_type, media.url)
    if is_page and not (media.type == "document" and name.lower().endswith((".html", ".htm"))):
        return "it is a web page"
    return None
