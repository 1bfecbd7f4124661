"""How the Graph API shows things: chosen fields, pages, and a number's health."""

import base64

from aiohttp import web

from recado.devstack.gateway.cloud.businesses import CloudNumber
from recado.devstack.gateway.cloud.errors import GraphError
from recado.devstack.gateway.world import Json

APP_ID = "100000000000001"
NUMBER_FIELDS = (
    "verified_name",
    "display_phone_number",
    "quality_rating",
    "platform_type",
    "throughput",
)
_MOST_ROWS = 100
_STATUSES = {"open": "CONNECTED", "stale_open": "CONNECTED", "never_connected": "PENDING"}


def chosen(request: web.Request, row: Json, usual: tuple[str, ...] | None = None) -> Json:
    """Keeps the `fields` that were asked for. One that the simulator lacks is left out."""
    asked = request.query.get("fields")
    names = [name.strip() for name in asked.split(",")] if asked else usual or row
    return {name: row[name] for name in (*names, "id") if name in row}


def page(request: web.Request, rows: list[Json]) -> Json:
    query = request.query
    try:
        limit = min(int(query.get("limit", 25)), _MOST_ROWS)
        start = int(base64.urlsafe_b64decode(query["after"])) + 1 if "after" in query else 0
    except ValueError:
        raise GraphError(100, "The limit or the cursor is not valid.") from None
    if limit < 1 or start < 0:
        raise GraphError(100, "The limit or the cursor is not valid.")
    data = rows[start : start + limit]
    if not data:
        return {"data": []}
    after = _cursor(start + len(data) - 1)
    paging: Json = {"cursors": {"before": _cursor(start), "after": after}}
    if start + limit < len(rows):
        paging["next"] = str(request.url.update_query(after=after))
    return {"data": data, "paging": paging}


def _cursor(index: int) -> str:
    return base64.urlsafe_b64encode(f"{index:06}".encode()).decode()


def number_row(number: CloudNumber) -> Json:
    status, digits = _STATUSES.get(number.instance.state, "DISCONNECTED"), number.digits
    can_send = "AVAILABLE" if status == "CONNECTED" else "BLOCKED"
    own: Json = {"entity_type": "PHONE_NUMBER", "id": number.id, "can_send_message": can_send}
    if can_send == "BLOCKED":
        own["errors"] = [
            {
                "error_code": 141000,
                "error_description": "The phone number is not linked to a WhatsApp account.",
                "possible_solution": "Register the phone number.",
            }
        ]
    others = [
        {"entity_type": kind, "id": entity_id, "can_send_message": "AVAILABLE"}
        for kind, entity_id in (("WABA", number.business.id), ("APP", APP_ID))
    ]
    return {
        "id": number.id,
        "verified_name": "Shop",
        "display_phone_number": f"+{digits[:2]} {digits[2:4]} {digits[4:8]}-{digits[8:]}",
        "status": status,
        "quality_rating": "GREEN",
        "platform_type": "CLOUD_API",
        "throughput": {"level": "STANDARD"},
        "whatsapp_business_manager_messaging_limit": "TIER_UNLIMITED",
        "health_status": {"can_send_message": can_send, "entities": [own, *others]},
    }
