"""Reads one span under OpenInference, OpenTelemetry GenAI or OpenLLMetry."""

import re
from typing import Any

from ragmeter.otlp.attributes import Attributes, as_label, as_mapping, as_number, numbered, parsed
from ragmeter.sdk.encoding import document_context
from ragmeter.sdk.payloads import answer_in, question_in
from ragmeter.sdk.steps import Contexts, Kind, Step

# What OpenInference writes in place of content that the app hides.
HIDDEN = "__REDACTED__"

_KIND = "openinference.span.kind"
_RETRIEVED = "retrieval.documents."
_OPENINFERENCE_KINDS: dict[str, Kind] = {
    "RETRIEVER": "retrieval",
    "RERANKER": "rerank",
    "LLM": "llm",
    "TOOL": "tool",
    "CHAIN": "chain",
    "AGENT": "chain",
}
_OPERATIONS: dict[str, Kind] = {
    "retrieval": "retrieval",
    "vector_db_retrieve": "retrieval",
    "chat": "llm",
    "completion": "llm",
    "text_completion": "llm",
    "generate_content": "llm",
    "execute_tool": "tool",
}
_TOKENS = {
    "input_tokens": (
        "llm.token_count.prompt",
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
    ),
    "output_tokens": (
        "llm.token_count.completion",
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
    ),
}
_NODE_REPR = re.compile(r"<NodeWithScore\(node=\w+\(id_=([^()]+)\), score=[^()]*\)>")


def read_content(step: Step, name: str, attributes: Attributes, lost_attributes: bool) -> None:
    """Fills in the step's kind, and what it was asked, found and answered."""
    # The kind may be among the attributes that were dropped.
    if _KIND in attributes or (lost_attributes and numbered(attributes, _RETRIEVED)):
        _read_openinference(step, name, attributes, lost_attributes)
    else:
        _read_genai(step, name, attributes)
    if step.kind == "llm":
        for field, keys in _TOKENS.items():
            if count := next(filter(None, (as_number(attributes.get(key)) for key in keys)), None):
                step.tokens[field] = max(0, int(count))
    _drop_hidden(step)


def _read_openinference(step: Step, name: str, attributes: Attributes, lost: bool) -> None:
    kind = _OPENINFERENCE_KINDS.get(str(attributes.get(_KIND, "RETRIEVER")).upper())
    if kind is None:
        return
    step.kind = kind
    given, returned = attributes.get("input.value"), attributes.get("output.value")
    if kind == "llm":
        step.question, step.history = question_in(_messages(attributes, "llm.input_messages."))
        written = _messages(attributes, "llm.output_messages.")
        step.answer = answer_in(written[:1] or parsed(returned))
    elif kind == "tool":
        step.answer = _tool_result(returned)
    elif kind == "chain" and name.endswith("._postprocess_nodes"):
        # LlamaIndex's filters and custom rerankers name the nodes that they keep only here.
        if (kept := _documents(parsed(returned))) is not None:
            step.kind, step.contexts = "rerank", kept
    elif kind == "chain":
        step.question, step.history = question_in(parsed(given))
        step.answer = answer_in(parsed(returned))
    else:
        step.question = question_in(attributes.get("reranker.query") or parsed(given))[0]
        _read_found_documents(step, attributes, lost)


def _read_found_documents(step: Step, attributes: Attributes, lost: bool) -> None:
    prefix = _RETRIEVED if step.kind == "retrieval" else "reranker.output_documents."
    documents = numbered(attributes, prefix)
    step.contexts = [
        _context({key.removeprefix("document."): value for key, value in document.items()})
        for document in documents.values()
    ]
    # At its limit of attributes an SDK drops the oldest, which are the best documents.
    is_cut = lost and len(documents.get(0, ())) < max(map(len, documents.values()), default=1)
    if documents and not is_cut:
        return
    returned = attributes.get("output.value")
    if (whole := _documents(parsed(returned))) is not None:
        kept = {each["id"]: each for each in step.contexts if each["id"] and each["text"]}
        step.contexts = [kept.get(each["id"], each) for each in whole]
    elif is_cut:
        step.flaw = "dropped_attributes"
    elif returned == HIDDEN:
        step.flaw = "hidden_content"
    elif step.kind == "rerank" and not numbered(attributes, "reranker.input_documents."):
        # It records no documents at all, which is not the same as keeping none.
        step.kind, step.question = "chain", ""


