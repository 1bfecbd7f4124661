"""The file that was uploaded with a job, for whoever may see that job."""

from collections.abc import AsyncIterator
from functools import partial

from recado.domain.contents import Media
from recado.domain.refusal import Refusal
from recado.domain.tenants.actor import Actor
from recado.store import files
from recado.usecases.messages.ownership import seen_message
from recado.usecases.plumbing.core import Core


async def upload_of(
    core: Core, tenant: str, actor: Actor, job_id: str
) -> tuple[int, AsyncIterator[bytes]]:
    """Its size and its parts. It refuses before it returns, and holds one part at a time."""
    job = await core.read(tenant, lambda tx: seen_message(tx, actor, job_id, "job"))
    if job.media is None or job.media.upload_id is None:
        raise Refusal("notFound", "No file was uploaded with this job.")
    if (parts := await parts_of(core, tenant, job.media)) is None:
        raise Refusal("notFound", "The job's file is no longer kept.")
    return job.media.upload_size, parts


async def parts_of(core: Core, tenant: str, media: Media | None) -> AsyncIterator[bytes] | None:
    """None where it is no upload, or is no longer kept."""
    if media is None or media.upload_id is None:
        return None
    read = partial(core.files.read, tenant, media.upload_id, size=files.PART_BYTES)
    if (first := await read(0)) is None:
        return None

    async def parts() -> AsyncIterator[bytes]:
        yield first
        for start in range(files.PART_BYTES, media.upload_size, files.PART_BYTES):
            yield await read(start) or b""

    return parts()
