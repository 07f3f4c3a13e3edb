"""The collections of a Qdrant server, or of a local-mode folder."""

import shutil
import sqlite3
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from ragmeter.errors import BadInput, Unavailable
from ragmeter.retrieval.collection import Collection, choose_vectors
from ragmeter.retrieval.filters import fixed_filter
from ragmeter.retrieval.live import LiveCollection
from ragmeter.retrieval.location import LOCAL_CATALOGUE, OWN_COLLECTION, TENANT_SLOT
from ragmeter.retrieval.payloads import Layout
from ragmeter.retrieval.snapshot import Snapshot
from ragmeter.settings.retrieval import CorpusSettings

LOCAL_POINTS = "collection/*/storage.sqlite"
_QUICK_LOAD_SECONDS = 2
# At most this share of the time goes into loading a folder that keeps changing.
_LOADING_SHARE = 0.2


def connect(settings: CorpusSettings) -> QdrantClient:
    return QdrantClient(
        url=settings.url,
        api_key=settings.api_key.get_secret_value() if settings.api_key else None,
        timeout=settings.timeout_seconds,
        check_compatibility=False,
    )


@contextmanager
def qdrant_errors() -> Iterator[None]:
    try:
        yield
    except (ResponseHandlingException, ResourceExhaustedResponse) as error:
        cause = getattr(error, "source", error)
        raise Unavailable(
            f"Qdrant does not answer at corpus.url ({type(cause).__name__})"
        ) from None
    except UnexpectedResponse as error:
        status = error.status_code or 500
        if status in (401, 403):
            raise BadInput(f"Qdrant refused corpus.api_key (HTTP {status})") from None
        if status >= 500 or status in (408, 429):
            raise Unavailable(f"Qdrant failed with HTTP {status}") from None
        reason = error.content[:300].decode(errors="replace")
        raise BadInput(f"Qdrant refused a request with HTTP {status}: {reason}") from None


def tenant_of(pattern: str, name: str) -> str | None:
    """The tenant whose collection this is, under a pattern such as `docs_{tenant}`."""
    before, slot, after = pattern.partition(TENANT_SLOT)
    fits = slot and name.startswith(before) and name.endswith(after)
    return name[len(before) : len(name) - len(after)] or None if fits else None


def _all_names(client: QdrantClient) -> list[str]:
    names = [each.name for each in client.get_collections().collections]
    return sorted(names + [each.alias_name for each in client.get_aliases().aliases])


def _settings_for(name: str, settings: CorpusSettings) -> CorpusSettings:
    if name == OWN_COLLECTION and settings.collection is None:
        # The settings named the columns of the indexed rows, which are now under ragmeter's names.
        fields = {"text_field": "text", "id_field": "chunk_id", "parent_tenant_field": None}
        tenant_field = settings.tenant_field and "tenant"
        return settings.model_copy(
            update=fields | {"document_field": None, "tenant_field": tenant_field}
        )
    if name != settings.parent_collection or name == settings.collection:
        return settings
    # The chunks' vectors and filter do not apply to a collection of their documents.
    chunks_only = ("dense_vector", "sparse_vector", "filter", "id_field")
    return settings.model_copy(update=dict.fromkeys(chunks_only) | {"collection": name})


class ServerStore:
    def __init__(self, settings: CorpusSettings) -> None:
        self._settings = settings
        self._client = connect(settings)
        self._open: dict[str, LiveCollection] = {}

    def names(self) -> list[str]:
        return _all_names(self._client)

    def collection(self, name: str) -> Collection | None:
        known = self._open.get(name)
        if known is None or known.fresh_until < time.monotonic():
            # A tenant's name is part of it, so only a listed name goes into a URL.
            if name not in self.names():
                return None
            known = LiveCollection(self._client, name, _settings_for(name, self._settings))
            self._open[name] = known
        return known

    def close(self) -> None:
        self._client.close()


def local_stamp(folder: Path) -> list[tuple[int, int, int]]:
    """Changes with each write to a local-mode folder."""
    files = [folder / LOCAL_CATALOGUE, *sorted(folder.glob(LOCAL_POINTS))]
    return [(each.st_ino, each.st_mtime_ns, each.st_size) for each in map(Path.stat, files)]


