"""What is checked before a large body is read, which may yet say which account it is for."""

from starlette.datastructures import QueryParams

from recado.scheduler_api.call import Call
from recado.usecases.plumbing.tx import Tx
from recado.usecases.tenants import quotas


def check_may_upload(tx: Tx, call: Call) -> None:
    _check_has_account(tx, call)
    if not call.may_be_repeat(tx):
        # However base64 is broken into lines or escaped, the file is over half of it.
        quotas.check_media(tx, (call.declared_size or 0) // 2)


def check_may_start_campaign(tx: Tx, call: Call) -> None:
    _check_has_account(tx, call)
    if not call.may_be_repeat(tx):
        quotas.check_open_campaigns(tx)


def _check_has_account(tx: Tx, call: Call) -> None:
    account_id = QueryParams(call.scope["query_string"]).get("account_id")
    if account_id is not None or not tx.account_ids_of(call.user):
        tx.own_account(call.user, account_id)
