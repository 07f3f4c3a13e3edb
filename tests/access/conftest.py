"""Every service behind tokens and TLS, on a Kafka that demands SASL and TLS."""

import ssl

import httpx
import pytest
import trustme
from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from ragmeter.local.kafka import kafka_program
from ragmeter.local.services import SERVICES
from ragmeter.local.supervisor import Supervisor
from tests.support import export, free_port, make_settings, require_program, running

PASSWORD = "to-stream"


@pytest.fixture(scope="package")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    # Java reads PKCS #8 alone.
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    files = {
        "ca_file": authority.cert_pem.bytes(),
        "certificate_file": issued.cert_chain_pems[0].bytes(),
        "key_file": key + issued.cert_chain_pems[0].bytes(),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return {name: folder / name for name in files}


@pytest.fixture(scope="package")
def listeners(tmp_path_factory, certificates):
    """A broker's address for each protocol. It takes SCRAM-SHA-512 and PLAIN."""
    require_program("java")
    settings = make_settings(tmp_path_factory.mktemp("broker"))
    addresses = {"PLAINTEXT": settings.kafka_address}
    addresses |= {name: f"127.0.0.1:{free_port()}" for name in ("SSL", "SASL_SSL")}
    advertised = ",".join(f"{name}://{address}" for name, address in addresses.items())
    modules = "org.apache.kafka.common.security"
    overrides = {
        "listeners": f"{advertised},CONTROLLER://127.0.0.1:{settings.ports.kafka_controller}",
        "advertised.listeners": advertised,
        "listener.security.protocol.map": ",".join(
            ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in addresses)]
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates["key_file"],
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{modules}.scram.ScramLoginModule required;"
        ),
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_ragmeter="{PASSWORD}";'
        ),
    }
    with Supervisor(settings.home) as supervisor:
        supervisor.start(kafka_program(settings, overrides))
        supervisor.wait_until_healthy()
        admin = AdminClient({"bootstrap.servers": addresses["PLAINTEXT"]})
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        user = UserScramCredentialUpsertion("ragmeter", scram, PASSWORD.encode())
        admin.alter_user_scram_credentials([user])["ragmeter"].result(120)
        del admin
        yield addresses


@pytest.fixture(scope="package")
def cluster(listeners, certificates):
    """The `kafka` settings that work."""
    return {
        "address": listeners["SASL_SSL"],
        "tls": True,
        "ca_file": certificates["ca_file"],
        "username": "ragmeter",
        "password": PASSWORD,
    }


@pytest.fixture(scope="package")
def services(tmp_path_factory, cluster, certificates):
    tokens = {"send_token": "to-send", "evaluator_token": "to-score", "metrics_token": "to-scrape"}
    settings = make_settings(
        tmp_path_factory.mktemp("home"),
        kafka=cluster,
        access={**certificates, **tokens, "reviewers": {"kim": "to-review"}},
        sampler={"interactions_per_candidate": 1, "head_start": 1, "interval_seconds": 0.5},
        otlp={"settle_seconds": 0.5},
    )
    with running(settings, *SERVICES):
        yield settings


@pytest.fixture
def live(services, cli, monkeypatch):
    """The services' settings, which commands find too."""
    export(services, monkeypatch)
    return services


@pytest.fixture
def web(live):
    trusted = ssl.create_default_context(cafile=live.access.ca_file)
    with httpx.Client(verify=trusted, trust_env=False, timeout=60) as client:
        yield client
