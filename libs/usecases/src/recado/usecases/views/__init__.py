"""State as callers see it."""
