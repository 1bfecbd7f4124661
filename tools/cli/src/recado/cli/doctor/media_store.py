"""Whether files can be written to the media store, read, listed and deleted."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from io import BytesIO
from secrets import token_hex

from recado.cli.doctor.finding import Finding
from recado.runtime.settings import MediaStoreSettings
from recado.store.bucket import Bucket, BucketUnavailable

_PROBE = b"recado doctor"


async def check(settings: MediaStoreSettings) -> AsyncIterator[Finding]:
    url, key = settings.media_store or "", f"doctor/{token_hex(8)}"
    try:
        bucket = Bucket(url)
        await bucket.put("", key, BytesIO(_PROBE))
        try:
            read = await bucket.read(key, 0, len(_PROBE))
            await anext(bucket.keys_from_before("doctor", datetime.now(UTC)), None)
        finally:
            await bucket.delete([key])
    except BucketUnavailable as error:
        yield Finding("FAIL", f"{url} cannot be used; check the AWS_* variables. It said: {error}")
        return
    if read == _PROBE:
        yield Finding("ok", f"{url} stored a file, gave it back and deleted it.")
    else:
        yield Finding("FAIL", f"{url} did not give back a file that it had just stored.")
