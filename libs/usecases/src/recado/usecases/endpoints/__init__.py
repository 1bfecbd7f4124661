"""How a host hears of events over HTTP: the feed, and webhook endpoints."""
