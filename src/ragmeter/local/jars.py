"""Fetches Apache Kafka's jars once, and checks each against its pinned SHA-256."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from filelock import FileLock

from ragmeter.errors import Unavailable
from ragmeter.settings import Settings, cache_folder

_LOCK_FILE = Path(__file__).with_name("kafka.lock")


def kafka_jars(settings: Settings) -> list[Path]:
    folder = cache_folder() / "kafka"
    folder.mkdir(parents=True, exist_ok=True)
    pins = [line.split() for line in _LOCK_FILE.read_text().splitlines() if line[0] != "#"]
    with FileLock(folder / "fetch.lock"), ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda pin: _fetch(settings, folder, *pin), pins))


def _fetch(settings: Settings, folder: Path, coordinates: str, digest: str) -> Path:
    group, artifact, version = coordinates.split(":")
    jar = folder / f"{artifact}-{version}.jar"
    if jar.exists() and hashlib.sha256(jar.read_bytes()).hexdigest() == digest:
        return jar
    from jgo.constants import MAVEN_CENTRAL_URL

    repository = (settings.kafka.maven_url or MAVEN_CENTRAL_URL).rstrip("/")
    url = f"{repository}/{group.replace('.', '/')}/{artifact}/{version}/{jar.name}"
    try:
        content = httpx.get(url, follow_redirects=True, timeout=120).raise_for_status().content
    except httpx.HTTPError as error:
        raise Unavailable(
            f"cannot fetch {coordinates} for the local Kafka ({type(error).__name__}). Set "
            "`kafka.maven_url` to a mirror, or `kafka.address` to a cluster that you run"
        ) from None
    if hashlib.sha256(content).hexdigest() != digest:
        raise Unavailable(f"the download of {coordinates} does not have its pinned SHA-256")
    jar.write_bytes(content)
    return jar
