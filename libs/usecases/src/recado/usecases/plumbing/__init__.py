"""What all the subjects share: transactions, idempotency, paging, frames and monitoring."""
