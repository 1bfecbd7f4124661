"""A real S3 server on loopback: SeaweedFS, with one bucket that needs a key."""

import json
import shutil
from contextlib import asynccontextmanager

from obstore.exceptions import BaseError
from obstore.store import S3Store

from recado.devstack.process import Process
from recado.devstack.state import HOST, free_port

BUCKET, KEY, SECRET = "files", "recado", "secret"
_IDENTITY = {
    "name": KEY,
    "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
    "actions": ["Admin", "Read", "Write", "List"],
}


class S3:
    def __init__(self, directory):
        weed = shutil.which("weed")
        assert weed, "SeaweedFS is not on the PATH: run `make test`."
        (config := directory / "s3.json").write_text(json.dumps({"identities": [_IDENTITY]}))
        names = (
            f"{it}.port{grpc}"
            for it in ("master", "volume", "filer", "s3")
            for grpc in ("", ".grpc")
        )
        ports = {name: free_port() for name in names}
        command = [weed, "server", "-s3", f"-dir={directory}", f"-s3.config={config}"]
        command += [
            f"-ip={HOST}",
            f"-ip.bind={HOST}",
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
        ]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=20", "-volume.minFreeSpace=0"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        endpoint = f"http://{HOST}:{ports['s3.port']}"
        self.environment = {
            "RECADO_MEDIA_STORE": f"s3://{BUCKET}/recado",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        self.store = S3Store(
            BUCKET,
            endpoint=endpoint,
            access_key_id=KEY,
            secret_access_key=SECRET,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )
        self.process = Process("s3", command, directory, probe=self._takes_a_file, cwd=directory)

    async def objects(self):
        """Each one's size, by its key."""
        return {it["path"]: it["size"] for it in await self.store.list().collect_async()}

    async def _takes_a_file(self):
        """An admin's first write makes the bucket."""
        try:
            await self.store.put_async("of-another-system", b"kept")
        except (BaseError, FileNotFoundError):
            return False
        return True


@asynccontextmanager
async def running_s3(directory):
    server = S3(directory)
    try:
        await server.process.start()
        yield server
    finally:
        await server.process.kill()
