class StackError(Exception):
    """The local stack cannot go on. The message tells its user why, and what to do."""
