"""Each command's way into the use case that its REST route calls too."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ValidationError

from recado.contracts import commands as cmd
from recado.contracts.directory import TenantSettings
from recado.contracts.fields import Request
from recado.contracts.queue import QueueSettings
from recado.domain.refusal import Refusal
from recado.scheduler_api.errors import invalid_data
from recado.scheduler_api.wiring import Wiring
from recado.usecases import directory, holds, instances, jobs, messages
from recado.usecases.core import UseCase
from recado.usecases.tx import Tx

Settle = Callable[[], Awaitable[object]]


def read_command(envelope: cmd.CommandEnvelope) -> Request:
    shape: type[Request] | None = cmd.COMMANDS[envelope.type][0]
    if envelope.type == "EnqueueMessage" and isinstance(envelope.data, dict):
        shape = cmd.ENQUEUE_BY_TYPE.get(str(envelope.data.get("type") or "text"))
    if shape is None:
        raise Refusal(
            "invalidRequest", "type: give text, media or audio.", "notAChoice", field="type"
        )
    try:
        return shape.model_validate(envelope.data)
    except ValidationError as error:
        raise invalid_data(error) from None


async def use_case_for(
    wiring: Wiring, tenant: str, command: Any, settle: Settle, started: list[asyncio.Task[Any]]
) -> UseCase[object]:
    """Does first what cannot be done in a transaction. `settle` waits for the earlier commands.

    What it adds to `started` goes on meanwhile, and must have ended before the use case runs.
    """
    kind = type(command)
    if kind in cmd.COMMANDS["EnqueueMessage"]:
        media = None if kind is cmd.EnqueueText else await wiring.media.take(tenant, command)
        return lambda tx: jobs.enqueue(
            tx, command.user_id, command.account_id, command, media, command.id
        )
    if kind is cmd.ResumeQueue:
        await settle()
        account = await wiring.core.read(
            tenant, lambda tx: tx.own_account(command.user_id, command.account_id)
        )
        check = await holds.check_connection(wiring.gateway, account.instance)
        return lambda tx: holds.resume(tx, command.user_id, account.id, check)
    if kind is cmd.UpsertAccount:
        asking = instances.inspect(wiring.gateway, command.instance, instances.AT_BINDING_SECONDS)
        started.append(inspection := asyncio.create_task(asking))
        return lambda tx: directory.put_account(tx, command.id, command, inspection.result())
    handler = _HANDLERS[kind]
    return lambda tx: handler(tx, command)


def _update_settings(tx: Tx, command: cmd.UpdateSettings) -> object:
    try:
        if command.account_id is None:
            if QueueSettings.model_fields.keys() & (command.model_extra or {}):
                raise Refusal(
                    "invalidRequest",
                    "account_id: is required for a queue's settings.",
                    "required",
                    field="account_id",
                )
            return directory.change_settings(tx, TenantSettings.model_validate(command.model_extra))
        patch = QueueSettings.model_validate(command.model_extra)
    except ValidationError as error:
        raise invalid_data(error) from None
    if command.user_id is None:
        raise Refusal(
            "invalidRequest", "userId: is required with account_id.", "required", field="userId"
        )
    return jobs.change_settings(tx, tx.own_account(command.user_id, command.account_id), patch)


_HANDLERS: dict[type[Request], Callable[[Tx, Any], object]] = {
    cmd.ScheduleMessage: lambda tx, it: messages.schedule(tx, it.user_id, it, own_id=it.id),
    cmd.EditMessage: lambda tx, it: messages.edit(tx, it.user_id, it.id, it),
    cmd.CancelMessage: lambda tx, it: messages.cancel(
        tx, it.user_id, it.id, None, series=it.series
    ),
    cmd.PauseQueue: lambda tx, it: holds.pause(tx, it.user_id, it.account_id),
    cmd.UpdateSettings: _update_settings,
    cmd.UpsertUser: lambda tx, it: directory.put_user(tx, it.id, it),
    cmd.UpsertTicket: lambda tx, it: directory.put_ticket(tx, it.id, it),
    cmd.DeleteTicket: lambda tx, it: directory.delete_ticket(tx, it.id),
}
