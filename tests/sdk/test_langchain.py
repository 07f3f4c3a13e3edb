import asyncio
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from uuid import uuid4

import pytest

from examples import offline
from ragmeter.sdk import Client

QUESTION, ANSWER = offline.QUESTIONS[0], "Refunds are paid within 14 days."


@pytest.fixture(scope="module")
def retriever():
    from examples.langchain_app import build_retriever

    return build_retriever()


@pytest.fixture
def chain(retriever):
    from examples.langchain_app import build_chain

    return build_chain(retriever)


@pytest.fixture
def logged(logger):
    """Calls a function with a chain's config, and returns the interactions that it caused."""
    from ragmeter.sdk.langchain import RagmeterCallback

    client = Client(logger.url)
    callback = RagmeterCallback(client, app="shop")
    callback.raise_error = True

    def call(use, **config):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(use, {"callbacks": [callback], **config}).result()
        assert client.flush(60)
        assert not callback._open
        return logger.accepted

    return call


async def read_all(stream):
    return [piece async for piece in stream]


CALLS = {
    "invoke": lambda chain, config: chain.invoke(QUESTION, config),
    "stream": lambda chain, config: list(chain.stream(QUESTION, config)),
    "ainvoke": lambda chain, config: asyncio.run(chain.ainvoke(QUESTION, config)),
    "astream": lambda chain, config: asyncio.run(read_all(chain.astream(QUESTION, config))),
}


@pytest.mark.parametrize("way", CALLS)
def test_a_chain_is_logged_with_its_qdrant_ids(chain, logged, way):
    run_id, metadata = uuid4(), {"tenant": "acme", "user_id": "u-9"}
    [item] = logged(lambda config: CALLS[way](chain, config), run_id=run_id, metadata=metadata)
    assert (item["id"], item["question"], item["answer"]) == (str(run_id), QUESTION, ANSWER)
    assert (item["app"], item["tenant"], item["user"]) == ("shop", "acme", "u-9")
    assert len(item["contexts"]) == 2
    best = {"id": "1", "document_id": "refunds", "text": offline.ARTICLES["refunds"]}
    assert item["contexts"][0] == best


def test_the_questions_of_a_batch_do_not_mix(chain, logged):
    items = logged(lambda config: chain.batch(offline.QUESTIONS, config))
    found = {item["question"]: item["contexts"][0]["document_id"] for item in items}
    assert found == dict(zip(offline.QUESTIONS, ["refunds", "exchanges"], strict=True))


def test_a_follow_up_keeps_its_history_and_its_rewritten_query(chain, logged):
    from langchain_core.messages import AIMessage, HumanMessage
    from langchain_core.runnables import RunnableLambda, RunnablePassthrough

    rewriting = RunnablePassthrough.assign(answer=RunnableLambda(lambda _: QUESTION) | chain)
    asked = {"input": "And when?", "chat_history": [HumanMessage("Refunds?"), AIMessage("Yes.")]}
    [item] = logged(lambda config: rewriting.invoke(asked, config))
    assert (item["question"], item["retrieval_query"]) == ("And when?", QUESTION)
    assert item["answer"] == ANSWER
    assert list(map(itemgetter("role"), item["history"])) == ["user", "assistant"]


def test_a_retriever_that_filters_another_decides_the_contexts(retriever, logged):
    from langchain_core.retrievers import BaseRetriever

    from examples.langchain_app import build_chain

    class KeepBest(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return retriever.invoke(query, {"callbacks": run_manager.get_child()})[:1]

    [item] = logged(lambda config: build_chain(KeepBest()).invoke(QUESTION, config))
    assert [context["id"] for context in item["contexts"]] == ["1"]


def test_an_agent_gives_its_last_message_and_its_tools_results(retriever, logged):
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tools import tool

    from examples.langchain_app import QuotingModel

    @tool
    def search(query: str):
        """Finds articles."""
        return retriever.invoke(query)[0].page_content

    @tool
    def order_status(order: str):
        """Looks an order up."""
        return "Refunded on Monday."

    def agent(state):
        order_status.invoke("o-1")
        draft = QuotingModel().invoke(f"Context: {search.invoke(QUESTION)}")
        return {"messages": [*state["messages"], AIMessage(f"{draft.content} Bye.")]}

    asked = {"messages": [("user", "Where is my money?")]}
    [item] = logged(lambda config: RunnableLambda(agent).invoke(asked, config))
    assert (item["question"], item["answer"]) == ("Where is my money?", f"{ANSWER} Bye.")
    assert item["contexts"][2:] == [{"text": "Refunded on Monday.", "kind": "tool"}]


def test_a_chain_that_fails_is_not_logged(chain, logged):
    def fail(config):
        with pytest.raises(ZeroDivisionError):
            (chain | (lambda _: 1 / 0)).invoke(QUESTION, config)

    assert logged(fail) == []
