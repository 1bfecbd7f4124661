from tests.campaigns.fixtures import queue

__all__ = ["queue"]
