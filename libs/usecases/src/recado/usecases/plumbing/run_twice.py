"""A test mode, which proves that running a use case again changes nothing.

The store stops, undoes and repeats use cases as it loads their rows. One that changed anything but
its transaction would go wrong only now and then, depending on what was loaded already.
"""

import random
from collections.abc import Callable
from typing import TypeVar

from recado.domain.refusal import Refusal
from recado.usecases.plumbing.tx import Tx

T = TypeVar("T")
# These say what has been read or asked for, and need not be undone.
_READ = ("stored", "selections", "answers", "weight", "_written", "_joined", "_undo", "wanted_")


def run_twice(use_case: Callable[[Tx], T], tx: Tx) -> T:
    """Runs it, undoes it and runs it again, with the same ids and the same luck."""
    mark, luck, weight, before = tx.mark(), random.getstate(), tx.weight, _changes(tx)
    first = _outcome(use_case, tx)
    changes = _changes(tx)
    tx.undo_to(mark)
    if _changes(tx) != before:
        raise AssertionError(f"{use_case} changed something that cannot be undone")
    random.setstate(luck)
    tx.weight = weight
    second = _outcome(use_case, tx)
    if isinstance(first, Refusal) and isinstance(second, Refusal) and first.args == second.args:
        raise second
    if isinstance(second, Refusal) or (first, changes) != (second, _changes(tx)):
        raise AssertionError(f"{use_case} did something else when it was run again")
    return second


def _outcome(use_case: Callable[[Tx], T], tx: Tx) -> T | Refusal:
    try:
        return use_case(tx)
    except Refusal as refusal:
        return refusal


def _changes(tx: Tx) -> dict[str, object]:
    state = {name: it for name, it in vars(tx).items() if not name.startswith(_READ)}
    state["changed"] = {table: dict(rows) for table, rows in tx.changed.items() if rows}
    return {name: it.copy() if isinstance(it, list | dict) else it for name, it in state.items()}
