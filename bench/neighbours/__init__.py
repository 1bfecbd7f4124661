"""Times a quiet tenant while a noisy one does the worst that the API allows."""
