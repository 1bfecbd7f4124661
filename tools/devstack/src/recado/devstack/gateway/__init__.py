"""A simulated Evolution API 2.3.7 and WhatsApp Cloud API, with a control API and a page."""
