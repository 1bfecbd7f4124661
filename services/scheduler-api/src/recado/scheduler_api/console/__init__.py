"""The web console: static files that use only the public REST API and the socket."""
