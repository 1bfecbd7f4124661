"""An async client of recado's REST API and socket. Its shapes are those of `recado.contracts`."""

from recado.client.client import Client
from recado.client.errors import RecadoError, Refused, Unavailable
from recado.client.events import EventStream, Frame, Resync

__all__ = ["Client", "EventStream", "Frame", "RecadoError", "Refused", "Resync", "Unavailable"]
