"""A Qdrant to fill and then read, whichever way it runs."""

import os
import shutil
import zlib
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
from qdrant_client import QdrantClient
from qdrant_client import models as qdrant

from ragmeter.retrieval import stores
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.settings.retrieval import CorpusSettings
from tests.support import make_settings

SERVER_VARIABLE = "RAGMETER_TEST_QDRANT"
DIMENSIONS = 64


def letter_vectors(texts, seed=0, size=DIMENSIONS):
    """An embedder that needs no model: near texts share letter triples."""
    vectors = np.full((len(texts), size), 1e-3, np.float32)
    for row, text in enumerate(texts):
        for at in range(len(text) - 2):
            code = zlib.crc32(f"{seed}{text[at : at + 3].lower()}".encode())
            vectors[row, code % size] += 1 if code >> 20 & 1 else -1
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class LetterModels:
    def __init__(self):
        self.embedded = []

    def embedder(self, name, pooling=None):
        def embed(texts):
            self.embedded += texts
            size = 16 if name == "narrow" else DIMENSIONS
            return letter_vectors(texts, seed=int(name == "other"), size=size)

        return SimpleNamespace(embed=embed)


class Backend:
    def __init__(self, kind, folder, patch):
        self.kind, self.folder, self.models = kind, folder / "qdrant", LetterModels()
        self._settings = make_settings(folder / "home")
        self._client = None
        if kind == "server":
            self._url = os.environ[SERVER_VARIABLE]
            self._client = QdrantClient(url=self._url)
            assert not self._client.get_collections().collections, "the tests need an empty server"
        elif kind == "queries":
            self._url, self._client = "http://never-called.invalid", QdrantClient(":memory:")
            patch.setattr(self._client, "close", lambda: None)
            patch.setattr(stores, "connect", lambda settings: self._client)

    @contextmanager
    def client(self):
        if self._client:
            yield self._client
        else:
            with closing(QdrantClient(path=str(self.folder))) as client:
                yield client

    def fill(self, payloads, name="docs", ids=None, distance="Cosine", text="text"):
        vectors = letter_vectors([payload.get(text, "") for payload in payloads]).tolist()
        points = [
            qdrant.PointStruct(id=id_, vector=vector, payload=payload)
            for id_, vector, payload in zip(
                ids or range(len(payloads)), vectors, payloads, strict=True
            )
        ]
        with self.client() as client:
            if not client.collection_exists(name):
                client.create_collection(
                    name, qdrant.VectorParams(size=DIMENSIONS, distance=distance)
                )
            client.upsert(name, points)

    def settings(self, collection="docs", **values):
        """With `collection=None`, those of ragmeter's own index."""
        where = {"url": self._url} if self._client else {"path": collection and self.folder}
        corpus = CorpusSettings(collection=collection, **where, **values)
        return self._settings.model_copy(update={"corpus": corpus})

    def corpus(self, collection="docs", **values):
        return DirectCorpus(self.settings(collection, **values), self.models)

    def clear(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        for each in self._client.get_collections().collections if self._client else ():
            self._client.delete_collection(each.name)


def ids_of(hits):
    return [hit.chunk.id for hit in hits]
