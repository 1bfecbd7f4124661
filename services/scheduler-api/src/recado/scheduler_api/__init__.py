"""REST and the commands topic: two doors onto the same use cases."""
