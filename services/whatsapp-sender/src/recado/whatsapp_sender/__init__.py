"""Takes offers, checks the connection, claims, calls the gateway and records the outcome."""
