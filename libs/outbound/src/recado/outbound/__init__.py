"""HTTP to addresses that callers give."""
