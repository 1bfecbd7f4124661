"""An account's queue: what leaves next, and when."""
