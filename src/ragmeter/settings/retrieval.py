from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from ragmeter.settings.base import Section


class CorpusSettings(Section):
    """The Qdrant collection that questions are replayed against."""

    url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    """A Qdrant server's HTTP URL. Unset, Qdrant runs in local mode."""
    api_key: SecretStr | None = None
    """The server's API key. A read-only key is enough, except for `ragmeter index`."""
    path: Path | None = None
    """The folder of your own local-mode Qdrant, which is read and never locked."""
    collection: str | None = None
    """Your collection, or a pattern such as `docs_{tenant}` for one per tenant. Unset, the corpus
    is the one that `ragmeter index` builds."""
    timeout_seconds: int = Field(default=10, ge=1)
    """How long to wait for Qdrant or the embeddings endpoint."""

    text_field: str | None = None
    """The payload field with a chunk's text. Default: where LangChain or LlamaIndex puts it, or
    `text` or `content`. A dot leads into an object, here and in the other fields."""
    id_field: str | None = None
    """The field with the id that your app logs for a chunk. Default: `chunk_id` or `id` if chunks
    have one, else the point's own id, which an empty string chooses too."""
    document_field: str | None = None
    """The field with a chunk's document id. Default: `document_id`, `doc_id` or `source`."""
    dense_vector: str | None = None
    """The name of the dense vector. Needed only if the collection has several."""
    sparse_vector: str | None = None
    """The name of a sparse vector made by `Qdrant/bm25`, for lexical search. Unset, ragmeter runs
    BM25 over the chunks' text, in memory."""
    memory_chunks: int = Field(default=100_000, ge=0)
    """The most chunks of a server's collection that are read into memory for that."""

    embedder: str | None = None
    """The model that made the dense vectors: a Hugging Face name, a folder, or the model's name at
    `embeddings_url`. Default: `models.embedding`."""
    pooling: Literal["mean", "cls"] | None = None
    """How a local embedder pools its tokens. Default: as the model's files say."""
    query_prefix: str = ""
    """Put before a question to embed it, such as `query: ` for E5."""
    passage_prefix: str = ""
    """Put before a chunk to embed it, such as `passage: ` for E5."""
    embeddings_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    """The base URL, usually ending in `/v1`, of an OpenAI-compatible endpoint to embed with."""
    embeddings_key: SecretStr | None = None
    """That endpoint's API key."""
    embeddings_dimensions: int | None = Field(default=None, ge=1)
    """The `dimensions` to ask that endpoint for, if the collection's vectors were shortened."""

    tenant_field: str | None = None
    """The field with a chunk's owner. Default: `tenant` or `tenant_id` if chunks have one. An
    empty string turns isolation off."""
    parent_tenant_field: str | None = None
    """The field of a chunk that records its document's owner. Default: `document_tenant`, or the
    source document's metadata as LlamaIndex keeps it."""
    parent_collection: str | None = None
    """A collection with a point for each document, which records the document's owner."""
    shared_tenants: list[str] = []
    """Owners, such as `public`, whose chunks every tenant may read."""
    shared_documents: list[str] = []
    """Ids of documents that every tenant may read."""
    share_unowned: bool = False
    """Whether every tenant may read the chunks that have no owner."""
    filter: dict[str, Any] | None = None
    """A Qdrant filter that every search and fetch must also pass."""

    dense_weight: float = Field(default=0.25, ge=0, le=1)
    """The dense search's share of a hybrid score. Raise it for an embedder trained to retrieve."""
    depth: int = Field(default=20, ge=1, le=1000)
    """How many chunks a replay retrieves, or twice as many as production did if that is more."""
    judged_chunks: int = Field(default=6, ge=2)
    """The most replayed chunks that the relevance model reads for one question."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.url and self.path:
            raise ValueError("set `url` or `path`, not both")
        if self.path and not self.collection:
            raise ValueError("`path` needs `collection`, the name of your collection in it")
        if self.collection and not (self.url or self.path):
            raise ValueError("`collection` needs the `url` or the `path` of your Qdrant")
        if self.embeddings_url and not self.embedder:
            raise ValueError("`embeddings_url` needs `embedder`, the model's name there")
        return self
