"""WhatsApp's templates, and the values that fill them."""
