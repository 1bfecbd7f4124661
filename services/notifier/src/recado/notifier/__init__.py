"""Sends each user's frames to that user's sockets."""
