"""Holds a tenant to its quotas."""

from recado.domain.tenants import quotas
from recado.store.lookups import MEDIA_BYTES_STORED, OPEN_CAMPAIGNS
from recado.store.tables import TEXT_TAKEN
from recado.usecases.plumbing.tx import Tx


def text_taken(tx: Tx) -> quotas.TextTaken | None:
    return tx.get(TEXT_TAKEN, "")


def take_text(tx: Tx, taken: quotas.TextTaken | None, characters: int) -> None:
    if characters:
        tx.put(TEXT_TAKEN, "", quotas.take_text(taken, characters, tx.policy.quotas, tx.now))


def check_media(tx: Tx, size: int) -> None:
    """This refuses early. Storing the file checks again, and is what keeps the total exact."""
    stored = sum(map(int, tx.ask(MEDIA_BYTES_STORED)))
    quotas.check_media(stored, size, tx.policy.quotas)


def check_open_campaigns(tx: Tx) -> None:
    quotas.check_open_campaigns(int(tx.ask(OPEN_CAMPAIGNS)[0]), tx.policy.quotas)
