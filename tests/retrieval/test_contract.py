"""What a corpus does on every kind of Qdrant. RAGMETER_TEST_QDRANT adds an empty server's URL."""

import uuid

import mmh3
import pytest
from qdrant_client import models as qdrant

from ragmeter.errors import BadInput
from ragmeter.retrieval.corpus import NoCorpus, NoTenant, Query, SearchMode
from ragmeter.retrieval.indexing import remove_from_index, update_index
from ragmeter.retrieval.sources import Entry
from tests.retrieval.backends import DIMENSIONS, ids_of, letter_vectors

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

TEXTS = {
    "refunds": "Refunds are paid within 14 days of the return.",
    "shipping": "Orders ship from Busan on the next working day.",
    "warranty": "보증 기간은 구매일로부터 2년입니다.",
}
PAYLOADS = [{"id": id_, "text": text} for id_, text in TEXTS.items()]
REFUND = Query("When are refunds paid?")


def problems(corpus):
    return {each.rule: each.message for each in corpus.check() if each.severity != "ok"}


def index(backend, entries, *rest, **values):
    return update_index(backend.settings(None, **values), backend.models, entries, *rest)


@pytest.mark.parametrize("distance", ["Cosine", "Dot", "Euclid", "Manhattan"])
def test_each_search_puts_the_matching_chunk_first(backend, distance):
    backend.fill(PAYLOADS, distance=distance)
    corpus = backend.corpus()
    english, korean = corpus.explore([REFUND, Query("보증 기간이 얼마나 되나요?")], 2)
    assert [ids_of(hits)[0] for hits in (english.hits, english.dense)] == ["refunds"] * 2
    assert english.dense[0].score > english.dense[1].score
    assert (ids_of(english.lexical), ids_of(korean.lexical)) == (["refunds"], ["warranty"])
    assert [chunk.text for chunk in corpus.fetch(["shipping", "gone"])] == [TEXTS["shipping"]]
    assert not problems(corpus)


def test_reads_what_langchain_wrote(backend):
    from langchain_core.embeddings import Embeddings
    from langchain_qdrant import QdrantVectorStore

    class Letters(Embeddings):
        def embed_documents(self, texts):
            return letter_vectors(texts).tolist()

        def embed_query(self, text):
            return self.embed_documents([text])[0]

    with backend.client() as client:
        client.create_collection("docs", qdrant.VectorParams(size=DIMENSIONS, distance="Cosine"))
        metadata = [{"source": f"{id_}.md", "org": "acme", "chunk_id": 0} for id_ in TEXTS]
        ids = QdrantVectorStore(client, "docs", Letters()).add_texts(TEXTS.values(), metadata)
    corpus = backend.corpus(tenant_field="org")
    mine, theirs = corpus.search([Query(REFUND.text, "acme"), Query(REFUND.text, "globex")], 1)
    chunk = mine[0].chunk
    assert (chunk.id, chunk.text) == (str(uuid.UUID(ids[0])), TEXTS["refunds"])
    assert (chunk.document_id, chunk.tenant, theirs) == ("refunds.md", "acme", [])
    assert corpus.fetch([ids[0]], "acme", {"source": "refunds.md"}) == [chunk]
    assert not problems(corpus)


def test_reads_what_llamaindex_wrote(backend):
    from llama_index.core.schema import Document, MetadataMode, NodeRelationship, TextNode
    from llama_index.vector_stores.qdrant import QdrantVectorStore

    nodes = []
    for id_, text in TEXTS.items():
        parent = Document(id_=id_, metadata={"tenant": "globex" if id_ == "shipping" else "acme"})
        node = TextNode(text=text, metadata={"tenant": "acme", "author": "The support team"})
        node.relationships[NodeRelationship.SOURCE] = parent.as_related_node_info()
        node.embedding = letter_vectors([node.get_content(MetadataMode.EMBED)])[0].tolist()
        nodes.append(node)

    def unknown_encoder(texts):
        return [[1, 2, 3]] * len(texts), [[1.0, 1.0, 1.0]] * len(texts)

    with backend.client() as client:
        encoders = {"sparse_doc_fn": unknown_encoder, "sparse_query_fn": unknown_encoder}
        QdrantVectorStore("docs", client, enable_hybrid=True, **encoders).add(nodes)
    corpus = backend.corpus()
    (hits,) = corpus.search([Query(REFUND.text, "acme")], 5)
    assert (hits[0].chunk.id, hits[0].chunk.text) == (nodes[0].id_, TEXTS["refunds"])
    assert [hit.chunk.document_id for hit in hits] == ["refunds", "warranty"]
    assert not problems(corpus)
    named = backend.corpus(sparse_vector="text-sparse-new")
    assert "not made by Qdrant/bm25" in problems(named)["corpus_lexical"]
    assert "not made by" in named.explore([Query(REFUND.text, "acme")], 5)[0].problem


