"""Campaigns: one text for a list of recipients."""
