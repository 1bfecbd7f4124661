"""A simulated Evolution API 2.3.7, with a control API and a page that shows each phone."""
