"""Maps each command to the use case that its REST route also calls."""

from collections.abc import Callable
from functools import partial
from typing import Any

from recado.contracts import commands as cmd
from recado.contracts.directory import TenantSettings
from recado.contracts.fields import Request
from recado.contracts.queue import QueueSettings
from recado.contracts.templates import Template
from recado.domain.accounts.account import Account
from recado.domain.media.uploads import Upload
from recado.domain.refusal import wrong_field
from recado.domain.templates.definitions import Listed
from recado.domain.tenants.actor import Actor
from recado.scheduler_api.command_batch import CommandBatch
from recado.scheduler_api.invalid_data import check_value_count, validated
from recado.scheduler_api.wiring import Wiring
from recado.usecases.accounts import access, bindings, connection, holds
from recado.usecases.media.intake import attachment_of
from recado.usecases.messages import scheduling
from recado.usecases.plumbing.core import UseCase
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import queue_control
from recado.usecases.tenants import directory, tenant_settings


def read_command(envelope: cmd.CommandEnvelope) -> Request:
    shape: type[Request] | None = cmd.COMMANDS[envelope.type][0]
    if envelope.type == "EnqueueMessage" and isinstance(envelope.data, dict):
        shape = cmd.ENQUEUE_BY_TYPE.get(str(envelope.data.get("type") or "text"))
    if envelope.type == "EditMessage" and isinstance(envelope.data, dict):
        shape = cmd.EditJob if envelope.data.keys() & {"message", "send_at"} else shape
    if shape is None:
        raise wrong_field("type", "give text, media, audio or template.", "notAChoice")
    check_value_count(envelope.data, shape)
    return validated(shape, envelope.data)


async def use_case_for(
    wiring: Wiring, command: Any, batch: CommandBatch
) -> tuple[UseCase[object], Upload | None]:
    """Starts any call that cannot be made in a transaction. The caller must store the upload."""
    kind = type(command)
    if kind in cmd.COMMANDS["EnqueueMessage"]:
        return await _enqueue(wiring, command, batch)
    if kind is cmd.ScheduleMessage:
        return await _schedule(wiring, command, batch), None
    if kind is cmd.UpsertTicket:
        batch.ticket_accounts[command.id] = command.account_id
    if kind is cmd.ResumeQueue:
        if batch.binds_account:
            await batch.apply()
        actor = Actor(command.user_id)
        account = await wiring.core.read(
            batch.tenant, lambda tx: access.account_to_control(tx, actor, command.account_id)
        )
        check = batch.start(connection.check_connection(wiring.gateways, account.place))
        return lambda tx: holds.resume(tx, actor, account.id, check.result()), None
    if kind is cmd.UpsertAccount:
        if command.create and batch.binds_account:
            await batch.apply()  # An earlier command may move an account off the instance.
        batch.binds_account = True
        asked = bindings.prepare(wiring.core, wiring.gateways, batch.tenant, command.id, command)
        prepared = batch.start(asked)
        return lambda tx: bindings.put_account(tx, command.id, command, prepared.result()), None
    handler = _HANDLERS[kind]
    return lambda tx: handler(tx, command), None


async def _templates(
    wiring: Wiring, batch: CommandBatch, account_of: UseCase[Account | None], given: Template | None
) -> Callable[[], Listed | None]:
    if given is None:
        return lambda: None
    if batch.binds_account:
        await batch.apply()
    return batch.start(wiring.templates.to_check(batch.tenant, account_of, given)).result


async def _schedule(
    wiring: Wiring, command: cmd.ScheduleMessage, batch: CommandBatch
) -> UseCase[object]:
    new_account = batch.ticket_accounts.get(command.ticket_id)

    def account_of(tx: Tx) -> Account | None:
        if new_account is not None:
            return tx.bound_account(new_account)
        return access.account_of_ticket(tx, command.ticket_id)

    listed = await _templates(wiring, batch, account_of, command.fallback_template)
    return lambda tx: scheduling.schedule(
        tx, command.user_id, command, own_id=command.id, listed=listed()
    )


async def _enqueue(
    wiring: Wiring, command: Any, batch: CommandBatch
) -> tuple[UseCase[object], Upload | None]:
    user, account_id = command.user_id, command.account_id
    account_of = partial(access.account_to_send_on, user=user, account_id=account_id)
    listed = await _templates(wiring, batch, account_of, scheduling.template_asked_for(command))
    attachment, url_check = attachment_of(command), None
    if attachment.media is not None and attachment.upload is None:
        url_check = batch.start(wiring.media.check_url(batch.tenant, attachment))

    def enqueue(tx: Tx) -> object:
        if url_check is not None:
            url_check.result()
        media = attachment.media
        return scheduling.enqueue(tx, user, account_id, command, media, command.id, listed())

    return enqueue, attachment.upload


def _update_settings(tx: Tx, command: cmd.UpdateSettings) -> object:
    if command.account_id is None:
        if QueueSettings.model_fields.keys() & (command.model_extra or {}):
            raise wrong_field("account_id", "is required for a queue's settings.", "required")
        return tenant_settings.change_settings(tx, validated(TenantSettings, command.model_extra))
    patch = validated(QueueSettings, command.model_extra)
    if command.user_id is None:
        raise wrong_field("userId", "is required with account_id.", "required")
    return queue_control.change_settings(tx, Actor(command.user_id), command.account_id, patch)


_HANDLERS: dict[type[Request], Callable[[Tx, Any], object]] = {
    cmd.EditMessage: lambda tx, it: scheduling.edit(tx, it.user_id, it.id, it, None),
    cmd.EditJob: lambda tx, it: scheduling.edit(tx, it.user_id, it.id, it, None),
    cmd.CancelMessage: lambda tx, it: scheduling.cancel(
        tx, it.user_id, it.id, None, series=it.series
    ),
    cmd.PauseQueue: lambda tx, it: holds.pause(tx, Actor(it.user_id), it.account_id, it.until),
    cmd.UpdateSettings: _update_settings,
    cmd.UpsertUser: lambda tx, it: directory.put_user(tx, it.id, it),
    cmd.UpsertTicket: lambda tx, it: directory.put_ticket(tx, it.id, it),
    cmd.DeleteTicket: lambda tx, it: directory.delete_ticket(tx, it.id),
}
