"""Wakes when something is due and offers it, and relays the outbox to Kafka."""