def copy_local(folder: Path, target: Path) -> None:
    """Copies a local-mode folder, even while its owner writes to it."""
    shutil.copyfile(folder / LOCAL_CATALOGUE, target / LOCAL_CATALOGUE)
    for points in folder.glob(LOCAL_POINTS):
        copy = target / points.relative_to(folder)
        copy.parent.mkdir(parents=True)
        with (
            closing(sqlite3.connect(f"{points.absolute().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as destination,
        ):
            destination.execute("PRAGMA synchronous = OFF")
            source.backup(destination)


@contextmanager
def open_local(folder: Path) -> Iterator[QdrantClient]:
    # `ragmeter index` and `doctor` say this in ragmeter's terms.
    warnings.filterwarnings("ignore", "Local mode is not recommended")
    with closing(QdrantClient(path=str(folder))) as client:
        yield client


class LocalStore:
    """Local Qdrant admits one process and may write as it opens, so this opens a copy.

    Any number of readers, the folder's own app and `ragmeter index` can then work at once.
    """

    def __init__(self, folder: Path, settings: CorpusSettings) -> None:
        self._folder, self._settings = folder, settings
        self._names: list[str] = []
        self._snapshots: dict[str, Snapshot] = {}
        self._failure: str | None = None
        self._stamp: list[tuple[int, int, int]] | None = None
        self._rest_until = 0.0
        self._lock = threading.Lock()

    def names(self) -> list[str]:
        self._refresh()
        return self._names

    def collection(self, name: str) -> Collection | None:
        self._refresh()
        return self._snapshots.get(name)

    def close(self) -> None:
        self._snapshots, self._stamp, self._rest_until = {}, None, 0.0

    def _refresh(self) -> None:
        # While one thread loads a change, the others go on with what is there.
        if self._lock.acquire(blocking=self._stamp is None):
            try:
                self._load_if_changed()
            except FileNotFoundError:
                raise BadInput(f"{self._folder} is not the folder of a local-mode Qdrant") from None
            except (OSError, sqlite3.OperationalError) as error:
                raise Unavailable(
                    f"cannot read Qdrant's files in {self._folder}: {error}"
                ) from None
            finally:
                self._lock.release()
        if self._failure:
            raise BadInput(self._failure)

    def _load_if_changed(self) -> None:
        start = time.monotonic()
        if start < self._rest_until:
            return
        stamp = local_stamp(self._folder)
        if stamp == self._stamp:
            return
        try:
            self._load()
            self._failure = None
        except BadInput as error:
            self._failure = str(error)
        except (ValueError, KeyError, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            self._failure = f"Qdrant's files in {self._folder} are damaged ({type(error).__name__})"
        self._stamp = stamp
        seconds = time.monotonic() - start
        if seconds > _QUICK_LOAD_SECONDS and self._settings.path:
            self._rest_until = start + seconds / _LOADING_SHARE

    def _load(self) -> None:
        pattern = self._settings.collection or OWN_COLLECTION
        with tempfile.TemporaryDirectory(prefix="ragmeter-") as copy:
            copy_local(self._folder, Path(copy))
            with open_local(Path(copy)) as client:
                self._names = _all_names(client)
                self._snapshots = {
                    name: _snapshot(client, name, _settings_for(name, self._settings))
                    for name in self._names
                    if name in (pattern, self._settings.parent_collection)
                    or tenant_of(pattern, name)
                }


def _snapshot(client: QdrantClient, name: str, settings: CorpusSettings) -> Snapshot:
    info = client.get_collection(name)
    vectors = choose_vectors(settings, info.config.params)
    # One page: local mode sorts every point for each.
    everything = (info.points_count or 0) + 1
    records, _ = client.scroll(name, limit=everything, with_vectors=vectors.names)
    passing = None
    if condition := fixed_filter(settings):
        kept, _ = client.scroll(name, condition, everything, with_payload=False)
        passing = {str(record.id) for record in kept}
    layout = Layout(settings, [record.payload or {} for record in records])
    return Snapshot(name, layout, vectors, records, passing)
