"""A Postgres that offers TLS, with a certificate for 127.0.0.1 in `folder`/cert.pem."""

import os
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

from recado.devstack.postgres import LocalPostgres
from tests.runtime.secured import write_certificate


@asynccontextmanager
async def postgres_with_tls(folder):
    write_certificate(folder)
    settings = {"ssl": "on", "ssl_cert_file": "../cert.pem", "ssl_key_file": "../key.pem"}
    server = LocalPostgres(folder, settings)
    copy_certificate(folder, folder / "postgres")
    try:
        await server.start()
        yield server
    finally:
        await server.stop()


def copy_certificate(source, folder):
    for name in ("cert.pem", "key.pem"):
        copy = Path(shutil.copy(source / name, folder))
        copy.chmod(0o600)
        os.chown(copy, folder.stat().st_uid, -1)
