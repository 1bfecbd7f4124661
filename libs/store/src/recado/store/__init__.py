"""The event log, its projections and the outbox, on Postgres. All of recado's SQL is here."""
