"""The installation's gateways, and what is asked of them besides a send."""
