"""The adapter for Evolution API."""
