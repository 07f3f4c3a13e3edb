"""Embeds questions and chunks as the collection's vectors were embedded."""

from collections.abc import Sequence

import httpx
import numpy as np
from numpy.typing import NDArray

from ragmeter.batching import batched
from ragmeter.errors import BadInput, Unavailable
from ragmeter.inference import Models
from ragmeter.settings import Settings

Floats = NDArray[np.float32]

_ENDPOINT_BATCH = 32
# Within the 8,192 tokens that hosted embedders take, in any language.
_ENDPOINT_CHARACTERS = 4000


class Embedder:
    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings, self._models = settings.corpus, models
        self.name = settings.corpus.embedder or settings.models.embedding
        self._client: httpx.Client | None = None

    @property
    def signature(self) -> str:
        """Everything that decides a chunk's vector."""
        corpus = self._settings
        details = (corpus.pooling, corpus.passage_prefix, corpus.embeddings_dimensions)
        return " ".join([self.name, *(repr(detail) for detail in details if detail)])

    def queries(self, texts: Sequence[str]) -> Floats:
        return self._embed([self._settings.query_prefix + text for text in texts])

    def passages(self, texts: Sequence[str]) -> Floats:
        return self._embed([self._settings.passage_prefix + text for text in texts])

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _embed(self, texts: Sequence[str]) -> Floats:
        url = self._settings.embeddings_url
        if url is None:
            return self._models.embedder(self.name, self._settings.pooling).embed(texts)
        return np.concatenate([self._ask(url, each) for each in batched(texts, _ENDPOINT_BATCH)])

    def _ask(self, url: str, texts: Sequence[str]) -> Floats:
        corpus = self._settings
        if self._client is None:
            key = corpus.embeddings_key
            headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
            self._client = httpx.Client(headers=headers, timeout=corpus.timeout_seconds)
        body: dict[str, object] = {
            "model": self.name,
            "input": [text[:_ENDPOINT_CHARACTERS] or " " for text in texts],
        }
        if corpus.embeddings_dimensions:
            body["dimensions"] = corpus.embeddings_dimensions
        try:
            response = self._client.post(f"{url.rstrip('/')}/embeddings", json=body)
        except httpx.HTTPError as error:
            reason = type(error).__name__
            raise Unavailable(f"no answer at corpus.embeddings_url ({reason})") from None
        if not response.is_success:
            may_pass = response.is_server_error or response.status_code in (408, 429)
            raise (Unavailable if may_pass else BadInput)(
                f"corpus.embeddings_url answered HTTP {response.status_code}"
                + ("" if may_pass else ": check it, corpus.embedder and corpus.embeddings_key")
            )
        try:
            rows = sorted(response.json()["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
        except (ValueError, KeyError, TypeError, AttributeError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise BadInput("corpus.embeddings_url did not answer with an embedding for each text")
        return vectors
