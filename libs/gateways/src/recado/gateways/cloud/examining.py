"""Whether a token opens a business account that can send, and hear of it."""

import asyncio
from contextlib import suppress
from typing import Any

from recado.domain.gateway import WHY_NOT_CONNECTED, Throttled
from recado.domain.templates.definitions import APPROVED
from recado.gateways.cloud import health
from recado.gateways.cloud.graph import Graph, QuestionFailed, path_of
from recado.gateways.interface import Finding
from recado.gateways.loose_json import dig, identifier
from recado.gateways.transport import NoAnswer


async def examine_business(graph: Graph, business_id: str, proof: str) -> list[Finding]:
    """`proof` is the access token's HMAC under the app secret."""
    try:
        path = path_of(business_id, "phone_numbers")
        numbers = await graph.rows(path, fields=health.NUMBER_FIELDS)
    except QuestionFailed as failure:
        return [_not_opened(failure)]
    others = await asyncio.gather(_subscription(graph, business_id), _templates(graph, business_id))
    return [*_numbers(numbers), *others, *await _app_secret(graph, business_id, proof)]


def _not_opened(failure: QuestionFailed) -> Finding:
    reply = failure.reply
    if reply is None:
        return Finding(
            "FAIL",
            f"It cannot be reached ({failure.__cause__}); check its address, and that this "
            "machine may connect to it.",
        )
    if isinstance(reply.refusal, Throttled):
        return Finding("warn", f"Meta takes no more questions for now ({reply}); try again later.")
    if reply.is_about_the_app_secret:
        return Finding("FAIL", 'The app has "Require app secret" on; turn that off at Meta.')
    if reply.cause == "key_refused":
        return Finding(
            "FAIL",
            f"It refuses the access token ({reply}); give a system user's token with the "
            "permissions whatsapp_business_messaging and whatsapp_business_management.",
        )
    if reply.cause == "instance_not_found":
        return Finding(
            "FAIL",
            f"The token opens no business account of this id ({reply}); give the WhatsApp "
            "Business Account's id, and assign that account to the token's system user.",
        )
    if reply.code is not None:
        return Finding("FAIL", f"It does not list the business account's numbers ({reply}).")
    return Finding(
        "FAIL",
        f"The answer ({reply}) is not the Graph API's; check its address, which ends in the "
        "version and must not redirect, and any proxy in between.",
    )


def _numbers(rows: list[Any]) -> list[Finding]:
    if not rows:
        return [Finding("warn", "The business account has no number; add one at Meta.")]
    troubles = [
        Finding("warn", f"Number id {identifier(dig(row, 'id'))}: {WHY_NOT_CONNECTED[seen]}")
        for row in rows
        if (seen := health.connection_of(row)) != "open"
    ]
    summary = f"The token opens {len(rows)} number(s), {len(rows) - len(troubles)} able to send."
    return [Finding("ok", summary), *troubles]


async def _app_secret(graph: Graph, business_id: str, proof: str) -> list[Finding]:
    """With a wrong secret all sends work, and every webhook is refused."""
    with suppress(NoAnswer):
        reply = await graph.get(path_of(business_id), fields="id", appsecret_proof=proof)
        if reply.is_about_the_app_secret:
            text = "The app secret is not that of the token's app, so its webhooks will be refused."
            return [Finding("warn", text)]
    return []


async def _subscription(graph: Graph, business_id: str) -> Finding:
    try:
        apps = await graph.rows(path_of(business_id, "subscribed_apps"))
    except QuestionFailed as failure:
        return Finding("warn", f"Its subscribed apps could not be read ({failure}).")
    if not apps:
        return Finding(
            "FAIL",
            "No app is subscribed to the business account, so no reply or failure is reported; "
            f"subscribe yours with POST /{business_id}/subscribed_apps.",
        )
    return Finding("ok", f"{len(apps)} app(s) are subscribed to its webhooks.")


async def _templates(graph: Graph, business_id: str) -> Finding:
    try:
        rows = await graph.rows(path_of(business_id, "message_templates"), fields="status")
    except QuestionFailed as failure:
        return Finding("warn", f"Its templates could not be read ({failure}).")
    if approved := sum(dig(row, "status") == APPROVED for row in rows):
        return Finding("ok", f"It has {len(rows)} template(s), {approved} approved.")
    return Finding(
        "warn", "It has no approved template, so it can write only to those who wrote in 24 hours."
    )
