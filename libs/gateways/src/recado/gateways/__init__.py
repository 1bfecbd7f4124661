"""The one interface to gateways, and an adapter for each provider."""
