"""Mending a database that has gone back, after a failover or a restore."""
