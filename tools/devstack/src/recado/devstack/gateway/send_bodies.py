"""Checks the body of a send as the gateway does, and notes what it holds."""

import base64
import hashlib
import mimetypes
import re

from recado.devstack.gateway.model import Call, Media
from recado.devstack.gateway.wire import Rejection
from recado.devstack.gateway.world import Json

_REQUIRED = {"sendText": ("text",), "sendMedia": ("mediatype",), "sendWhatsAppAudio": ()}
_TYPES: dict[str, type] = {
    **dict.fromkeys(("text", "media", "audio", "caption", "fileName", "mimetype"), str),
    **dict.fromkeys(("linkPreview", "mentionsEveryOne", "encoding"), bool),
    "delay": int,
    "quoted": dict,
    "mentioned": list,
}
# ffmpeg's output has these sizes for a file with no sound, and for an MP4 whose index comes last.
EMPTY_VOICE_NOTE_SIZES = (0, 121)
_LONGEST_URL = 2084
_URL_WITH_DOTTED_HOST = re.compile(r"https?://[^/?#\s.]+\.[^/?#\s]+([/?#]\S*)?")


def read_send(route: str, fields: Json, call: Call) -> None:
    if not isinstance(fields.get("number", ""), str):
        raise Rejection(400, [["Invalid format"]])
    call.number = fields.get("number", "")
    if problems := _schema_problems(route, fields):
        raise Rejection(400, [problems])
    if route == "sendText":
        call.text = fields["text"]
        if not call.text.strip():
            raise Rejection(400, ["Text is required"])
    elif route == "sendMedia":
        call.type, call.text = fields["mediatype"], fields.get("caption", "")
        call.media = _media(call.type, fields.get("media", ""), fields)
    else:
        call.type = "audio"
        voice = {"mimetype": "audio/ogg; codecs=opus"}
        call.media = _media("voice note", fields.get("audio", ""), voice)


def _schema_problems(route: str, fields: Json) -> list[str]:
    required = ("number", *_REQUIRED[route])
    problems = [f'instance requires property "{name}"' for name in required if name not in fields]
    problems += [
        f"{name} is not of the right type"
        for name, value in fields.items()
        if not isinstance(value, _TYPES.get(name, object))
    ]
    if fields.get("mediatype", "image") not in ("image", "video", "document", "audio"):
        problems.append("mediatype is not one of enum values: image,document,video,audio")
    match fields:
        case {"quoted": {"key": {"id": str()}}}:
            pass
        case {"quoted": _}:
            problems.append('quoted.key requires property "id"')
    return problems


def _media(form: str, source: str, fields: Json) -> Media:
    name = fields.get("fileName")
    mime_type = (mimetypes.guess_type(name)[0] or "false") if name else fields.get("mimetype")
    if form == "image":
        mime_type = "image/jpeg"
    if len(source) <= _LONGEST_URL and _URL_WITH_DOTTED_HOST.fullmatch(source):
        return Media(source, None, None, mime_type, name)  # The simulator never fetches a URL.
    try:
        content = base64.b64decode(source, validate=True)
    except ValueError:
        content = b""
    if not content:
        raise Rejection(400, ["Owned media must be a url or base64"])
    if form == "document" and not name:
        raise Rejection(400, ["For base64 the file name must be informed."])
    size = _converted_size(content) if form == "voice note" else len(content)
    return Media(
        None, size, hashlib.sha256(content).hexdigest(), mime_type, name, form == "voice note"
    )


def _converted_size(content: bytes) -> int:
    """The gateway pipes a voice note through ffmpeg, and sends whatever comes out."""
    if content.lstrip().startswith(b"<"):
        return EMPTY_VOICE_NOTE_SIZES[0]
    if content[4:8] == b"ftyp" and not 0 <= content.find(b"moov") < content.find(b"mdat"):
        return EMPTY_VOICE_NOTE_SIZES[1]
    return len(content)
