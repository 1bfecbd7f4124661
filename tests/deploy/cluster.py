"""A real Kubernetes API server on etcd. It has no nodes and no controllers, so nothing runs."""

import json
import secrets
import ssl
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from recado.devstack.process import Process, is_listening
from recado.devstack.state import HOST, free_port
from tests.deploy.tools import tool
from tests.support.waiting import eventually


@asynccontextmanager
async def api_server(directory):
    """Gives an administrator's client, and writes `directory`/kubeconfig."""
    etcd_port, port, token = free_port(), free_port(), secrets.token_hex(16)
    etcd_url, url = f"http://{HOST}:{etcd_port}", f"https://{HOST}:{port}"
    certificate = directory / "apiserver.crt"
    _write_credentials(directory, url, certificate, token)
    etcd = Process(
        "etcd",
        [
            tool("etcd"),
            f"--listen-client-urls={etcd_url}",
            f"--advertise-client-urls={etcd_url}",
            f"--listen-peer-urls=http://{HOST}:{free_port()}",
        ],
        directory,
        probe=lambda: is_listening(etcd_port),
        cwd=directory,
    )
    server = Process(
        "kube-apiserver",
        [
            tool("kube-apiserver"),
            f"--etcd-servers={etcd_url}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={port}",
            "--cert-dir=.",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=tests",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--endpoint-reconciler-type=none",
            # A namespace's default account is made by a controller.
            "--disable-admission-plugins=ServiceAccount",
        ],
        directory,
        probe=lambda: is_listening(port),
        cwd=directory,
    )
    async with AsyncExitStack() as cleanup:
        for process in (etcd, server):
            cleanup.push_async_callback(process.kill)
            await process.start()
        await eventually(lambda: (directory / "apiserver.key").exists(), timeout=60)
        client = await cleanup.enter_async_context(
            httpx.AsyncClient(
                base_url=url,
                headers={"Authorization": f"Bearer {token}"},
                verify=ssl.create_default_context(cafile=certificate),
                trust_env=False,
                timeout=60,
            )
        )

        async def ready():
            return (await client.get("/readyz")).is_success

        await eventually(ready, timeout=120, interval=0.25)
        yield client


def _write_credentials(directory, url, certificate, token):
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (directory / "accounts.key").write_bytes(key)
    (directory / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": url, "certificate-authority": str(certificate)}
    kubeconfig = {
        "current-context": "tests",
        "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "admin"}}],
        "clusters": [{"name": "tests", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
    }
    (directory / "kubeconfig").write_text(json.dumps(kubeconfig))
