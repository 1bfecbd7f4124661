"""Row keys. Each begins with its tenant, so no query can cross from one tenant to another.

A composite key is one text column, so that each query can use exactly one index.
"""

from urllib.parse import unquote

# Every tenant's key ends in a slash, so this is no tenant's.
INSTALLATION = "*"
# All of a tenant's waiting occurrences of a series share this key.
SERIES = "series"


def part(text: str) -> str:
    """A key's segment, ready for the next."""
    return text.replace("%", "%25").replace("/", "%2F") + "/"


def split(key: str) -> tuple[str, str]:
    """The tenant, and the rest."""
    tenant, _, rest = key.partition("/")
    return unquote(tenant), rest


def beyond(prefix: str) -> str:
    """The first key after all those that begin with `prefix`."""
    return prefix[:-1] + chr(ord("/") + 1)


def line(account_id: str, name: str) -> str:
    return part(account_id) + name


def jobs(account_id: str, kind: str, author: str) -> str:
    return f"j/{part(account_id)}{kind}/{author}"


def authored(author: str) -> str:
    return f"s/{author}"


def ticket(ticket_id: str) -> str:
    return f"t/{ticket_id}"


def campaign(campaign_id: str) -> str:
    return f"c/{campaign_id}"


def within(account_id: str, value: str) -> str:
    return part(account_id) + value


def behind(account_id: str, contact: str) -> str:
    return within(account_id, contact) + "+behind"
