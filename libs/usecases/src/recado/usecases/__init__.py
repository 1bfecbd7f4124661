"""One function for each thing that can happen, and the views that callers get."""
