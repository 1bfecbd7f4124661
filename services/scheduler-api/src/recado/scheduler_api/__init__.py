"""Serves the REST API and applies commands. Both call the same use cases."""
