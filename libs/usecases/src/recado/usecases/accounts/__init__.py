"""WhatsApp accounts: their connection, their holds and how replies are heard."""
