"""recado's rules, as pure functions. Time, ids and chance arrive as arguments."""
