"""Names a document. The gateway takes its type from the name's extension, whatever it is told."""

import mimetypes
import re
from functools import cache
from urllib.parse import unquote, urlsplit

from recado.domain.gateway import Outgoing

_EXTENSION = re.compile(r"\.[0-9]?[A-Za-z][A-Za-z0-9]{0,7}\Z")
_OFFICE = "application/vnd.openxmlformats-officedocument"
_MISSING_FROM_PYTHON = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".odt": "application/vnd.oasis.opendocument.text",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".odp": "application/vnd.oasis.opendocument.presentation",
    ".ics": "text/calendar",
    ".md": "text/markdown",
    ".ogg": "audio/ogg",
    ".rtf": "application/rtf",
    ".webp": "image/webp",
}


def document_name(outgoing: Outgoing) -> str:
    """The given name, else the URL's, with an extension added where it has no known one."""
    types = _types()
    mime_type = (outgoing.mime_type or "").partition(";")[0].strip()
    declared = None if mime_type == "application/octet-stream" else types.guess_extension(mime_type)
    in_url = unquote(urlsplit(outgoing.media_url or "").path).rpartition("/")[2]
    name = (outgoing.file_name or "").strip() or in_url or "document"
    if _known_extension(name):
        return name
    if extension := declared or _known_extension(in_url):
        return name + extension
    # The gateway knows more extensions than we do, and a phone opens a file by its extension.
    return name if _EXTENSION.search(name) else name + ".bin"


def _known_extension(name: str) -> str | None:
    found = _EXTENSION.search(name)
    return found[0] if found and found[0].lower() in _types().types_map[True] else None


@cache
def _types() -> mimetypes.MimeTypes:
    types = mimetypes.MimeTypes()  # Python's own table, so every host names a file alike.
    for extension, mime_type in _MISSING_FROM_PYTHON.items():
        types.add_type(mime_type, extension)
    return types
