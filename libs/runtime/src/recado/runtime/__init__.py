"""What every service needs and that knows nothing of messages: settings, Kafka, auth, probes."""
