"""An async client of recado's REST API and socket. Its shapes are those of `recado.contracts`.

This package also installs alone, inside `recado_client`, so it imports itself and the contracts
relatively.
"""

from .client import Client
from .errors import RecadoError, Refused, Unavailable
from .events import EventStream, Frame, Resync

__all__ = ["Client", "EventStream", "Frame", "RecadoError", "Refused", "Resync", "Unavailable"]
