"""recado's client without the server. Its shapes are those of `recado_client.contracts`."""

from .client import Client, EventStream, Frame, RecadoError, Refused, Resync, Unavailable

__all__ = ["Client", "EventStream", "Frame", "RecadoError", "Refused", "Resync", "Unavailable"]
