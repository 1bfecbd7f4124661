"""The adapter for Meta's WhatsApp Cloud API."""
