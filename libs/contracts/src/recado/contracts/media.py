"""Files that are uploaded once, and then named by messages."""

from .fields import Snake

MEDIA_ID = "The id that `POST /media` gave the caller."


class MediaRecord(Snake):
    id: str
    size: int
    mime_type: str
    file_name: str | None
