"""A LangChain app on Qdrant, connected to ragmeter in one of three ways.

python -m examples.langchain_app callback | openinference | openllmetry
"""

import os
import sys

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import SimpleChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_qdrant import QdrantVectorStore

from examples import offline


class WordEmbeddings(Embeddings):
    def embed_documents(self, texts):
        return [offline.embed(text) for text in texts]

    def embed_query(self, text):
        return offline.embed(text)


class QuotingModel(SimpleChatModel):
    _llm_type = property(lambda _: "quoting")

    def _call(self, messages, stop=None, run_manager=None, **options):
        return offline.write_answer(messages[-1].content)


def build_retriever():
    store = QdrantVectorStore.from_texts(
        list(offline.ARTICLES.values()),
        WordEmbeddings(),
        metadatas=[{"source": name} for name in offline.ARTICLES],
        ids=list(range(1, len(offline.ARTICLES) + 1)),
        location=":memory:",
    )
    return store.as_retriever(search_kwargs={"k": 2})


def join(documents):
    return "\n".join(document.page_content for document in documents)


def build_chain(retriever):
    return (
        {"context": retriever | join, "question": RunnablePassthrough()}
        | ChatPromptTemplate.from_template(offline.PROMPT)
        | QuotingModel()
        | StrOutputParser()
    )


def tracer_provider():
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    logger = os.environ.get("RAGMETER_URL", "http://127.0.0.1:7410")
    provider = TracerProvider(resource=Resource({"service.name": "shop", "service.version": "v1"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{logger}/v1/traces")))
    return provider


def main(way):
    config = {"metadata": {"tenant": "acme", "user_id": "u-9"}}
    if way == "callback":
        from ragmeter.sdk.langchain import RagmeterCallback

        config["callbacks"] = [RagmeterCallback(app="shop", release="v1")]
    elif way == "openinference":
        from openinference.instrumentation.langchain import LangChainInstrumentor

        LangChainInstrumentor().instrument(tracer_provider=tracer_provider())
    elif way == "openllmetry":
        from opentelemetry.instrumentation.langchain import LangchainInstrumentor

        LangchainInstrumentor().instrument(tracer_provider=tracer_provider())
    else:
        sys.exit(__doc__)

    chain = build_chain(build_retriever())
    first, second = offline.QUESTIONS
    print(chain.invoke(first, config))
    print("".join(chain.stream(second, config)))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "callback")
