"""Delivers events to the hosts' webhook endpoints."""