def test_named_fields_and_vectors(backend):
    dense = qdrant.VectorParams(size=DIMENSIONS, distance="Cosine")
    stems = {"refunds": ["refund", "paid", "14", "day", "return"], "shipping": ["order", "ship"]}
    with backend.client() as client:
        sparse = {"words": qdrant.SparseVectorParams(modifier="idf")}
        client.create_collection("docs", {"head": dense, "body": dense}, sparse)
        for key, (id_, terms) in enumerate(stems.items()):
            head, body = letter_vectors(["no matter", TEXTS[id_]]).tolist()
            indices = [abs(mmh3.hash(term)) for term in terms]
            words = qdrant.SparseVector(indices=indices, values=[1] * len(terms))
            vectors = {"head": head, "body": body, "words": words}
            payload = {"doc": {"body": TEXTS[id_], "key": id_}}
            client.upsert("docs", [qdrant.PointStruct(id=key, vector=vectors, payload=payload)])
    assert "['body', 'head']" in problems(backend.corpus())["corpus"]
    assert "text_field" in problems(backend.corpus(dense_vector="body"))["corpus"]
    corpus = backend.corpus(
        text_field="doc.body", id_field="doc.key", dense_vector="body", sparse_vector="words"
    )
    shipped, busan = corpus.explore([Query("orders shipped"), Query("Busan")], 2)
    assert (ids_of(shipped.lexical), ids_of(shipped.dense)[0]) == (["shipping"], "shipping")
    assert busan.lexical == [], "the stored vector is searched, and not the text"


@pytest.mark.parametrize(("embedder", "cause"), [("narrow", "16 dim"), ("other", "not match")])
def test_a_wrong_embedder_is_named(backend, embedder, cause):
    backend.fill(PAYLOADS)
    assert cause in problems(backend.corpus(embedder=embedder))["corpus_embedder"]
    corpus = backend.corpus()
    corpus.settings.models = corpus.settings.models.model_copy(update={"embedding": embedder})
    with pytest.raises(BadInput, match=cause):
        corpus.search([REFUND], 1)
    own_vector = Query("", vector=letter_vectors([REFUND.text])[0].tolist())
    guessed, given = corpus.explore([REFUND, own_vector], 1)
    assert (ids_of(guessed.hits), guessed.dense) == (["refunds"], [])
    assert (ids_of(given.dense), given.problem) == (["refunds"], None)


def test_a_wrong_collection_lists_the_right_ones(backend):
    backend.fill(PAYLOADS)
    with pytest.raises(BadInput, match=r"no collection dcos.*It has: docs"):
        backend.corpus("dcos").search([REFUND], 1)


def test_the_index_is_incremental_and_seen_by_an_open_corpus(backend):
    corpus = backend.corpus(None)
    with pytest.raises(NoCorpus):
        corpus.search([REFUND], 1)
    entries = [
        Entry(id=k, text=v, document_id="faq", document_version="1") for k, v in TEXTS.items()
    ]
    assert index(backend, entries).added == 3
    assert ids_of(corpus.search([Query("보증은", mode=SearchMode.LEXICAL)], 3)[0]) == ["warranty"]
    version = corpus.version()
    assert (index(backend, entries).unchanged, corpus.version()) == (3, version)

    backend.models.embedded.clear()
    second = {"document_id": "faq", "document_version": "2"}
    edited = Entry(id="refunds", text="Refunds are paid within 30 days.", **second)
    changes = index(backend, [edited, Entry(id="moved", text=TEXTS["shipping"], **second)])
    assert (changes.added, changes.updated, changes.deleted, changes.chunks) == (1, 1, 2, 2)
    assert backend.models.embedded == [edited.text]
    assert corpus.search([REFUND], 1)[0][0].chunk.text == edited.text
    assert corpus.version() != version

    assert index(backend, [Entry(id="moved", deleted=True)]).deleted == 1
    assert [chunk.id for chunk in corpus.chunks()] == ["refunds"]
    assert not problems(corpus)


def test_an_index_with_owners_is_divided_without_a_setting(backend):
    corpus = backend.corpus(None)
    index(backend, [Entry(id="old", text="Refunds in general")])
    assert corpus.search([REFUND], 5)
    index(backend, [Entry(id="faq", text=f"Refunds at {t}", tenant=t) for t in ("acme", "globex")])
    (found,) = corpus.explore([REFUND], 5)
    assert "faq" not in ids_of(found.hits), "even before the open corpus has looked again"
    corpus = backend.corpus(None)
    with pytest.raises(NoTenant):
        corpus.search([REFUND], 5)
    assert [chunk.text for chunk in corpus.fetch(["faq", "old"], "globex")] == ["Refunds at globex"]
    assert remove_from_index(corpus.settings, tenant="acme") == 1
    assert {chunk.tenant for chunk in corpus.chunks()} == {None, "globex"}


def test_another_embedder_needs_a_rebuild(backend):
    entries = [Entry(id=id_, text=text) for id_, text in TEXTS.items()]
    index(backend, entries)
    with pytest.raises(BadInput, match="--rebuild"):
        backend.corpus(None, embedder="other").search([REFUND], 1)
    with pytest.raises(BadInput, match="--rebuild"):
        index(backend, entries, embedder="narrow")
    assert index(backend, entries, lambda chunk: False, True, embedder="narrow").embedded == 3
    assert not problems(backend.corpus(None, embedder="narrow"))


def test_the_users_collection_is_never_written_to(backend):
    backend.fill(PAYLOADS)
    with pytest.raises(BadInput, match="never writes"):
        update_index(backend.settings(), backend.models, [Entry(id="new", text="New")])
    assert remove_from_index(backend.settings(), ["refunds"]) == 0
    assert len(list(backend.corpus().chunks())) == 3
