"""The host's webhook endpoints, and when each event is tried at one."""
