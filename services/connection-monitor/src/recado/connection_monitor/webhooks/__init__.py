"""The gateways' webhooks. A 2xx means that the events are stored or ignored; a 503 asks again."""
