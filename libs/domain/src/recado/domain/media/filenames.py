"""Names a document. The gateway takes its type from the name's extension, whatever it is told."""

import mimetypes
import re
from functools import cache
from urllib.parse import unquote, urlsplit

_EXTENSION = re.compile(r"\.[0-9]?[A-Za-z][A-Za-z0-9]{0,7}\Z")
# A URL that ends so names the program that serves the file.
_SCRIPTS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi")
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


def document_name(
    given: str | None, declared_type: str | None, url: str | None, found_type: str | None = None
) -> str:
    """The given name, else the URL's, with an extension added where it has no known one."""
    in_url = unquote(urlsplit(url or "").path).rpartition("/")[2]
    name = (given or "").strip() or in_url or "document"
    if _known_extension(name):
        return name
    if extension := _extension_of(declared_type) or _known_extension(in_url):
        return name + extension
    # The gateway knows more extensions than we do, and a phone opens a file by its extension.
    if _EXTENSION.search(name) and not name.lower().endswith(_SCRIPTS):
        return name
    return name + (_extension_of(found_type) or ".bin")


def _extension_of(mime_type: str | None) -> str | None:
    bare = (mime_type or "").partition(";")[0].strip()
    return None if bare == "application/octet-stream" else _types().guess_extension(bare)


def _known_extension(name: str) -> str | None:
    found = _EXTENSION.search(name)
    return found[0] if found and found[0].lower() in _types().types_map[True] else None


@cache
def _types() -> mimetypes.MimeTypes:
    types = mimetypes.MimeTypes()  # Python's own table, so every host names a file alike.
    for extension, mime_type in _MISSING_FROM_PYTHON.items():
        types.add_type(mime_type, extension)
    return types
