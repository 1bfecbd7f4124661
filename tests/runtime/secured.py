"""A self-signed certificate for 127.0.0.1, and a broker with TLS, SCRAM and ACLs."""

import ipaddress
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from recado.devstack.kafka import LocalKafka


def write_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=broker")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "cert.pem").write_bytes(certificate)
    (folder / "key.pem").write_bytes(private)
    (folder / "keystore.pem").write_bytes(private + certificate)


@asynccontextmanager
async def secured_broker(folder):
    broker = LocalKafka(
        folder,
        listeners={"SECURE": "SASL_SSL", "MUTUAL": "SSL"},
        properties={
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(folder / "keystore.pem"),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(folder / "cert.pem"),
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.secure.sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.secure.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:recado;User:CN=broker",
            "auto.create.topics.enable": "true",  # Kafka's own default.
            "broker.heartbeat.interval.ms": "200",
            "broker.session.timeout.ms": "2000",
        },
        format_arguments=[
            *("--add-scram", "SCRAM-SHA-512=[name=recado,password=correct-horse]"),
            *("--add-scram", "SCRAM-SHA-512=[name=guest,password=correct-horse]"),
        ],
    )
    try:
        await broker.start()
        yield broker
    finally:
        await broker.process.kill()
