"""Tells whose id a message has, since an account keeps its messages when it changes gateway."""


def is_cloud_id(gateway_id: str) -> bool:
    return gateway_id.startswith("wamid.")
