"""Holds a tenant to its quotas."""

from recado.domain.tenants import quotas
from recado.store.lookups import MEDIA_BYTES_STORED, OPEN_CAMPAIGNS
from recado.store.tables import TEXT_TAKEN
from recado.usecases.plumbing.tx import Tx


def prefetch_text(tx: Tx) -> None:
    tx.prefetch(TEXT_TAKEN, "")


def text_left(tx: Tx) -> int:
    return quotas.text_left(tx.get(TEXT_TAKEN, ""), tx.policy.quotas, tx.now)


def take_text(tx: Tx, characters: int) -> None:
    if characters:
        taken = quotas.take_text(tx.get(TEXT_TAKEN, ""), characters, tx.policy.quotas, tx.now)
        tx.put(TEXT_TAKEN, "", taken)


def check_media(tx: Tx, size: int) -> None:
    """This refuses early. Storing the file checks again, and is what keeps the total exact."""
    stored = sum(map(int, tx.ask(MEDIA_BYTES_STORED)))
    quotas.check_media(stored, size, tx.policy.quotas)


def check_open_campaigns(tx: Tx) -> None:
    quotas.check_open_campaigns(int(tx.ask(OPEN_CAMPAIGNS)[0]), tx.policy.quotas)
