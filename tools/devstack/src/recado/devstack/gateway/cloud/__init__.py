"""A simulated WhatsApp Cloud API, served beside the simulated Evolution."""
