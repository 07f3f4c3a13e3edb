"""Logs a LangChain chain or a LangGraph graph, streamed or not."""

import threading
import time
from typing import Any, Unpack
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult

from ragmeter.sdk import default
from ragmeter.sdk.client import Client, Fields
from ragmeter.sdk.encoding import as_contexts
from ragmeter.sdk.outbox import warn
from ragmeter.sdk.payloads import answer_in, question_in, text_in
from ragmeter.sdk.steps import Kind, Step, exchanges_in

# A stream that is dropped half-read may never end, and must not be remembered for ever.
_MAX_OPEN_STEPS = 10_000
_METADATA_FIELDS = {"user_id": "user"} | {
    name: name
    for name in ("app", "release", "tenant", "user", "scope", "question_type", "request_headers")
}


class RagmeterCallback(BaseCallbackHandler):
    """Pass it in a call's `callbacks`. One instance may serve all threads and tasks.

    The interaction's id is the call's `run_id`. `fields` go on every interaction; `tenant`,
    `user`, `scope`, `app`, `release` and `question_type` in a call's `metadata` override them.
    """

    # Quick enough for the event loop, and so the steps arrive in order.
    run_inline = True

    def __init__(self, client: Client | None = None, **fields: Unpack[Fields]) -> None:
        self._log = client.log if client else default.log
        self._fields = fields
        self._lock = threading.Lock()
        # Each open step, with all the steps of its run and that run's fields.
        self._open: dict[UUID, tuple[Step, list[Step], dict[str, Any]]] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
        self._start("chain", inputs, run)

    def on_retriever_start(self, serialized: Any, query: str, **run: Any) -> None:
        self._start("retrieval", query, run)

    def on_llm_start(self, serialized: Any, prompts: Any, **run: Any) -> None:
        self._start("llm", None, run)

    def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
        self._start("llm", None, run)

    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        self._start("tool", None, run)

    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        # A streamed chain learns its input only now.
        question, history = question_in(run.get("inputs"))
        asked = {"question": question, "history": history} if question else {}
        self._end(run, answer=answer_in(outputs), **asked)

    def on_retriever_end(self, documents: Any, **run: Any) -> None:
        contexts = as_contexts(documents)
        for context in contexts:
            context["id"] = None if context["id"] is None else str(context["id"])
        self._end(run, contexts=contexts)

    def on_llm_end(self, response: LLMResult, **run: Any) -> None:
        first = next((each for choices in response.generations for each in choices), None)
        usage = getattr(getattr(first, "message", None), "usage_metadata", None) or {}
        tokens = {name: usage[name] for name in ("input_tokens", "output_tokens") if name in usage}
        self._end(run, answer=first.text if first else "", tokens=tokens)

    def on_tool_end(self, output: Any, **run: Any) -> None:
        content = getattr(output, "content", output)
        self._end(run, answer=text_in(content) or str(content))

    def on_chain_error(self, error: BaseException, **run: Any) -> None:
        self._end(run, failed=True)

    on_retriever_error = on_llm_error = on_tool_error = on_chain_error

    def _start(self, kind: Kind, inputs: Any, run: dict[str, Any]) -> None:
        step = Step(str(run["run_id"]), None, kind, time.time())
        step.question, step.history = question_in(inputs)
        with self._lock:
            if outer := self._open.get(run["parent_run_id"]):
                parent, steps, fields = outer
                step.parent = parent.id
            else:
                metadata = run.get("metadata") or {}
                steps = []
                fields = {
                    _METADATA_FIELDS[k]: metadata[k] for k in _METADATA_FIELDS if k in metadata
                }
            steps.append(step)
            self._open[run["run_id"]] = step, steps, fields
            if len(self._open) > _MAX_OPEN_STEPS:
                del self._open[next(iter(self._open))]

    def _end(self, run: dict[str, Any], **found: Any) -> None:
        with self._lock:
            if not (entry := self._open.pop(run["run_id"], None)):
                return
        step, steps, fields = entry
        vars(step).update(found, end=time.time())
        if step.parent is not None or step.kind in ("llm", "tool"):
            return
        for position, exchange in enumerate(exchanges_in(steps)):
            if exchange.flaw == "no_question":
                warn("no_question", "a chain is not logged: name its input `question` or `input`")
            elif not exchange.flaw:
                own_id = exchange.first_step if position else step.id
                self._log(**{**exchange.fields, **self._fields, **fields, "id": own_id})
