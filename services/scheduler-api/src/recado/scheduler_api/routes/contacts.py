from fastapi import Response

from recado.contracts.contacts import ContactExport, Erased
from recado.scheduler_api.answers import answer, answer_in_pieces
from recado.scheduler_api.call import Call
from recado.scheduler_api.routing import Id, Routes
from recado.usecases.contacts import erasure, export

routes = Routes("/contacts", "Personal data")
_SUPERVISING_ADMIN = ["TENANT_ADMIN", "MESSAGE_SUPERVISE"]


@routes("GET /{number}/export", _SUPERVISING_ADMIN, ContactExport)
async def export_contact(call: Call, number: Id) -> Response:
    """All that is held about the contact, under any form of their number."""
    pieces = export.export_contact(call.wiring.core, call.tenant, number)
    return await answer_in_pieces(call, pieces)


@routes("DELETE /{number}", _SUPERVISING_ADMIN, Erased)
async def erase_contact(call: Call, number: Id) -> Response:
    """Cancels what waits for the contact, and erases their number, texts and files for good."""
    erased = await erasure.erase_contact(call.wiring.core, call.tenant, call.user, number)
    return answer(Erased(erased=erased))