def _read_genai(step: Step, name: str, attributes: Attributes) -> None:
    """OpenLLMetry adds its `traceloop` attributes to GenAI's."""
    operation = attributes.get("gen_ai.operation.name") or attributes.get("llm.request.type")
    step.kind = _OPERATIONS.get(str(operation), "chain")
    given = parsed(attributes.get("traceloop.entity.input"))
    returned = parsed(attributes.get("traceloop.entity.output"))
    documents = _documents(parsed(attributes.get("gen_ai.retrieval.documents")))
    entity = str(attributes.get("traceloop.entity.name") or name).lower()

    if documents is not None or step.kind == "retrieval":
        step.kind = "retrieval"
        documents = _documents(returned) if documents is None else documents
        step.flaw = "no_documents" if documents is None else None
    elif step.kind != "llm" and re.search("retriev|search|rerank", entity):
        # A function under OpenLLMetry's @task is known only by its name and what it returns.
        documents = _documents(returned)
        if documents is not None:
            step.kind = "rerank" if "rerank" in entity else "retrieval"

    if documents is not None:
        step.contexts = documents
    if step.kind in ("retrieval", "rerank"):
        step.question = question_in(attributes.get("gen_ai.retrieval.query.text") or given)[0]
    elif step.kind == "tool" or attributes.get("traceloop.span.kind") == "tool":
        step.kind = "tool"
        step.answer = _tool_result(attributes.get("gen_ai.tool.call.result") or returned)
    else:
        asked = parsed(attributes.get("gen_ai.input.messages"))
        written = parsed(attributes.get("gen_ai.output.messages"))
        # A streamed LangChain chain records its input with its output.
        late = as_mapping(as_mapping(returned).get("kwargs")).get("inputs")
        step.question, step.history = question_in(
            late or given or asked or _messages(attributes, "gen_ai.prompt.")
        )
        step.answer = answer_in(returned or written or _messages(attributes, "gen_ai.completion."))


def _messages(attributes: Attributes, prefix: str) -> list[dict[str, Any]]:
    messages = []
    for flat in numbered(attributes, prefix).values():
        fields = {key.removeprefix("message."): value for key, value in flat.items()}
        parts = [
            part.get("message_content.text") for part in numbered(fields, "contents.").values()
        ]
        role = fields.get("role", "assistant")
        messages.append({"role": role, "content": fields.get("content") or parts})
    return messages


def _tool_result(value: Any) -> str:
    result = parsed(value)
    if isinstance(result, dict) and result.keys() <= {"output", "kwargs"}:
        result = value = result.get("output")
    message = as_mapping(as_mapping(result).get("kwargs") or as_mapping(result).get("data"))
    return str(message.get("content") or value or "")


def _documents(value: Any) -> Contexts | None:
    """None unless the value is a list of documents."""
    if isinstance(value, dict):
        value = next((value[k] for k in ("documents", "outputs", "points") if k in value), None)
    if not isinstance(value, list):
        return None
    contexts = [_context(parsed(each)) for each in value]
    return contexts if all(each["id"] or each["text"] for each in contexts) else None


def _context(document: Any) -> dict[str, Any]:
    if isinstance(document, str) and (node := _NODE_REPR.fullmatch(document)):
        document = {"id": node[1]}
    outer = document if isinstance(document, dict) else {"text": document}
    fields = as_mapping(outer.get("node") or outer.get("kwargs") or outer.get("payload")) | outer
    texts = (fields.get(key) for key in ("content", "page_content", "text"))
    text = next((each for each in texts if isinstance(each, str)), "")
    # A serialised LangChain object's `id` is the path of its class.
    own_id = as_label(fields.get("id")) or fields.get("id_")
    context = document_context(text, as_mapping(fields.get("metadata")), own_id)
    return {
        "id": as_label(context["id"]),
        "document_id": as_label(context["document_id"]),
        "text": text,
        "score": as_number(fields.get("score", context["score"])),
    }


def _drop_hidden(step: Step) -> None:
    if HIDDEN in step.question:
        step.question, step.question_hidden = "", True
    if HIDDEN in step.answer:
        step.answer = ""
    step.history = [turn for turn in step.history if HIDDEN not in turn["content"]]
    for context in step.contexts:
        context.update({key: None for key, value in context.items() if value == HIDDEN})
        if not context["id"] and not context.get("text"):
            step.flaw = step.flaw or "hidden_content"
