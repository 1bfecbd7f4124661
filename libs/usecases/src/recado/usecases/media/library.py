"""Uploads a file by itself, and finds it again for a message or for whoever may read it."""

from collections.abc import AsyncIterator

from recado.contracts.media import MediaRecord
from recado.contracts.queue import JobEdit, TemplateInput, TextInput
from recado.domain.contents import Media
from recado.domain.media.library import KeptMedia, NamesMedia, as_named, kept_media
from recado.domain.media.uploads import Upload
from recado.domain.refusal import Refusal
from recado.domain.tenants.actor import Actor
from recado.store import uploads
from recado.store.lookups import ACCOUNTS_TRANSFERRED, FILE_ON_ACCOUNT, FILE_ON_ANY, FILE_ON_TICKET
from recado.store.tables import BINDINGS, MEDIA
from recado.usecases.media.reading import parts_of
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx


async def add(
    core: Core, tenant: str, user: str, upload: Upload, mime_type: str | None, name: str | None
) -> MediaRecord:
    def keep(tx: Tx) -> MediaRecord:
        kept = kept_media(tx.contact_key, user, upload, mime_type, name)
        tx.put(MEDIA, kept.record().id, kept)
        return kept.record()

    await uploads.save(core.files, tenant, upload)
    return await core.run(tenant, keep)


def media_named(
    tx: Tx, user: str, request: NamesMedia | TextInput | TemplateInput | JobEdit
) -> Media | None:
    if isinstance(request, TextInput | TemplateInput | JobEdit) or request.media_id is None:
        return None
    return as_named(tx.get(MEDIA, request.media_id), user, request)


async def read(
    core: Core, tenant: str, actor: Actor, media_id: str, *, reads_tickets: bool
) -> tuple[MediaRecord, AsyncIterator[bytes]]:
    def seen(tx: Tx) -> KeptMedia | None:
        kept = tx.get(MEDIA, media_id)
        return kept if kept and _may_read(tx, actor, kept, reads_tickets) else None

    kept = await core.read(tenant, seen)
    if kept is None or (parts := await parts_of(core, tenant, kept.media)) is None:
        raise Refusal("notFound", "You have no file with this id, or it is no longer kept.")
    return kept.record(), parts


def _may_read(tx: Tx, actor: Actor, kept: KeptMedia, reads_tickets: bool) -> bool:
    """Its uploader may, and so may whoever can read a message that has it."""
    key = kept.media.upload_id or "", kept.uploader
    if kept.uploader == actor.user or (actor.supervises and tx.ask(FILE_ON_ANY, *key)):
        return True
    if reads_tickets and tx.ask(FILE_ON_TICKET, *key):
        return True
    for account_id in tx.ask(ACCOUNTS_TRANSFERRED, actor.user):
        binding = tx.existing(BINDINGS, account_id)
        holds_its_jobs = binding.owner == actor.user and kept.uploader in binding.former_owners
        if holds_its_jobs and tx.ask(FILE_ON_ACCOUNT, *key, account_id):
            return True
    return False
