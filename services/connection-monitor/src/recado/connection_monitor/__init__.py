"""Checks each account's connection, and takes the gateway's webhooks."""
