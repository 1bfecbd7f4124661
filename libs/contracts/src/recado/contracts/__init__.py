"""The shapes of recado's REST API, commands, events and socket frames.

This package needs pydantic only and also installs alone, as `recado_contracts`, so its modules
import each other relatively.
"""
