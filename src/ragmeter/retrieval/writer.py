"""Opens ragmeter's own collection for writing. Nothing else in ragmeter writes to Qdrant."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from qdrant_client import QdrantClient
from qdrant_client import models as qdrant

from ragmeter.errors import BadInput, Unavailable
from ragmeter.retrieval import stores
from ragmeter.retrieval.collection import OWN_DENSE, OWN_SPARSE
from ragmeter.retrieval.location import LOCAL_CATALOGUE, OWN_COLLECTION, local_folder
from ragmeter.settings import Settings


@contextmanager
def open_for_writing(settings: Settings, afresh: bool = False) -> Iterator[QdrantClient]:
    """In local mode the changes go into a copy, which takes the index's place once they are all
    made: readers never see half of them, and an error loses nothing."""
    if settings.corpus.collection:
        raise BadInput(
            "corpus.collection names your own collection, which ragmeter never writes to: "
            "unset it to build ragmeter's index"
        )
    if settings.corpus.url:
        with stores.qdrant_errors(), closing(stores.connect(settings.corpus)) as client:
            _refuse_a_namesake(client)
            yield client
        return
    folder = local_folder(settings)
    draft = folder.with_suffix(".draft")
    try:
        with FileLock(settings.make_home() / "index.lock", timeout=0):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                if (folder / LOCAL_CATALOGUE).exists() and not afresh:
                    stores.copy_local(folder, draft)
                with stores.open_local(draft) as client:
                    before = stores.local_stamp(draft)
                    yield client
                if stores.local_stamp(draft) != before:
                    _publish(draft, folder)
            finally:
                shutil.rmtree(draft)
    except Timeout:
        raise Unavailable("another `ragmeter index` is writing to the index") from None


def _publish(draft: Path, folder: Path) -> None:
    for file in (*draft.glob(stores.LOCAL_POINTS), draft / LOCAL_CATALOGUE):
        target = folder / file.relative_to(draft)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)


def _refuse_a_namesake(client: QdrantClient) -> None:
    if client.collection_exists(OWN_COLLECTION):
        records, _ = client.scroll(OWN_COLLECTION, limit=1)
        if any("text_digest" not in (record.payload or {}) for record in records):
            raise BadInput(f"Qdrant has a collection {OWN_COLLECTION} that ragmeter did not build")


def create_collection(client: QdrantClient, dimensions: int, on_server: bool) -> None:
    """A local index needs no sparse vectors: its readers build BM25 from the text."""
    dense = qdrant.VectorParams(size=dimensions, distance=qdrant.Distance.COSINE)
    sparse = qdrant.SparseVectorParams(modifier=qdrant.Modifier.IDF)
    if client.collection_exists(OWN_COLLECTION):
        client.delete_collection(OWN_COLLECTION)
    client.create_collection(
        OWN_COLLECTION, {OWN_DENSE: dense}, {OWN_SPARSE: sparse} if on_server else None
    )
    for name in ("chunk_id", "document_id", "tenant") if on_server else ():
        client.create_payload_index(OWN_COLLECTION, name, qdrant.PayloadSchemaType.KEYWORD)
