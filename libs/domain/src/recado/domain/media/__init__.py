"""The files that messages carry."""
