"""Tenants: their settings, users, tickets, quotas and retention."""
