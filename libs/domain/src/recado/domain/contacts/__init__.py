"""Contacts: their numbers, replies, opt-outs and personal data."""
