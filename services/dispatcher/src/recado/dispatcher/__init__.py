"""Offers due accounts to the senders, fires timers, and publishes the outbox to Kafka."""
