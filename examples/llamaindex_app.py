"""A LlamaIndex app on Qdrant, with a reranker, that sends ragmeter its OpenInference traces.

python -m examples.llamaindex_app
"""

import os

from llama_index.core import Document, Settings, StorageContext, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.llms.callbacks import llm_completion_callback
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.prompts import PromptTemplate
from llama_index.vector_stores.qdrant import QdrantVectorStore
from openinference.instrumentation import using_attributes
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from qdrant_client import QdrantClient

from examples import offline


class WordEmbedding(BaseEmbedding):
    def _get_text_embedding(self, text):
        return offline.embed(text)

    def _get_query_embedding(self, query):
        return offline.embed(query)

    async def _aget_query_embedding(self, query):
        return offline.embed(query)


class QuotingModel(CustomLLM):
    @property
    def metadata(self):
        return LLMMetadata()

    @llm_completion_callback()
    def complete(self, prompt, formatted=False, **options):
        return CompletionResponse(text=offline.write_answer(prompt))

    @llm_completion_callback()
    def stream_complete(self, prompt, formatted=False, **options):
        answer = offline.write_answer(prompt)
        for end, character in enumerate(answer, 1):
            yield CompletionResponse(text=answer[:end], delta=character)


class KeepBestRerank(BaseNodePostprocessor):
    def _postprocess_nodes(self, nodes, query_bundle=None):
        return [max(nodes, key=lambda node: node.score)]


def build_engine(streaming):
    store = QdrantVectorStore("articles", client=QdrantClient(":memory:"))
    index = VectorStoreIndex.from_documents(
        [Document(text=text, id_=name) for name, text in offline.ARTICLES.items()],
        storage_context=StorageContext.from_defaults(vector_store=store),
    )
    return index.as_query_engine(
        similarity_top_k=3,
        node_postprocessors=[KeepBestRerank()],
        text_qa_template=PromptTemplate(
            offline.PROMPT.format(context="{context_str}", question="{query_str}")
        ),
        streaming=streaming,
    )


def main():
    logger = os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:7411")
    provider = TracerProvider(resource=Resource({"service.name": "shop", "service.version": "v1"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(logger)))
    LlamaIndexInstrumentor().instrument(tracer_provider=provider)

    Settings.embed_model, Settings.llm = WordEmbedding(), QuotingModel()
    for question, streaming in zip(offline.QUESTIONS, (False, True), strict=True):
        engine = build_engine(streaming)
        with using_attributes(user_id="u-9", metadata={"tenant": "acme"}):
            print(engine.query(question))


if __name__ == "__main__":
    main()
