"""The recado command."""
