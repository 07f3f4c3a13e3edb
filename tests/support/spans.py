"""Builds OTLP exports by hand."""

import time

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

_START = time.time_ns() - 100 * 10**9
_SCALARS = {str: "string_value", int: "int_value", float: "double_value", bool: "bool_value"}


def _value(value):
    if isinstance(value, list):
        return AnyValue(array_value={"values": map(_value, value)})
    if isinstance(value, dict):
        return AnyValue(kvlist_value={"values": _pairs(value)})
    return AnyValue(**{_SCALARS[type(value)]: value})


def _pairs(attributes):
    return [KeyValue(key=key, value=_value(value)) for key, value in attributes.items()]


def span(number, parent, attributes, trace=1, **fields):
    """Spans end in the order of their numbers."""
    return Span(
        trace_id=trace.to_bytes(16),
        span_id=number.to_bytes(8),
        parent_span_id=parent.to_bytes(8) if parent else b"",
        start_time_unix_nano=_START + number,
        end_time_unix_nano=_START + number * 10**9,
        attributes=_pairs(attributes),
        **fields,
    )


def export(*spans, resource=None):
    resource_spans = {
        "resource": {"attributes": _pairs(resource or {})},
        "scope_spans": [{"spans": spans}],
    }
    return ExportTraceServiceRequest(resource_spans=[resource_spans])


def openinference(kind, given=None, returned=None, documents=()):
    prefix = "retrieval.documents" if kind == "RETRIEVER" else "reranker.output_documents"
    attributes = {"openinference.span.kind": kind, "input.value": given, "output.value": returned}
    for number, document in enumerate(documents):
        attributes |= {f"{prefix}.{number}.document.{key}": each for key, each in document.items()}
    return {key: value for key, value in attributes.items() if value is not None}


def rag_trace(trace=1, question="Q?", **root_attributes):
    """A retriever, a model and, last, their root."""
    documents = [{"id": "a", "content": "A."}, {"id": "b", "content": "B."}]
    return [
        span(1, 9, openinference("RETRIEVER", question, documents=documents), trace),
        span(3, 9, openinference("LLM", returned="draft"), trace),
        span(9, None, openinference("CHAIN", question, "final") | root_attributes, trace),
    ]
