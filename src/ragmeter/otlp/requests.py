"""Decodes OTLP export requests."""

import base64
from typing import Any

import orjson
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from ragmeter.errors import BadInput

_ID_FIELDS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")


def from_protobuf(body: bytes) -> ExportTraceServiceRequest:
    try:
        return ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        raise BadInput("the body is no OTLP trace export in protobuf") from None


def from_json(body: bytes) -> ExportTraceServiceRequest:
    try:
        fields = orjson.loads(body)
        for resource in _list(fields, "resourceSpans", "resource_spans"):
            for scope in _list(resource, "scopeSpans", "scope_spans"):
                for span in _list(scope, "spans"):
                    _prepare(span)
        request = ExportTraceServiceRequest()
        return json_format.ParseDict(fields, request, ignore_unknown_fields=True)
    except (ValueError, TypeError, AttributeError, RecursionError, json_format.ParseError):
        # The parser's own message would quote the value.
        raise BadInput("the body is no OTLP trace export in JSON, with ids in hex") from None


def _list(fields: dict[str, Any], *spellings: str) -> list[Any]:
    return next((fields[name] for name in spellings if fields.get(name)), [])


def _prepare(span: dict[str, Any]) -> None:
    """OTLP writes ids in hex, where protobuf's JSON has base64. Events and links are not used."""
    span.pop("events", None)
    span.pop("links", None)
    for name in _ID_FIELDS:
        if span.get(name):
            span[name] = base64.b64encode(bytes.fromhex(span[name])).decode()
